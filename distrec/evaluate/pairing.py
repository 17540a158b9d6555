"""Which detection is which label, by COCO's rule."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.shapes import Shape, signed_area
from distrec.evaluate.options import Extent, Rule
from distrec.evaluate.truth import Label, plain_name
from distrec.results.detections import Detections
from distrec.results.instance import Instance
from distrec.results.polygons import pixel_rings
from distrec.results.regions import Region

Overlaps = list[list[tuple[Label, float]]]
"""For each detection, the labels of its model that it touches, each with the IoU."""


class _Footprint(NamedTuple):
    bounds: Floats  # (4,) left, top, right, bottom
    region: Region | None  # None where only boxes are compared


class _Boxes:
    """Upright boxes, sorted by their left sides so that a crowded scene is not compared all with all."""

    def __init__(self, bounds: list[Floats]) -> None:
        self._bounds = np.array(bounds)
        self._order = np.argsort(self._bounds[:, 0])
        self._lefts = self._bounds[self._order, 0]
        self._widest = (self._bounds[:, 2] - self._bounds[:, 0]).max()

    def touching(self, box: Floats) -> list[tuple[int, float]]:
        """The index of each box that overlaps this one, and the area that they share."""
        first, end = np.searchsorted(self._lefts, (box[0] - self._widest, box[2]))
        near = np.sort(self._order[first:end])
        sides = np.minimum(self._bounds[near, 2:], box[2:]) - np.maximum(self._bounds[near, :2], box[:2])
        meets = (sides > 0).all(axis=1)
        return list(zip(near[meets].tolist(), sides[meets].prod(axis=1).tolist(), strict=True))


def pair(detections: Detections, labels: Sequence[Label], rule: Rule) -> list[Label | None]:
    """The label that each detection found, or None for a false alarm."""
    return assign(overlaps(detections, labels, rule), rule.iou)


def assign(touching: Overlaps, needed_iou: float) -> list[Label | None]:
    """Let each detection, best first, take the free label that it overlaps most; an ignored one comes last."""
    taken: set[Label] = set()
    found: list[Label | None] = []
    for candidates in touching:
        free = [(label, iou) for label, iou in candidates if iou >= needed_iou and label not in taken]
        label = max(free, key=lambda fit: (not fit[0].ignore, fit[1]))[0] if free else None
        if label and not label.crowd:
            taken.add(label)
        found.append(label)
    return found


def overlaps(detections: Detections, labels: Sequence[Label], rule: Rule) -> Overlaps:
    """Measure what `assign` needs. Against a crowd, the overlap is the share of the detection that lies in it."""
    by_model: dict[str, list[tuple[Label, _Footprint]]] = defaultdict(list)
    for label in labels:
        by_model[label.model].append((label, _label_footprint(label, detections, rule)))
    boxes = {model: _Boxes([footprint.bounds for _, footprint in true]) for model, true in by_model.items()}

    touching: Overlaps = []
    for instance in detections:
        touching.append([])
        model = plain_name(instance.model)
        if model not in by_model:
            continue
        found = _instance_footprint(instance, detections, rule)
        for k, shared in boxes[model].touching(found.bounds):
            label, true = by_model[model][k]
            if found.region and true.region:
                area, true_area = float(found.region.area), float(true.region.area)
                shared = area - found.region.minus(true.region).area
            else:
                area, true_area = (float(np.prod(box[2:] - box[:2])) for box in (found.bounds, true.bounds))
            if shared:
                touching[-1].append((label, shared / (area if label.crowd else area + true_area - shared)))
    return touching


def _instance_footprint(instance: Instance, scene: Detections, rule: Rule) -> _Footprint:
    if rule.extent == Extent.outline:
        return _polygons_footprint([instance.outline], scene, rule)
    return _mask_footprint(instance.whole_region if rule.extent == Extent.whole else instance.visible_region, rule)


def _label_footprint(label: Label, scene: Detections, rule: Rule) -> _Footprint:
    if rule.extent == Extent.outline and label.outline is not None:
        return _polygons_footprint([label.outline], scene, rule)
    if label.box is not None and (rule.boxes or label.segmentation is None):
        return _Footprint(np.append(label.box[:2], label.box[:2] + label.box[2:]), None)
    if not isinstance(label.segmentation, Region):
        rings = label.segmentation or ()
        return _polygons_footprint([_around(rings)] if rule.extent == Extent.outline else rings, scene, rule)
    mask = label.segmentation
    if (mask.width, mask.height) != (scene.width, scene.height):
        raise DistrecError(
            f"{scene.scene} is {scene.width} x {scene.height} px, but a mask for it is {mask.width} x {mask.height}"
        )
    if rule.extent == Extent.outline and mask.area:
        return _polygons_footprint([_around(pixel_rings(mask))], scene, rule)
    return _mask_footprint(mask, rule)


def _around(rings: Sequence[Floats]) -> Floats:
    """One ring around all of a label's, by the rule of `Instance.outline`."""
    wound = [ring if signed_area(ring) > 0 else ring[::-1] for ring in rings]
    return Shape(tuple(sorted(wound, key=signed_area, reverse=True))).outline


def _mask_footprint(region: Region, rule: Rule) -> _Footprint:
    x, y, width, height = region.box
    return _Footprint(np.array([x, y, x + width, y + height], np.float64), None if rule.boxes else region)


def _polygons_footprint(rings: Sequence[Floats], scene: Detections, rule: Rule) -> _Footprint:
    points = np.concatenate(rings)
    bounds = np.append(points.min(axis=0), points.max(axis=0))
    if rule.boxes:
        return _Footprint(bounds, None)
    margin = max(scene.width, scene.height) if rule.extent == Extent.outline else 0  # room for what the frame cuts off
    united = [(ring if signed_area(ring) > 0 else ring[::-1]) + margin for ring in rings]
    return _Footprint(bounds, Region.inside_rings(united, scene.width + 2 * margin, scene.height + 2 * margin))
