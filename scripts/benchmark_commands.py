"""The time and memory of every command, on generated inputs.

    python scripts/benchmark_commands.py start-up [--cold]
    python scripts/benchmark_commands.py commands [--scenes 1 1000]
    python scripts/benchmark_commands.py pictures [--megapixels 0.1 12 100]
    python scripts/benchmark_commands.py models [--models 1 100 5000]

start-up  --help and a one-scene run, against importing Dask, Numba and Zarr; with --cold, also a machine's first run
commands  run, resume, status, each export and the report; and once, the other commands and the Python calls
pictures  one scene of each size; an empty one, pure noise, a fine grid, and 1,000 small parts
models    libraries of each size: the run that indexes them, and the next

The models are jigsaw pieces, found by their outline; with --cue appearance, they are printed cards.
"""

import argparse
import csv
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from measuring import DISTREC, Cost, cost_of, least_cost_of, repeated, scale_of, scale_option
from PIL import Image

import distrec
from distrec.core.arrays import Pixels
from distrec.export.options import Format
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES

FAMILY_OF_CUE = {"outline": "jigsaw", "appearance": "cards"}
STYLE = replace(STYLES["plain"], size=(640, 480))
DISTINCT_SCENES = 20  # rendered; larger collections repeat them
REPEATS = 5  # of commands that take about a second
HARD_SIZE = (2000, 1500)  # of the pictures that hold no object
GRID_PITCH_PX = 8
PART_CELL_PX, PART_ROWS, PART_COLUMNS = 100, 25, 40  # one small part in each cell


@dataclass(frozen=True)
class Bench:
    scratch: Path
    family: str
    labelled: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, scenes: Path, out: Path, labelled: Path | None = None, *before: str) -> Cost:
        labelled = labelled or self.labelled
        return cost_of(*before, *DISTREC, "run", labelled / "models", scenes, "-o", out, scale_option(labelled))

    def first_scene(self) -> Path:
        return min((self.labelled / "scenes").iterdir())


def show(name: str, cost: Cost, note: str = "") -> None:
    figures = f"{cost.wall_seconds:8.2f} s {cost.cpu_seconds:8.2f} s of CPU {cost.peak_megabytes:7,.0f} MB"
    print(f"{name:36}{figures}  {note}".rstrip(), flush=True)


def found_in(run: Path) -> str:
    with (run / "scenes.csv").open() as table:
        return f"found {sum(int(row['count']) for row in csv.DictReader(table)):,}"


def start_up(bench: Bench, options: argparse.Namespace) -> None:
    imports = least_cost_of(REPEATS, sys.executable, "-c", "import dask, numba, zarr")
    costs = {
        "import dask, numba, zarr": imports,
        "distrec --help": least_cost_of(REPEATS, *DISTREC, "--help"),
        "run, one scene": min(bench.run(bench.first_scene(), bench.new_folder()) for _ in range(REPEATS)),
    }
    for name, cost in costs.items():
        show(name, cost, f"{cost.cpu_seconds / imports.cpu_seconds:.2f} x the imports' CPU")
    if options.cold:
        empty_cache = "env", f"DISTREC_CACHE={bench.new_folder()}"
        show("first run on a machine", bench.run(bench.first_scene(), bench.new_folder(), None, *empty_cache))


def commands(bench: Bench, options: argparse.Namespace) -> None:
    for count in options.scenes:
        scenes, out = repeated(bench.labelled / "scenes", count, bench.new_folder()), bench.new_folder()
        run = bench.run(scenes, out)
        show(f"run, {count:,} scenes", run, found_in(out))
        show("  run again", bench.run(scenes, out))
        readers = {"status": ["status", out], "report": ["report", out]}
        for name in options.formats:
            readers[f"export {name}"] = ["export", out, "--format", name, "-o", bench.new_folder() / "export"]
        for name, arguments in readers.items():
            cost = cost_of(*DISTREC, *arguments)
            show(f"  {name}", cost, f"{cost.cpu_seconds / run.cpu_seconds:.2f} x the run's CPU")
    _other_commands(bench)
    _python_calls(bench)


def _other_commands(bench: Bench) -> None:
    models, out, scenes = bench.labelled / "models", bench.new_folder(), f"{DISTINCT_SCENES} scenes"
    bench.run(bench.labelled / "scenes", out)
    for name, arguments in {
        f"evaluate, {scenes}": ["evaluate", out, bench.labelled / "truth.json"],
        f"synth, {scenes}": ["synth", models, "-o", bench.new_folder(), f"--scenes={DISTINCT_SCENES}"],
        "models": ["models", models, "-o", bench.new_folder() / "models.png"],
        "demo": ["demo", "-o", bench.new_folder()],
    }.items():
        show(name, cost_of(*DISTREC, *arguments))


def _python_calls(bench: Bench) -> None:
    def timed(name: str, call: Callable[[], Any]) -> Any:
        started, result = time.perf_counter(), call()
        print(f"{name:36}{time.perf_counter() - started:9.3f} s")
        return result

    library = timed("Library.load", lambda: distrec.Library.load(bench.labelled / "models"))
    scale = scale_of(bench.labelled)
    for name in ("recognize, first call", "recognize, next call"):
        timed(name, lambda: list(distrec.recognize(bench.first_scene(), library, scale=scale)))


def hard_pictures(bench: Bench, options: argparse.Namespace) -> None:
    for name, pixels in _pictures(bench, options.megapixels):
        scene, out = bench.new_folder() / "scene.jpg", bench.new_folder()
        Image.fromarray(pixels).save(scene, quality=STYLE.jpeg)
        show(name, bench.run(scene, out), found_in(out))

    parts, out = _many_parts(bench), bench.new_folder()
    show(f"{PART_ROWS * PART_COLUMNS:,} small parts", bench.run(parts / "all.png", out, parts), found_in(out))


def _pictures(bench: Bench, sizes: list[float]) -> Iterator[tuple[str, Pixels]]:
    tiles = [np.asarray(Image.open(scene)) for scene in sorted((bench.labelled / "scenes").iterdir())]
    for megapixels in sizes:
        zoom = math.sqrt(megapixels * 1e6 / math.prod(STYLE.size))
        width, height = (round(zoom * side) for side in STYLE.size)
        yield f"{megapixels:g} megapixels", _mosaic(tiles, math.ceil(zoom), math.ceil(zoom))[:height, :width]
    rows, columns = np.indices(HARD_SIZE[::-1])
    yield "empty", np.full_like(rows, 128, np.uint8)
    yield "pure noise", np.random.default_rng(0).integers(0, 256, (*rows.shape, 3), np.uint8)
    yield "fine grid", np.where((rows % GRID_PITCH_PX < 2) | (columns % GRID_PITCH_PX < 2), 40, 220).astype(np.uint8)


def _many_parts(bench: Bench) -> Path:
    parts, models = bench.new_folder(), pictures(bench.family)
    fits = 0.9 * PART_CELL_PX / max(math.hypot(*model.shape[:2]) for model in models.values())
    size = (PART_CELL_PX, PART_CELL_PX)
    style = replace(STYLE, size=size, objects=(1, 1), scale=(0.85 * fits, fits), inset=0.5)
    write_set(parts, models, [style], DISTINCT_SCENES)
    cells = [np.asarray(Image.open(scene)) for scene in sorted((parts / "scenes").iterdir())]
    Image.fromarray(_mosaic(cells, PART_ROWS, PART_COLUMNS)).save(parts / "all.png")
    return parts


def _mosaic(tiles: list[Pixels], rows: int, columns: int) -> Pixels:
    choices = np.random.default_rng(0).integers(len(tiles), size=(rows, columns))
    return np.vstack([np.hstack([tiles[choice] for choice in row]) for row in choices])


def libraries(bench: Bench, options: argparse.Namespace) -> None:
    seed = time.time_ns()  # or the library could be in the cache
    for count in options.models:
        labelled, out = bench.new_folder(), bench.new_folder()
        write_set(labelled, pictures(bench.family, count, seed=seed), [STYLE], DISTINCT_SCENES)
        first = bench.run(labelled / "scenes", out, labelled)
        show(f"{count:,} models, {DISTINCT_SCENES} scenes", first, found_in(out))
        show("  into another folder", bench.run(labelled / "scenes", bench.new_folder(), labelled))


PARTS = {"start-up": start_up, "commands": commands, "pictures": hard_pictures, "models": libraries}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--cue", choices=FAMILY_OF_CUE, default="outline")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--scenes", type=int, nargs="+", default=[1, 1000])
    parser.add_argument("--formats", nargs="*", choices=list(Format), default=list(Format))
    parser.add_argument("--megapixels", type=float, nargs="*", default=[0.1, 12, 100])
    parser.add_argument("--models", type=int, nargs="+", default=[1, 100, 5000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), FAMILY_OF_CUE[options.cue], Path(scratch, "set"))
        write_set(bench.labelled, pictures(bench.family), [STYLE], DISTINCT_SCENES)
        bench.run(bench.first_scene(), bench.new_folder())  # compiles, and indexes the models
        PARTS[options.part](bench, options)


if __name__ == "__main__":
    main()
