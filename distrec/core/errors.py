"""The errors that users are meant to read."""


class DistrecError(Exception):
    """A problem that the user can mend. The message names the file or option, and the cause."""
