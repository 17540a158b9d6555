"""Train distrec's networks or its score, and write the weights to a folder. See docs/training.md.

Needs PyTorch and the Debian packages in `training.debian_stock.PACKAGES`.
"""

import argparse
import multiprocessing
import os
from pathlib import Path

import cv2
import numpy as np
from training import comparison, locator, score, score_fit

WORLDS_PER_TASK = 20
QUICK_SHARE = 0.15  # of the training time


def train_comparison(tasks: list[range], options: argparse.Namespace) -> None:
    """Examples stay in the folder, about 1 MB a world, and a later run uses them again."""
    seconds, folder = options.seconds, options.folder
    paths = [folder / f"examples-{seeds.start}.pkl" for seeds in tasks]
    _run(comparison.generate, [(seeds, path) for seeds, path in zip(tasks, paths, strict=True) if not path.exists()])

    from training import comparison_fit

    groups = comparison_fit.on_device(comparison.load(paths))
    comparison_fit.train(groups, False, QUICK_SHARE * seconds, folder / "quick.npz")
    comparison_fit.train(groups, True, (1 - QUICK_SHARE) * seconds, folder / "thorough.npz")


def train_locator(tasks: list[range], options: argparse.Namespace) -> None:
    squares = np.concatenate(_run(locator.generate, [(seeds,) for seeds in tasks]))
    locator.train(squares, options.seconds, options.folder / "locator.npz")


def train_score(tasks: list[range], options: argparse.Namespace) -> None:
    related = [group.split(",") for group in options.related]
    paths = _run(score_fit.gather, score_fit.tasks_for(options.folder, options.sets, related, tasks))
    score.save(*score.fit(score_fit.load(paths)), options.folder / "score.npz")
    if options.folds:
        names = [one.name for one in options.sets]
        left_out = [names[k :: options.folds] for k in range(options.folds)]
        folds = _run(score_fit.held_out_counts, [(paths, one, options.folder) for one in left_out])
        score_fit.print_counts(names, {key: counts for fold in folds for key, counts in fold.items()})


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
    jobs = ("comparison", train_comparison, 4_000), ("locator", train_locator, 5_000), ("score", train_score, 500)
    for name, train, worlds in jobs:
        command = commands.add_parser(name)
        command.add_argument("folder", type=Path)
        command.add_argument("--worlds", type=int, default=worlds)
        if train is train_score:
            command.add_argument("sets", nargs="*", type=Path, help="folders with models/, scenes/ and truth.json")
            command.add_argument("--related", action="append", default=[], metavar="A,B", help="sets of like objects")
            command.add_argument("--folds", type=int, default=0, help="also measure sets that a fit leaves out")
        else:
            command.add_argument("--seconds", type=float, default=3600, help="of training, once the examples are made")
        command.set_defaults(train=train)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    tasks = [range(first, first + WORLDS_PER_TASK) for first in range(0, options.worlds, WORLDS_PER_TASK)]
    options.train(tasks, options)


if __name__ == "__main__":
    main()
