"""A page with a picture of each miss, false alarm and confusion, and a table of them."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from distrec.core.arrays import Floats
from distrec.evaluate.mistakes import Mistake
from distrec.evaluate.truth import plain_name
from distrec.export.destination import output_folder
from distrec.export.pictures import Originals
from distrec.inputs.scenes.refs import SceneRef
from distrec.labels.shapes import bounds_around, bounds_of, rings_of
from distrec.report.gallery import add_pictures, window_around
from distrec.report.model_pictures import entries_of, svg_matrix, write_model_pictures
from distrec.report.paths import UNITS_PER_PX, body_path
from distrec.report.rendering import PAGE, write_page
from distrec.results.detections import Detections
from distrec.results.table import as_text
from distrec.store.reader import Run

MAX_CARDS = 200  # of each kind; the table has them all
TABLE = "mistakes.csv"
COLUMNS = ("scene", "kind", "labelled", "found", "score", "x", "y")
HEADINGS = {"confusion": "Confusions", "miss": "Misses", "false alarm": "False alarms"}


def write_mistakes(
    run: Run,
    scenes: Iterable[tuple[SceneRef, Detections, list[Mistake]]],
    out: str | os.PathLike[str],
    overwrite: bool = False,
) -> Path:
    """Write the folder, and return its page's path."""
    entries, originals = entries_of(run), Originals()
    firsts = {plain_name(name): entries[name, 0] for name in run.model_names}
    cards: dict[str, list[dict[str, Any]]] = {kind: [] for kind in HEADINGS}
    counts: Counter[str] = Counter()
    with output_folder(out, "mistakes", overwrite) as folder:
        with folder.file(TABLE).open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            table = csv.writer(file)
            table.writerow(COLUMNS)
            for number, (ref, detections, mistakes) in enumerate(scenes, start=1):
                shown: list[dict[str, Any]] = []
                scene = {"name": ref.name, "width": detections.width, "height": detections.height, "instances": shown}
                for mistake in mistakes:
                    card: dict[str, Any] = _card(mistake, entries, firsts) | {"scene": scene, "row": len(shown)}
                    texts = ref.name, mistake.kind, card["labelled"], card["found"]
                    table.writerow([*map(as_text, texts), card["score"], *card["centre"]])
                    counts[mistake.kind] += 1
                    if counts[mistake.kind] <= MAX_CARDS:
                        shown.append(card)
                        cards[mistake.kind].append(card)
                if shown:
                    add_pictures(scene, ref, originals, f"pictures/{number}", folder)
        views = write_model_pictures(run, [card["entry"] for some in cards.values() for card in some], folder)
        sections = [(heading, counts[kind], cards[kind]) for kind, heading in HEADINGS.items()]
        values: dict[str, Any] = {"sections": sections, "views": views, "table": TABLE, "units_per_px": UNITS_PER_PX}
        write_page(folder, "mistakes.html", title=run.folder.name, **values)
    return Path(out, PAGE)


def _card(mistake: Mistake, entries: dict[tuple[str, int], int], firsts: dict[str, int]) -> dict[str, Any]:
    _, label, instance = mistake
    outlines: dict[str, list[Floats]] = {}
    if label:
        outlines["labelled"] = rings_of(label) or [bounds_of(label)[[[0, 1], [2, 1], [2, 3], [0, 3]]]]
    if instance:
        outlines["found"] = list(instance.shape.rings)
    bounds = bounds_around(np.concatenate([ring for rings in outlines.values() for ring in rings]))
    window = window_around(bounds)
    return {
        "labelled": label.model if label else "",
        "found": instance.model if instance else "",
        "score": instance.score if instance else None,
        "centre": np.rint((bounds[:2] + bounds[2:]) / 2).astype(int).tolist(),
        "window": window,
        "paths": {kind: body_path(rings, window[2]) for kind, rings in outlines.items()},
        "entry": entries[instance.model, instance.view] if instance else firsts.get(label.model if label else "", -1),
        "matrix": svg_matrix(instance) if instance else None,
    }
