"""``distrec report``"""

from typing import Annotated

import typer

from distrec.cli.export import NewMinScore, Overwrite
from distrec.cli.options import RunFolder
from distrec.report.options import GALLERY_SCENES


def report(
    run: RunFolder,
    out: Annotated[
        str | None, typer.Option("--out", "-o", metavar="FOLDER", help="Where to write it.  [default: RUN/report]")
    ] = None,
    min_score: NewMinScore = None,
    gallery: Annotated[
        int, typer.Option(min=0, metavar="N", help="Most scenes to show as pictures; counts cover all of them.")
    ] = GALLERY_SCENES,
    overwrite: Overwrite = False,
) -> None:
    """Write a web page of a run's counts, scores and pictures."""
    from distrec.report.page import write_report
    from distrec.store.reader import open_run

    page = write_report(open_run(run), out, min_score=min_score, gallery=gallery, overwrite=overwrite)
    typer.echo(f"Wrote {page}: open it in a browser.")
