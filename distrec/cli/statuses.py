"""Exit statuses. Only 0 and SOME_FAILED say that a command has finished."""

SOME_FAILED = 1
WRONG_CALL = 2
CRASHED = 3
SIGNALLED = 128  # plus the signal's number, as shells report it


class SomeScenesFailed(Exception):
    """Ends a command with SOME_FAILED. Python and Typer give that status to any crash, so it cannot be passed on."""
