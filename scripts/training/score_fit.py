"""Gather the score's examples, fit it, and measure it on sets that a fit has not seen."""

import pickle
import random
from collections import defaultdict

import numpy as np

from training import labelled, piles, score
from training.debian_stock import DebianStock

FREE_SCENES, UNRELATED_SCENES = 6, 4  # of each set
LARGEST_UNRELATED = 600_000  # bytes


def tasks_for(folder, sets, related, world_tasks):
    """The arguments of `gather`. `related` holds groups of sets that show the same kind of object."""
    tasks = []
    for one in sets:
        kin = {name for group in related if one.name in group for name in group} | {one.name}
        rng, others = random.Random(one.name), [other for other in sets if other.name not in kin]
        scenes = [sorted((other / "scenes").iterdir()) for other in others]
        scenes = [scene for scene in map(rng.choice, scenes) if scene.stat().st_size < LARGEST_UNRELATED]
        unrelated = rng.sample(scenes, min(UNRELATED_SCENES, len(scenes)))
        tasks.append((folder / f"{one.name}.ranged.pk", labelled.of_set, one, True))
        tasks.append((folder / f"{one.name}.free.pk", labelled.of_set, one, False, unrelated, FREE_SCENES))
    tasks += [(folder / f"{one.name}.ranged.pk", labelled.of_set, one, True) for one in piles.render_sets(folder)]
    return tasks + [(folder / f"worlds-{seeds.start}.pk", _of_worlds, seeds) for seeds in world_tasks]


def gather(path, function, *arguments):
    """The examples stay in a file, which serves until a network or a measure changes."""
    if not path.exists():
        path.write_bytes(pickle.dumps(function(*arguments)))
    return path


def _of_worlds(seeds):
    stock = DebianStock()
    return [example for seed in seeds for example in labelled.of_world(seed, stock)]


def load(paths):
    return [example for path in paths for example in pickle.loads(path.read_bytes())]


def held_out_counts(paths, names, folder):
    """Fit without some sets, and save that. Returns the hits, false alarms, objects and scenes by set and kind."""
    examples, counts = load(paths), defaultdict(int)
    stages = score.fit([one for one in examples if one.source not in names])
    for name in names:
        score.save(*stages, folder / f"score-without-{name}.npz")
    for one in examples:
        if one.source in names:
            counts[one.source, one.kind] += np.append(score.counts_of(one, *stages), 1)
    return dict(counts)


def print_counts(names, counts):
    print("set | F1 | F1 without scale and angle | false alarms | in unrelated scenes")
    for name in names:
        kinds = (counts[name, kind] for kind in ("ranged", "free"))
        f1s = (f"{2 * hits / max(hits + false + objects, 1):.3f}" for hits, false, objects, _ in kinds)
        print(name, *f1s, *counts.get((name, "unrelated"), np.zeros(4, int))[1::2], sep=" | ")
