"""How a run scales: with cores, with scenes, and on one scheduler.

    python scripts/benchmark_scale.py PART [--set SET] [--scenes N] [--repeats N]

speedup    two threads, two worker processes and two separate runs, against one thread; needs two idle cores
overhead   the CPU that Dask, Zarr and the tables add to a scene
growth     time and memory from N/10 to N small scenes, and the time to resume the finished run
scheduler  the CPU that a scene costs the scheduler and the driver, and the cores that this could keep busy
sleepers   the share of a wide cluster's threads that is kept busy, with batches that only sleep
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
from distributed import Client
from measuring import DISTREC, Cost, cost_of, repeated, scale_of, scale_option

import distrec
from distrec.core.threads import limit_threads
from distrec.inputs.scenes.listing import list_scenes, read_scene
from distrec.pipeline import fan_outs
from distrec.pipeline.work import Tally
from distrec.store.progress import Progress
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES

DISTINCT_SCENES = 40  # rendered; larger collections repeat them
SMALL_STYLE = replace(STYLES["plain"], size=(96, 96), objects=(1, 1), scale=(0.4, 0.5), inset=0.5)
IDLE_BATCH_SCENES = 100_000  # about a hundred full batches
SLEEPING_WORKERS, SLEEPING_THREADS = 20, 50  # the second for each
SLEPT_SECONDS = 0.2  # a scene, as for real pictures


@dataclass(frozen=True)
class Bench:
    labelled: Path
    scratch: Path
    scenes: int
    repeats: int

    def collection(self, count: int) -> Path:
        folder = self.scratch / f"{count}-scenes"
        return folder if folder.exists() else repeated(self.labelled / "scenes", count, folder)

    def new_run(self) -> str:
        return tempfile.mkdtemp(dir=self.scratch)

    def command(self, count: int, out: str, *options: str) -> Cost:
        inputs = self.labelled / "models", self.collection(count)
        return cost_of(*DISTREC, "run", *inputs, "-o", out, scale_option(self.labelled), *options)

    def call(self, count: int, **options: Any) -> None:
        inputs = self.labelled / "models", self.collection(count)
        distrec.run(*inputs, self.new_run(), scale=scale_of(self.labelled), **options)

    def plain_loop(self, count: int) -> None:
        """Decode and recognise, with no Dask, no Zarr and no table."""
        library, scale = distrec.Library.load(self.labelled / "models"), scale_of(self.labelled)
        for ref in list_scenes(self.collection(count)):
            distrec.recognize(read_scene(ref), library, scale=scale)

    def cpu_per_scene(self, do: Callable[[int], None]) -> float:
        """In seconds, from a long and a short call, so that what happens once does not count."""
        seconds = []
        for count in (DISTINCT_SCENES, DISTINCT_SCENES + self.scenes):
            self.collection(count)
            started = time.process_time()
            do(count)
            seconds.append(time.process_time() - started)
        return (seconds[1] - seconds[0]) / self.scenes


def speedup(bench: Bench) -> None:
    def command(*options: str) -> Callable[[int], Cost]:
        return lambda count: bench.command(count, bench.new_run(), *options)

    def two_halves(count: int) -> Cost:
        """The most that this machine's second core can give."""
        bench.collection(count // 2)
        with ThreadPoolExecutor(2) as threads:
            return max(threads.map(command("--workers=1"), [count // 2] * 2))

    ways = {
        "1 thread": command("--workers=1"),
        "2 threads alone": command("--workers=2", "--fan-out=pairs"),
        "2 threads, default": command("--workers=2"),
        "2 processes, batches": command("--workers=2", "--cluster=local", "--fan-out=batches"),
        "2 separate runs": two_halves,
    }
    counts = DISTINCT_SCENES, DISTINCT_SCENES + bench.scenes
    trials = [(name, count) for name in ways for count in counts]
    started, others_before = time.perf_counter(), _cpu_of_others()
    rounds = [[ways[name](count).wall_seconds for name, count in trials] for _ in range(bench.repeats)]
    wall = dict(zip(trials, map(min, zip(*rounds, strict=True)), strict=True))
    rates = {name: bench.scenes / (wall[name, counts[1]] - wall[name, counts[0]]) for name in ways}
    for name, rate in rates.items():
        whole = f"{counts[1]:,} scenes with start-up: {wall[name, counts[1]]:.1f} s"
        print(f"{name:22}{rate:7.1f} scenes/s {rate / rates['1 thread']:5.2f} x   {whole}")
    others = (_cpu_of_others() - others_before) / (time.perf_counter() - started)
    print(f"Other processes used {others:.2f} cores meanwhile; more than 0.05 spoils these figures.")


def _cpu_of_others() -> float:
    machine = psutil.cpu_times()
    return float(machine.user + machine.nice + machine.system - sum(os.times()[:4]))


def overhead(bench: Bench) -> None:
    ways: dict[str, Callable[[int], None]] = {
        "plain loop": bench.plain_loop,
        "run, 1 thread": lambda count: bench.call(count, workers=1),
        "run, 2 threads": lambda count: bench.call(count, workers=2),
    }
    rounds = [[bench.cpu_per_scene(do) for do in ways.values()] for _ in range(bench.repeats)]
    least = list(map(min, zip(*rounds, strict=True)))
    for name, seconds in zip(ways, least, strict=True):
        print(f"{name:16}{1e3 * seconds:7.2f} ms of CPU a scene {1e3 * (seconds - least[0]):+6.2f}")


def growth(bench: Bench) -> None:
    start_up = bench.command(1, bench.new_run(), "--workers=1").cpu_seconds
    for count in (bench.scenes // 10, bench.scenes):
        out = bench.new_run()
        first, again = (bench.command(count, out, "--workers=1") for _ in range(2))
        files = [file.stat().st_size for file in Path(out).rglob("*") if file.is_file()]
        print(
            f"{count:9,} scenes: {1e3 * (first.cpu_seconds - start_up) / count:.2f} ms of CPU a scene, "
            f"peak {first.peak_megabytes:.0f} MB, {len(files):,} files of {sum(files) / 1e6:,.0f} MB; "
            f"resumed in {again.wall_seconds:.1f} s ({again.cpu_seconds:.1f} s of CPU, {again.peak_megabytes:.0f} MB)"
        )


def scheduler(bench: Bench) -> None:
    scene_seconds = bench.cpu_per_scene(lambda count: bench.call(count, workers=1))
    print(f"A scene takes {1e3 * scene_seconds:.1f} ms of CPU.")

    def idle_batch(job: object, items: Sequence[object]) -> Tally:
        """Two cores finish too few full batches to measure, and the scheduler cannot tell these from real ones."""
        return Tally(done=len(items), seconds=len(items) * scene_seconds)

    with _dask_cluster(bench.scratch) as (client, process), patch.object(fan_outs, "run_batch", idle_batch):
        bench.call(DISTINCT_SCENES, client=client, fan_out="pairs")  # loads the kernels and the library
        for fan_out, count in (("pairs", bench.scenes), ("batches", IDLE_BATCH_SCENES)):
            meter = _Meter(process)
            bench.call(count, client=client, fan_out=fan_out, on_progress=meter.read)
            for name, seconds in meter.per_scene().items():
                cores = f"projected to keep {scene_seconds / seconds:,.0f} cores busy"
                print(f"{fan_out:8}{name:10}{1e3 * seconds:8.4f} ms of CPU a scene, {cores}")


def sleepers(bench: Bench) -> None:
    def sleeping_batch(job: object, items: Sequence[object]) -> Tally:
        time.sleep(len(items) * SLEPT_SECONDS)
        return Tally(done=len(items), seconds=len(items) * SLEPT_SECONDS)

    os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"  # sampling so many stacks would take all CPU
    cluster, reports = _dask_cluster(bench.scratch, SLEEPING_WORKERS, SLEEPING_THREADS), []
    with cluster as (client, _), patch.object(fan_outs, "run_batch", sleeping_batch):
        client.run(lambda: fan_outs.UNITS_PER_THREAD)  # imports it, which would otherwise be timed
        bench.call(bench.scenes, client=client, on_progress=lambda _: reports.append(time.perf_counter()))
    seconds, threads = reports[-1] - reports[0], SLEEPING_WORKERS * SLEEPING_THREADS
    print(f"{bench.scenes:,} scenes in {seconds:.0f} s, first and last batches included:")
    print(f"{bench.scenes * SLEPT_SECONDS / seconds:,.0f} of {threads:,} threads were busy.")


class _Meter:
    """The CPU of a scheduler and of this driver, from a run's first report of progress to its last."""

    def __init__(self, scheduler: psutil.Process) -> None:
        self._scheduler = scheduler
        self._readings: list[tuple[float, float, float]] = []

    def read(self, progress: Progress) -> None:
        self._readings.append((progress.done, sum(self._scheduler.cpu_times()[:2]), time.process_time()))

    def per_scene(self) -> dict[str, float]:
        scenes, *seconds = (last - first for first, last in zip(self._readings[0], self._readings[-1], strict=True))
        return {"scheduler": seconds[0] / scenes, "driver": seconds[1] / scenes}


@contextmanager
def _dask_cluster(scratch: Path, workers: int = 2, threads: int = 1) -> Iterator[tuple[Client, psutil.Process]]:
    """A scheduler in a process of its own, and its workers, all on loopback."""
    file = scratch / "scheduler.json"
    shared = [f"--scheduler-file={file}", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", f"--nthreads={threads}", "--no-nanny"]
    with ExitStack() as started:
        processes = []
        for program in (["distributed.cli.dask_scheduler", "--port=0"], *[worker] * workers):
            processes.append(subprocess.Popen([sys.executable, "-m", *program, *shared], stderr=subprocess.DEVNULL))
            started.callback(processes[-1].kill)
        client = started.enter_context(Client(scheduler_file=str(file)))
        client.wait_for_workers(workers)
        yield client, psutil.Process(processes[0].pid)


PARTS = {
    "speedup": (speedup, 1200),
    "overhead": (overhead, 400),
    "growth": (growth, 100_000),
    "scheduler": (scheduler, 200),
    "sleepers": (sleepers, 400_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--set", type=Path, help="models/, scenes/ and truth.json; by default, 8 jigsaw pieces")
    parser.add_argument("--scenes", type=int, help="fewer for a short run")
    parser.add_argument("--repeats", type=int, default=2, help="of speedup and overhead; the fastest counts")
    options = parser.parse_args()
    measure, scenes = PARTS[options.part]
    limit_threads()
    with tempfile.TemporaryDirectory() as scratch:
        labelled = options.set or Path(scratch, "set")
        if not options.set:
            style = SMALL_STYLE if measure is growth else STYLES["plain"]
            write_set(labelled, pictures("jigsaw"), [style], DISTINCT_SCENES)
        bench = Bench(labelled, Path(scratch), options.scenes or scenes, options.repeats)
        bench.call(DISTINCT_SCENES)  # compiles, and indexes the models
        measure(bench)


if __name__ == "__main__":
    main()
