"""Detections as other libraries' objects. Those libraries are optional, and imported only here."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.findings import Catalogue
from distrec.results import table
from distrec.results.calibration import Units
from distrec.results.scene_instances import SceneInstances


def to_pandas(scenes: Iterable[SceneInstances], catalogue: Catalogue, units: Units) -> Any:
    """The instance table of some scenes, as a ``pandas.DataFrame``."""
    pandas = _imported("pandas")
    types = table.column_types(units, catalogue)
    frame = pandas.DataFrame([row for scene in scenes for row in table.records(scene, units)], columns=list(types))
    kinds = {name: "boolean" if kind == table.FLAG_OR_NONE else kind for name, kind in types.items()}
    return frame.astype({name: kind for name, kind in kinds.items() if kind is not tuple})


def to_supervision(scene: SceneInstances, masks: str | None) -> Any:
    """A scene's instances as ``supervision.Detections``."""
    supervision = _imported("supervision")
    if masks not in ("visible", "whole", None):
        raise DistrecError(f"masks must be 'visible', 'whole' or None, not {masks!r}")
    classes = {name: number for number, name in enumerate(dict.fromkeys(entry.model for entry in scene.catalogue))}
    regions = [instance.whole_region if masks == "whole" else instance.visible_region for instance in scene]
    boxes = np.array([region.box for region in regions], np.float32).reshape(-1, 4)
    return supervision.Detections(
        xyxy=np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
        mask=np.array([region.mask() for region in regions]) if masks and regions else None,
        confidence=np.array([instance.score for instance in scene], np.float32),
        class_id=np.array([classes[instance.model] for instance in scene], int),
        data={"class_name": np.array([instance.model for instance in scene], str)},
    )


def _imported(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise DistrecError(f"to_{name}() needs {name}: pip install {name}") from error
