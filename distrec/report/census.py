"""One quick pass over a whole run: what it holds, and which scenes a gallery should show."""

from array import array
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR
from distrec.export.selection import Selection
from distrec.export.tables import csv_writer, scene_row
from distrec.results.table import SCENE_COLUMNS

SCORE_STEPS = 100  # of the page's slider
SCORE_BINS = 20  # of its histogram
LISTED_FAILURES = 200  # in the page; the scene table has them all
INSTANCES_PER_SCENE = 40  # the gallery's room for each scene asked for; an instance adds about 0.5 kB to the page
EMPTY_SHARE = 0.1  # of the gallery is kept for scenes with no instance, as that is where misses show


@dataclass(frozen=True, eq=False)
class Census:
    """The N stored instances of a run, and what else its report says."""

    scene: Ints  # (N,) number of the scene, from 1
    model: Ints  # (N,) index into the run's model names
    score: Floats  # (N,)
    thresholds: Floats  # of each model
    empty: Ints  # numbers of the scenes that are done and have no instance
    failures: list[tuple[str, str]]  # the first failed scenes, each with its error

    @cached_property
    def is_kept(self) -> Bools:
        """(N,) whether each reaches its threshold."""
        return self.score >= self.thresholds[self.model]

    def steps(self) -> list[list[int]]:
        """Rows of a model, a score in whole SCORE_STEPS, whether that is kept, and how many such there are."""
        steps = (self.score * SCORE_STEPS + 1e-6).astype(np.int64)
        shape = len(self.thresholds), SCORE_STEPS + 1, 2
        keys, counts = np.unique(np.ravel_multi_index((self.model, steps, self.is_kept), shape), return_counts=True)
        return np.column_stack([*np.unravel_index(keys, shape), counts]).tolist()


def take_census(selection: Selection, scene_table: Path) -> Census:
    """Go through the run without making a mask, and write the scene table on the way."""
    index_of = {name: index for index, name in enumerate(selection.run.model_names)}
    scenes, models, scores, empty = array("i"), array("i"), array("d"), array("i")
    failures: list[tuple[str, str]] = []
    with csv_writer(scene_table, SCENE_COLUMNS + selection.run.time_columns, selection) as rows:
        for scene in selection:
            rows.writerows(selection.run.timed(scene.ref, [scene_row(scene)]))
            if scene.status == "failed" and len(failures) < LISTED_FAILURES:
                failures.append((scene.ref.name, scene.error))
            if scene.detections is None:
                continue
            if not scene.detections:
                empty.append(scene.number)
            for model, score in scene.detections.at(SCORE_FLOOR).models_and_scores():
                scenes.append(scene.number)
                models.append(index_of[model])
                scores.append(score)
    own = {entry.model: entry.min_score for entry in selection.run.catalogue}
    thresholds = [selection.min_score or selection.run.min_score or own[name] or DEFAULT_MIN_SCORE for name in index_of]
    columns = np.asarray(scenes), np.asarray(models), np.asarray(scores)
    return Census(*columns, np.array(thresholds), np.asarray(empty), failures)


def gallery_scenes(census: Census, most: int) -> set[int]:
    """The numbers of up to `most` scenes.

    Picks alternate between each model's least sure instances, which are those nearest to its threshold, and the least
    sure in each score bin of each model, so that no setting of the filters comes up empty.
    """
    by_score = np.argsort(abs(census.score - census.thresholds[census.model]), kind="stable")
    model = census.model[by_score]
    turn = np.minimum(_ranks(model), _ranks(model * SCORE_BINS + _bins(census.score[by_score])) * SCORE_BINS)
    wanted = census.scene[by_score[np.argsort(turn, kind="stable")]]
    _, first_wanted, counts = np.unique(wanted, return_index=True, return_counts=True)
    order = np.argsort(first_wanted)
    counts = counts[order]
    in_room = wanted[first_wanted[order]][counts.cumsum() - counts < most * INSTANCES_PER_SCENE]
    chosen = in_room[: most - min(len(census.empty), int(most * EMPTY_SHARE))]
    empty = np.setdiff1d(census.empty, chosen)
    spread = np.linspace(0, len(empty), min(len(empty), most - len(chosen)), endpoint=False)
    return {*chosen.tolist(), *empty[spread.astype(int)].tolist()}


def _bins(scores: Floats) -> Ints:
    return np.minimum((scores * SCORE_BINS).astype(np.int64), SCORE_BINS - 1)


def _ranks(groups: Ints) -> Ints:
    """How many earlier items share each item's group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
