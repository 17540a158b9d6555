"""A new folder of models: copies of the old ones' files, the new views, and a ``models.yaml`` that lists them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import yaml

from distrec.core.arrays import Floats
from distrec.export.destination import OutputFolder
from distrec.export.pictures import save
from distrec.inputs import files
from distrec.inputs.models.folder import Plan
from distrec.inputs.models.settings import ModelSettings, ViewSettings
from distrec.learn.new_views import NewView
from distrec.recognition.calibration import TERMS
from distrec.teach.library import folder_names

DECIMALS = 4


def write_models(plans: Sequence[Plan], views: Sequence[NewView], weights: Floats, out: OutputFolder) -> None:
    """`weights` are added to the models' calibrations. The old views keep their numbers."""
    folders, entries = folder_names([plan.name for plan in plans]), {}
    copies: dict[str, str] = {}
    for number, plan in enumerate(plans):
        listed: list[dict[str, Any]] = []
        for url, reading in plan.views:
            if url not in copies:
                copies[url] = f"{folders[plan.name]}/{len(listed)}{files.suffix_of(url)}"
                out.file(copies[url]).write_bytes(files.read_bytes(url))
            listed.append(_given(reading, ViewSettings()) | {"picture": copies[url]})
        for new in (view for view in views if view.model == number):
            kind = {"counter_example": True} if new.view.counter_example else {}
            listed.append({"picture": f"{folders[plan.name]}/{len(listed)}{'-not' * bool(kind)}.png", **kind})
            save(out.file(listed[-1]["picture"]), new.picture)
        entry = _given(plan.settings, ModelSettings(), "reading", "views", "calibration")
        if calibration := _calibration(dict(plan.settings.calibration), weights[number]):
            entry["calibration"] = calibration
        entries[plan.name] = entry | {"views": listed}
    text = yaml.safe_dump(entries, allow_unicode=True, default_flow_style=None, sort_keys=False, width=116)
    out.file("models.yaml").write_text(text, encoding="utf-8")


def _given(settings: Any, defaults: Any, *left_out: str) -> dict[str, Any]:
    plain = asdict(defaults)
    return {key: value for key, value in asdict(settings).items() if value != plain[key] and key not in left_out}


def _calibration(present: dict[str, float], weights: Floats) -> dict[str, float]:
    if not present.keys() <= set(TERMS):
        present = {}  # it was not used
    sums = {
        term: round(present.get(term, 0) + weight, DECIMALS)
        for term, weight in zip(TERMS, weights.tolist(), strict=True)
    }
    return {term: weight for term, weight in sums.items() if weight}
