"""Train distrec's networks on generated pictures, and write their weights to a folder.

Needs PyTorch and the Debian packages in `training.debian_stock.PACKAGES`. The comparison networks want a GPU.
"""

import argparse
import multiprocessing
import os
from pathlib import Path

import cv2
import numpy as np
from training import comparison, locator

WORLDS_PER_TASK = 20
QUICK_SHARE = 0.15  # of the training time


def train_comparison(tasks: list[range], seconds: float, folder: Path) -> None:
    """Examples stay in the folder, about 1 MB a world, and a later run uses them again."""
    paths = [folder / f"examples-{seeds.start}.pkl" for seeds in tasks]
    _run(comparison.generate, [(seeds, path) for seeds, path in zip(tasks, paths, strict=True) if not path.exists()])

    from training import comparison_fit

    groups = comparison_fit.on_device(comparison.load(paths))
    comparison_fit.train(groups, False, QUICK_SHARE * seconds, folder / "quick.npz")
    comparison_fit.train(groups, True, (1 - QUICK_SHARE) * seconds, folder / "thorough.npz")


def train_locator(tasks: list[range], seconds: float, folder: Path) -> None:
    squares = np.concatenate(_run(locator.generate, [(seeds,) for seeds in tasks]))
    locator.train(squares, seconds, folder / "locator.npz")


def _run(function, tasks):
    """The first task runs alone, so that the kernels are compiled once."""
    first = [function(*task) for task in tasks[:1]]
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        results = first + pool.starmap(function, tasks[1:], chunksize=1)
    del os.environ["OMP_NUM_THREADS"], os.environ["OPENBLAS_NUM_THREADS"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, train, worlds in (("comparison", train_comparison, 20_000), ("locator", train_locator, 5_000)):
        command = commands.add_parser(name)
        command.add_argument("folder", type=Path)
        command.add_argument("--worlds", type=int, default=worlds)
        command.add_argument("--seconds", type=float, default=900, help="of training, once the examples are made")
        command.set_defaults(train=train)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    tasks = [range(first, first + WORLDS_PER_TASK) for first in range(0, options.worlds, WORLDS_PER_TASK)]
    options.train(tasks, options.seconds, options.folder)


if __name__ == "__main__":
    main()
