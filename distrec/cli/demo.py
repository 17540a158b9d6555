"""``distrec demo``."""

import shlex
import sys
from typing import Annotated

import typer

from distrec.cli import console
from distrec.cli.statuses import SomeScenesFailed
from distrec.demo import JIGSAW_SET

SUMMARY = "summary.txt"  # in the run


def demo(
    out: Annotated[str, typer.Option("-o", "--out", metavar="RUN", help="Folder for the results.")] = "demo-run",
) -> None:
    """Find jigsaw pieces in bundled scenes, and check the result."""
    from distrec import api
    from distrec.demo.summary import summarise
    from distrec.evaluate.truth import read_truth
    from distrec.pipeline.preview import PREVIEW

    models, scenes, truth = JIGSAW_SET / "models", JIGSAW_SET / "scenes", read_truth(JIGSAW_SET / "truth.json")
    scale = ":".join(f"{end:g}" for end in truth.scale or ())
    same_call = shlex.join(["distrec", "run", str(models), str(scenes), "--scale", scale, "-o", out])
    typer.echo(f"Li and Hornegger's experiment: turned, scaled and overlapping jigsaw pieces.\n  {same_call}\n")
    with console.progress_display() as show_progress:
        # A limit that all scenes are within has them drawn.
        run = api.run(models, scenes, out, scale=truth.scale, limit=sys.maxsize, on_progress=show_progress)
    summary = summarise(run, truth)
    run.folder.write(SUMMARY, summary.encode())
    typer.echo(summary)
    typer.echo(f"Pictures:  {run.url}/{PREVIEW}\nInstances: {run.url}/detections.csv\nSummary:   {run.url}/{SUMMARY}")
    if run.summary.failed:
        typer.echo(f"{console.counted(run.summary.failed, 'scene')} failed: see {run.url}/scenes.csv", err=True)
        raise SomeScenesFailed
