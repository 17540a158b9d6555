"""``distrec run``."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Annotated

import typer

from distrec.cli import console, options
from distrec.pipeline.memory import lasting_objects

SOME_FAILED = 1  # exit status
SIGNALLED = 128  # plus the signal's number, as shells report it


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
    limit: options.Limit = None,
    workers: options.Workers = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="local|FILE.yaml", help="Use worker processes: on this machine, or from a job queue."),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a running Dask cluster.")] = None,
    fan_out: options.FanOut = options.FanOutChoice.auto,
    dashboard: options.Dashboard = False,
) -> None:
    """Find the models in the scenes, and write RUN/detections.csv.

    The same command again does only what is missing. Exit status: 0 if all scenes are done, 1 if some failed,
    2 if the call was wrong.
    """
    started = time.monotonic()
    with _stopping_on_signals(), console.progress_display() as show_progress:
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
            limit=limit,
            workers=workers,
            cluster=cluster,
            scheduler=scheduler,
            fan_out=fan_out.value,
            dashboard=dashboard,
            on_progress=show_progress,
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
        raise typer.Exit(SOME_FAILED)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """On Ctrl-C or SIGTERM, let the run commit what is finished, and then exit without waiting for its threads."""
    received = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except BaseException:
        if not received:
            raise
        print("Stopped. Finished scenes are kept, and the same command does the rest.", file=sys.stderr, flush=True)
        os._exit(SIGNALLED + received[0])
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
