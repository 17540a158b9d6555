"""Choose each model's cues, and find what a user should be told about the library."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue, CatalogueEntry
from distrec.core.models import Model, View
from distrec.core.settings import SMALLEST_OBJECT_PX, Search
from distrec.library.twins import Twin, colour_gap, find_twins, rim_colour
from distrec.matching.contour.symmetry import rotation_order
from distrec.matching.texture.templates import MIN_PRINT, print_worth

RICH_PRINT = 40.0  # cells' worth of print that finds an object as well without its outline
SAME_COLOUR = 0.15  # of `colour_gap`
MAX_WARNINGS = 20  # the rest are counted
COMPARED_TWINS = 50  # of one outline


class Description(NamedTuple):
    """What is understood of a library."""

    catalogue: Catalogue  # an entry for each view of each model, in order
    warnings: list[str]
    twins: dict[int, Twin]  # for the entries that have the outline cue


def describe(models: Sequence[Model], search: Search) -> Description:
    """Study the models. Raises if the cue asked for can find none of them."""
    views = [(model, view) for model in models for view in model.views]
    catalogue = tuple(_entry(model, number, search) for model in models for number in range(len(model.views)))
    if not any(entry.cues for entry in catalogue):
        raise DistrecError("no model has print or texture for the appearance cue; leave --cues out")
    twins = find_twins({k: entry.shape for k, entry in enumerate(catalogue) if entry.cues & OUTLINE_CUE}, search)
    warnings = [
        warning
        for (model, view), entry in zip(views, catalogue, strict=True)
        if (warning := _weakness(model, view, entry, search))
    ]
    warnings = list(dict.fromkeys(warnings + _confusions(views, catalogue, twins, search)))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"There are {len(warnings) - MAX_WARNINGS} more warnings of these kinds."]
    return Description(catalogue, warnings, twins)


def _entry(model: Model, number: int, search: Search) -> CatalogueEntry:
    view = model.views[number]
    worth = 0.0 if search.cues == "outline" or _is_flat(view) else print_worth(view)
    printed = worth >= MIN_PRINT
    # A frame is no outline, and that of a solid object changes between its views.
    print_suffices = printed and (view.full_frame or len(model.views) > 1 or worth >= RICH_PRINT)
    outlined = search.cues != "appearance" and not print_suffices
    symmetry = 1 if printed else rotation_order(view.shape)
    cues = OUTLINE_CUE * outlined | APPEARANCE_CUE * printed
    return CatalogueEntry(model.name, number, view.shape, symmetry, cues, model.min_score)


def _is_flat(view: View) -> bool:
    """A quick test for silhouettes, which large libraries consist of. Their rim may blend with the ground."""
    core = cv2.erode(view.mask[::2, ::2].astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    inside = view.pixels[::2, ::2][core]
    return not len(inside) or float(np.mean(inside == inside[len(inside) // 2])) > 0.98


def _weakness(model: Model, view: View, entry: CatalogueEntry, search: Search) -> str | None:
    scale = model.scale or search.scale
    if not entry.cues:
        return f"{model.name} has too little print for the appearance cue, and is not sought."
    if scale and scale[1] * view.shape.diameter < SMALLEST_OBJECT_PX:
        return f"{model.name} is under {SMALLEST_OBJECT_PX:g} px across at this scale, and may be missed."
    if view.full_frame and not entry.cues & APPEARANCE_CUE:
        return f"{model.name} fills its picture and is sought as a plain rectangle."
    return None


def _confusions(
    views: list[tuple[Model, View]], catalogue: Catalogue, twins: dict[int, Twin], search: Search
) -> list[str]:
    """Name the pairs with about one outline that neither print, colour nor their ranges of size tell apart."""
    families = defaultdict(list)
    for entry, twin in twins.items():
        if not catalogue[entry].cues & APPEARANCE_CUE:
            families[twin.resembles].append(views[entry])
    warnings = []
    for family in (family[:COMPARED_TWINS] for family in families.values() if len(family) > 1):
        traits = [(model, rim_colour(view), view.shape.diameter) for model, view in family]
        for (one, colour, size), (other, other_colour, other_size) in combinations(traits, 2):
            (low, high), (other_low, other_high) = (m.scale or search.scale or (0, np.inf) for m in (one, other))
            apart = high * size < other_low * other_size or other_high * other_size < low * size
            if one is other or apart or colour_gap(colour, other_colour) > SAME_COLOUR:
                continue
            if np.isclose(size, other_size, rtol=0.03):
                warnings.append(f"{one.name} and {other.name} look the same, and cannot be told apart reliably.")
            else:
                warnings.append(f"{one.name} and {other.name} differ only in size: a narrow --scale tells them apart.")
    return warnings
