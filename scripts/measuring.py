"""What the scripts that run distrec share: the cost of a command, and large collections that take no disk space."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DISTREC = (sys.executable, "-m", "distrec")
SCENES_PER_FOLDER = 1000


class Cost(NamedTuple):
    """Of a command and all its children."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process


def cost_of(*command: object) -> Cost:
    """Run a command, and stop with its messages if it fails.

    A small process starts it, because Linux counts a parent's peak memory into its child's.
    """
    as_installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # pip leaves bytecode; without it imports take thrice
    done = subprocess.run(
        [sys.executable, __file__, *map(str, command)], env=as_installed, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*json.loads(done.stdout))


def least_cost_of(repeats: int, *command: object) -> Cost:
    """The fastest of several runs, which is the one least disturbed."""
    return min(cost_of(*command) for _ in range(repeats))


def scale_of(labelled: Path) -> tuple[float, float]:
    """The range of scales in a set that `distrec synth` wrote."""
    low, high = json.loads((labelled / "truth.json").read_text())["info"]["scale"]
    return low, high


def scale_option(labelled: Path) -> str:
    return "--scale={}:{}".format(*scale_of(labelled))


def repeated(scenes: Path, count: int, folder: Path) -> Path:
    """Fill `folder` with links to the scenes, in turn. distrec tells scenes by their paths, so it does every one."""
    originals = sorted(scenes.resolve().iterdir())
    for number in range(count):
        original = originals[number % len(originals)]
        link = folder / f"{number // SCENES_PER_FOLDER:04}" / f"{number:07}-{original.name}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(original)
    return folder


if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)))
    sys.exit(status)
