"""``distrec status``."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from distrec.cli import console, options


def status(
    run: options.RunFolder,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")] = False,
) -> None:
    """Show how far a run has got, also while it is going."""
    from distrec.store.reader import open_run

    progress = open_run(run).progress()
    state = "running" if progress.running else "stopped" if progress.pending else "finished"
    left = progress.seconds_left
    if as_json:
        print(json.dumps({"state": state, **asdict(progress), "pending": progress.pending, "seconds_left": left}))
        return
    print(f"State:     {state}" + ("; the same 'distrec run' does the rest" if state == "stopped" else ""))
    print(f"Done:      {progress.done:,} of {console.counted(progress.total, 'scene')}")
    print(f"Failed:    {progress.failed:,}")
    print(f"Pending:   {progress.pending:,}")
    if progress.running:
        print(f"Rate:      {console.rate(progress.rate) if progress.rate else 'not known yet'}")
        print(f"Time left: {'not known yet' if left is None else console.duration(left)}")
