"""``distrec run``."""

import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from distrec.cli import console, options
from distrec.cli.requeue import handing_over
from distrec.cli.statuses import SomeScenesFailed
from distrec.cli.stopping import stopping_on_signals
from distrec.inputs.containers.sampling import DEFAULT_DPI, DEFAULT_EVERY_S
from distrec.pipeline.memory import lasting_objects

if TYPE_CHECKING:
    from distrec.store.progress import Progress


def run(
    models: options.Models,
    scenes: options.Scenes,
    out: options.Out,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    min_score: options.MinScore = None,
    cues: options.Cues = options.CueChoice.auto,
    region: options.Region = None,
    params: options.ParamsFile = None,
    pixel_size: options.PixelSize = None,
    calibration: options.CalibrationFile = None,
    every: options.Every = DEFAULT_EVERY_S,
    dpi: options.Dpi = DEFAULT_DPI,
    limit: options.Limit = None,
    forget_others: options.ForgetOthers = False,
    workers: options.Workers = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="local|FILE.yaml", help="Use worker processes: on this machine, or from a job queue."),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running Dask cluster.")] = None,
    fan_out: options.FanOut = options.FanOutChoice.auto,
    dashboard: options.Dashboard = False,
    as_job: Annotated[bool, typer.Option("--as-job", hidden=True)] = False,  # given by `submit`
) -> None:
    """Find the models in the scenes, and write RUN/detections.csv.

    The same command again does only what is missing. Exit status: 0 if all scenes are done, 1 if some failed,
    2 if the call was wrong or the run could not go on.
    """
    started = time.monotonic()
    done: set[int] = set()  # the first count that was reported, and whether there has been another

    def note(progress: "Progress") -> None:
        if len(done) < 2:
            done.add(progress.done)
        show_progress(progress)

    stopping = handing_over(cluster, out, lambda: len(done) > 1) if as_job and cluster else stopping_on_signals()
    with stopping, console.progress_display() as show_progress:
        with lasting_objects():
            from distrec import api

        finished = api.run(
            models,
            scenes,
            out,
            scale=scale,
            angle=angle,
            mirror=mirror,
            cues=cues.value,
            region=region,
            params=params,
            min_score=min_score,
            pixel_size_mm=pixel_size,
            calibration=calibration,
            every=every,
            dpi=dpi,
            limit=limit,
            forget_others=forget_others,
            workers=workers,
            cluster=cluster,
            scheduler=scheduler,
            fan_out=fan_out.value,
            dashboard=dashboard,
            on_progress=note,
        )
    console.print_summary(finished, time.monotonic() - started)
    if finished.summary.done and not any(finished.summary.instances.values()):
        limits = {"--scale": scale, "--angle": angle, "--region": region}
        remedies = [f"a wider {option}" for option, given in limits.items() if given] + ["a lower --min-score"]
        print(f"If there are objects, check 'distrec models', or try {' or '.join(remedies)}.", file=sys.stderr)
    if limit:
        print(f"Pictures:  {finished.url}/preview")
    if limit == len(finished):
        print("Leave out --limit to do the other scenes.")
    if finished.summary.failed:
        raise SomeScenesFailed
