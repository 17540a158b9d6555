"""The file of verdicts that a report saves."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import Label, reading
from distrec.inputs.documents import read_document
from distrec.labels.shapes import box_label
from distrec.store.reader import Run

FORMAT_KEY, FORMAT_VERSION = "distrec_review", 1
VERDICTS = ("accept", "reject", "rename", "miss")


class Verdicts(NamedTuple):
    """Those of one scene, as boxes around whole objects."""

    right: list[Label]  # accepted, missed, or renamed and under the new name
    wrong: list[Label]  # rejected, or renamed and under the old name


def read_review(path: Path, run: Run) -> dict[str, Verdicts]:
    """By scene. Verdicts are places and names, so they outlast the run's results."""
    document = read_document(path)
    if document.get(FORMAT_KEY) != FORMAT_VERSION or not isinstance(document.get("verdicts"), list):
        raise DistrecError(f"{path} is not a review: 'Save review.json' in the run's report writes one")
    scenes: dict[str, Verdicts] = defaultdict(lambda: Verdicts([], []))
    for number, entry in enumerate(document["verdicts"]):
        with reading(f"{path}: verdicts[{number}]"):
            if entry["scene"] not in run:
                raise ValueError(f"the run has no scene {entry['scene']!r}")
            if entry["verdict"] not in VERDICTS:
                raise ValueError(f"verdict must be one of {', '.join(VERDICTS)}, not {entry['verdict']!r}")
            right, wrong = scenes[entry["scene"]]
            (right if entry["verdict"] in ("accept", "miss") else wrong).append(_label(entry, "model", run))
            if entry["verdict"] == "rename":
                right.append(_label(entry, "name", run))
    if not scenes:
        raise DistrecError(f"{path} holds no verdicts")
    return dict(scenes)


def _label(entry: dict[str, Any], key: str, run: Run) -> Label:
    if entry[key] not in run.model_names:
        raise ValueError(f"the run has no model {entry[key]!r}")
    box = np.array(entry["box"], float)
    if box.shape != (4,) or not box[2:].min() > 0:
        raise ValueError(f"box must be [X, Y, WIDTH, HEIGHT], not {entry['box']!r:.60}")
    return box_label(entry[key], np.array([box[:2], box[:2] + box[2:]]))
