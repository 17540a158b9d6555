"""What a run prints: notes and progress on standard error, and the closing summary on standard output."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distrec.pipeline.runs import FinishedRun
    from distrec.store.progress import Progress

FIRST_LINE_SECONDS = 5.0  # without a terminal, the time between lines of progress starts at this and doubles
LAST_LINE_SECONDS = 60.0
MOST_MODELS_SHOWN = 40  # a screenful; the tables have the rest
MOST_FAILURES_SHOWN = 100


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looks up the stream each time, because a progress bar replaces it in order to stay below what is printed.
        print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), file=sys.stderr)


def print_notes() -> None:
    """Print what distrec logs."""
    logger = logging.getLogger("distrec")
    logger.handlers, logger.propagate = [_Notes()], False
    logger.setLevel(logging.INFO)
    logging.getLogger("distributed.client").disabled = True  # it reports a lost scheduler with pages of tracebacks


@contextmanager
def progress_display() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and elsewhere an occasional line."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bars

    bars = Bars(BarColumn(20), TextColumn("{task.description}"), console=Console(stderr=True), transient=True)
    bar = bars.add_task("")

    def show(progress: "Progress") -> None:
        bars.update(
            bar, total=progress.total, completed=progress.total - progress.pending, description=describe(progress)
        )
        bars.start()

    try:
        yield show
    finally:
        if bars.live.is_started:
            bars.stop()


class _Lines:
    def __init__(self) -> None:
        self._interval = FIRST_LINE_SECONDS
        self._due = time.monotonic() + self._interval

    def __call__(self, progress: "Progress") -> None:
        if time.monotonic() >= self._due:
            print(f"{time.strftime('%H:%M:%S')} {describe(progress)}", file=sys.stderr)
            self._interval = min(2 * self._interval, LAST_LINE_SECONDS)
            self._due = time.monotonic() + self._interval


def describe(progress: "Progress") -> str:
    parts = [f"{progress.done:,} of {counted(progress.total, 'scene')} done", f"{progress.failed:,} failed"]
    if progress.rate and progress.seconds_left is not None:
        parts += [rate(progress.rate), f"{duration(progress.seconds_left)} left"]
    return ", ".join(parts)


def print_summary(run: "FinishedRun", seconds: float) -> None:
    summary = run.summary
    by_count = sorted(summary.instances.items(), key=lambda model: -model[1])
    shown = sorted(by_count) if len(by_count) <= MOST_MODELS_SHOWN else by_count[:MOST_MODELS_SHOWN]
    total = sum(summary.instances.values())
    earlier = f" ({summary.reused:,} done earlier)" if summary.reused else ""
    print(f"Found {counted(total, 'instance')} in {counted(summary.done, 'scene')}{earlier} in {duration(seconds)}.")
    if total:
        width = max(len(model) for model, _ in shown)
        for model, count in shown:
            print(f"  {model:{width}}  {count:>{len(f'{total:,}')},}")
        if rest := by_count[len(shown) :]:
            print(f"  and {sum(count for _, count in rest):,} of {counted(len(rest), 'other model')}")
    print(f"Instances: {run.url}/{run.tables[0]}")
    print(f"Scenes:    {run.url}/{run.tables[1]}", flush=True)
    if summary.failed:
        print(f"{counted(summary.failed, 'scene')} failed; the same command tries again:", file=sys.stderr)
        for entry in islice((entry for entry in run.entries() if entry.status == "failed"), MOST_FAILURES_SHOWN):
            print(f"  {entry.ref.name}: {entry.error}", file=sys.stderr)
        if summary.failed > MOST_FAILURES_SHOWN:
            print("  scenes.csv names the rest, each with its cause.", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rate(scenes_a_second: float) -> str:
    return f"{scenes_a_second:,.1f} scenes/s" if scenes_a_second >= 0.1 else f"{1 / scenes_a_second:,.0f} s a scene"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
