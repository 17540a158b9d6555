"""``distrec clean``."""

from typing import Annotated

import typer

from distrec.cli import options
from distrec.core.errors import DistrecError


def clean(
    run: options.RunFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Remove what a run has stored for earlier scenes, models and settings."""
    from rich.filesize import decimal

    from distrec.store.groups import remove_group
    from distrec.store.layout import only_driver
    from distrec.store.leftovers import leftovers_of
    from distrec.store.progress import read_heartbeat
    from distrec.store.reader import open_run

    folder = open_run(run).folder
    if read_heartbeat(folder):  # an object store has no lock to say so
        raise DistrecError(f"'distrec run' is working on {folder.url}; clean it when that has ended")
    with only_driver(folder):
        leftovers = leftovers_of(folder, open_run(run).state)  # now that no driver can change it
        if not leftovers:
            print("Nothing to remove.")
            return
        print(f"{'Would remove' if dry_run else 'Removing'} {decimal(sum(kind.size for kind in leftovers))}:")
        for kind in leftovers:
            print(f"  {decimal(kind.size):>10}  {kind.description}", flush=True)
        if not dry_run:
            for path in (path for kind in leftovers for path in kind.paths):
                remove_group(folder, path)
