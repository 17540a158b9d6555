"""Turn models into references, and find what a user should be told about the library."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue, CatalogueEntry
from distrec.core.models import Model, View
from distrec.core.settings import Search
from distrec.library.cells import MIN_TEXTURE, texture_of
from distrec.library.likeness import FLAT_LEVELS, Look, look_of, looks_alike, symmetry_of
from distrec.library.references import MASK, Picture, Reference, picture_of
from distrec.library.twins import CLOSE_LIKENESS, Twins, find_twins, signature_of

SMALLEST_SOUGHT_PX = 12.0  # across; anything smaller is mostly missed
MIN_PAINT = 12.0  # grey levels between channels, or between two models, from which there is a colour to speak of
SILHOUETTE_GREY = 96
SAME_SIZE = 0.03
SAME_COLOUR = 0.15  # of `_colour_gap`
NEARLY = 2.0  # times the tolerance of equal contours, within which two are easily confused
MIRROR_TURNS = np.exp(2j * np.pi * np.arange(720) / 720)
MAX_WARNINGS = 20  # the rest are counted


class Description(NamedTuple):
    """What is understood of a library."""

    catalogue: Catalogue  # an entry for each view of each model, in order
    references: tuple[Reference, ...]  # one for each entry, followed by its mirror image if that is sought
    twins: Twins
    warnings: list[str]


def describe(models: Sequence[Model], search: Search) -> Description:
    """Study the models. Raises if the cue asked for can find none of them."""
    catalogue: list[CatalogueEntry] = []
    references, signatures, warnings, sources = [], [], [], []
    for model in _without_paint(models):
        own = model.narrowed(search)
        for number, view in enumerate(model.views):
            picture = picture_of(view, shape_only=own.cues == "outline")
            look = look_of(view, picture)
            symmetry = symmetry_of(look) if model.symmetry is None else model.symmetry
            symmetries = symmetry, (symmetry if look.marks is None else symmetry_of(look._replace(marks=None)))
            entry = CatalogueEntry(
                model.name, number, view.shape, symmetry, _cues(view, picture, look, own), model.min_score, view.points
            )
            flips = own.mirror and not (own.angle is None and _has_mirror_axis(view, picture, look))
            for mirrored in (False, True)[: (1 + flips) * bool(entry.cues)]:
                reference = Reference.of(len(catalogue), view, picture, mirrored, symmetries, own)
                references.append(replace(reference, drawn=look.marks is None and own.cues != "outline"))
                signatures.append(signature_of(picture.mirrored() if mirrored else picture))
                sources.append(view)
            catalogue.append(entry)
            warnings += _weakness(view, entry, own)
    if not references:
        raise DistrecError("no model has print or texture for the appearance cue; leave --cues out")
    names = [catalogue[reference.entry].model for reference in references]
    twins = find_twins(signatures, np.unique(names, return_inverse=True)[1])
    warnings = list(dict.fromkeys(warnings + _confusions(references, sources, names, twins)))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = ["There are more warnings of these kinds."]
    return Description(tuple(catalogue), tuple(references), twins, warnings)


def _without_paint(models: Sequence[Model]) -> list[Model]:
    """A cut-out in one flat colour is a drawing, and that colour is no evidence unless its shape comes in another."""
    painted = {view: colour for model in models for view in model.views if (colour := _paint_of(view)) is not None}
    colours = np.reshape(list(painted.values()), (-1, 3))
    forms = np.reshape([(view.shape.area**0.5, view.shape.diameter) for view in painted], (-1, 2))
    greyed = {}
    for view, colour, form in zip(painted, colours, forms, strict=True):
        same_shape = np.isclose(forms, form, rtol=SAME_SIZE).all(axis=1)
        if np.ptp(colour) > MIN_PAINT and np.ptp(colours[same_shape], axis=0).max() < MIN_PAINT:
            greyed[view] = replace(view, pixels=np.full_like(view.pixels, SILHOUETTE_GREY))
    return [replace(model, views=tuple(greyed.get(view, view) for view in model.views)) for model in models]


def _paint_of(view: View) -> Floats | None:
    if not view.cut_out:
        return None
    mean, spread = cv2.meanStdDev(view.pixels, mask=cv2.erode(view.mask.astype(np.uint8), np.ones((3, 3))))
    return np.broadcast_to(np.ravel(mean), 3) if np.max(spread) < FLAT_LEVELS else None


def _cues(view: View, picture: Picture, look: Look, search: Search) -> int:
    """The indexes that can serve a view. The sweep serves every view that has a cue."""
    is_textured = look.marks is not None and texture_of(picture) >= MIN_TEXTURE
    has_outline = search.cues != "appearance" and not (view.full_frame and is_textured)
    return OUTLINE_CUE * has_outline | APPEARANCE_CUE * is_textured


def _has_mirror_axis(view: View, picture: Picture, look: Look) -> bool:
    """If so, its mirror image is only a turn of it."""
    flipped = look_of(view, picture, mirrored=True)
    return any(looks_alike(flipped, look, rotor[None]) for rotor in MIRROR_TURNS)


def _weakness(view: View, entry: CatalogueEntry, search: Search) -> list[str]:
    if not entry.cues:
        return [f"{entry.model} has too little print for the appearance cue, and is not sought."]
    if search.scale and search.scale[1] * view.shape.diameter < SMALLEST_SOUGHT_PX:
        return [f"{entry.model} is under {SMALLEST_SOUGHT_PX:g} px across at this scale, and may be missed."]
    if view.full_frame and search.cues == "outline":
        return [f"{entry.model} fills its picture and is sought as a plain rectangle."]
    return []


def _confusions(references: list[Reference], views: list[View], names: list[str], twins: Twins) -> list[str]:
    """Name the pairs that neither marks, colour nor their ranges of size tell apart. Each reference has one at most."""
    warnings: list[str] = []
    for one, reference in enumerate(references):
        for row in range(*twins.of(one).indices(len(twins.reference))):
            other = int(twins.reference[row])
            twin = references[other]
            apart = reference.sizes[1] < twin.sizes[0] or twin.sizes[1] < reference.sizes[0]
            if other > one or apart or twins.likeness[row] < CLOSE_LIKENESS or len(warnings) > MAX_WARNINGS:
                continue
            pictures = [picture_of(views[k], references[k].shape_only) for k in (other, one)]
            looks = [
                look_of(views[k], picture, references[k].mirrored)
                for k, picture in zip((other, one), pictures, strict=True)
            ]
            if _colour_gap(*map(_mean_colour, pictures)) < SAME_COLOUR and looks_alike(
                looks[0], looks[1], twins.rotor[row : row + 1], NEARLY
            ):
                pair = f"{names[other]} and {names[one]}"
                if np.isclose(reference.unit, twin.unit, rtol=SAME_SIZE):
                    warnings.append(f"{pair} look the same, and cannot be told apart reliably.")
                else:
                    warnings.append(f"{pair} differ only in size: a narrow --scale tells them apart.")
            break
    return warnings


def _mean_colour(picture: Picture) -> Floats:
    return np.array(cv2.mean(picture.planes[..., :MASK].copy(), (picture.planes[..., MASK] > 127).astype(np.uint8))[:3])


def _colour_gap(one: Floats, other: Floats) -> float:
    """How unlike two RGB colours are. Brightness counts less than hue, as light changes it more."""
    ratio = np.log((one + 16) / (other + 16))
    return float(np.hypot(3 * ratio.std(), 0.5 * ratio.mean()))
