"""From a picture to a view of the object in it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, cast

import cv2
import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.core.models import Model, View
from distrec.inputs import samples
from distrec.inputs.images import Picture, as_channels
from distrec.inputs.models import extents, silhouettes
from distrec.inputs.models.background import Tone
from distrec.inputs.models.patches import Patch, frame_view, make_view, resized
from distrec.inputs.models.pieces import border_of, is_one_blob, without_holes
from distrec.inputs.models.silhouettes import Blank

Background = Literal["auto", Tone, "none"]

SURVEY_SIDE_PX = 800  # a larger picture is first looked at reduced to this, to find the object
DETAIL_SIDE_PX = 1400  # then the object's surroundings are cut out at up to this size
PHOTOGRAPH_SIDE_PX = 640  # a photograph's edges are soft, so it gains nothing from more than this
DETAIL_MARGIN = 0.15  # share of the object's size, on each side: enough background to fit the light to
SMALLEST_SIDE_PX = 8  # anything smaller is a speck
MIN_OVERLAP = 0.8  # the two looks must agree on this share of the object's area, or the first stands


def model_from_picture(name: str, picture: Picture | Sequence[Picture]) -> Model:
    """Make a model of a picture, or of a list of views. Each is an array, a path, a file's bytes or a PIL image."""
    is_list = isinstance(picture, list | tuple) and not any(isinstance(row, list | tuple) for row in picture)
    views = cast(Sequence[Picture], picture if is_list else [picture])
    if not views:
        raise DistrecError(f"model {name!r}: the list of views is empty")
    labels = [f"model {name!r}" + (f", view {number}" if is_list else "") for number in range(len(views))]
    return Model(name, tuple(map(view_from_channels, labels, map(as_channels, views))))


def view_from_channels(label: str, channels: Pixels, background: Background = "auto", holes: bool = True) -> View:
    """Find the object in (H, W, 1 to 4) channels; `label` starts the message if there is none."""
    try:
        view = _view(channels, background, holes)
        if view.shape.diameter < SMALLEST_SIDE_PX:
            raise Blank(f"the largest thing in it is under {SMALLEST_SIDE_PX} pixels wide")
    except Blank as error:
        raise DistrecError(f"{label}: the picture is blank: {error}") from error
    return view


def _view(channels: Pixels, background: Background, holes: bool) -> View:
    colours, alpha = samples.split_alpha(channels)
    if alpha is not None and alpha.min() <= alpha.max() // 2:
        return replace(_cut_out_view(colours, np.ascontiguousarray(alpha), background, holes), cut_out=True)
    colours = samples.compact(colours)
    if min(colours.shape[:2]) < 3:
        raise Blank("it is under 3 pixels wide")
    if background == "none":
        if (colours == colours[0, 0]).all():
            raise Blank("it is one colour all over")
        return frame_view(colours)
    if background == "auto":
        cover, patch = _located(colours)
    else:
        cover, patch = _in_two_looks(colours, lambda part: silhouettes.opaque_coverage(part, background))
    return frame_view(colours) if cover is None else _traced(colours, cover, patch, holes)


def _located(colours: Pixels) -> tuple[Floats | None, Patch]:
    """The object's coverage where nothing is said of the background; None if the picture is the object as a whole."""
    small = resized(colours, min(1.0, SURVEY_SIDE_PX / max(colours.shape)))
    if silhouettes.two_tone_coverage(small.astype(np.float32), None) is not None:
        return _in_two_looks(colours, lambda part: silhouettes.opaque_coverage(part, None))
    left, top, right, bottom = np.rint(np.array(extents.surroundings(small)) * len(colours) / len(small)).astype(int)
    part = colours[top:bottom, left:right]
    patch = Patch(min(1.0, PHOTOGRAPH_SIDE_PX / max(part.shape)), left, top)
    return extents.coverage_of(resized(part, patch.density)), patch


def _cut_out_view(colours: Pixels, alpha: Pixels, background: Background, holes: bool) -> View:
    cover, patch = _in_two_looks(alpha[..., None], lambda part: silhouettes.alpha_coverage(part[..., 0]))
    assert cover is not None
    # What is stored under zero alpha is arbitrary, and would bleed into the rim when the picture is resampled.
    colours[alpha == 0] = np.round(cv2.mean(colours, alpha)[: colours.shape[2]])
    solid = cover > 0.5
    if silhouettes.is_rectangle(solid) and is_one_blob(solid):
        low, high = patch.to_picture(_box_of(cover))
        face = colours[round(low[1]) : round(high[1]), round(low[0]) : round(high[0])]
        # A plain plate has nothing but its outline.
        if background == "none" or silhouettes.is_printed(resized(face, patch.density)):
            if border_of(solid).mean() > silhouettes.PANEL_FILL:  # a stray transparent pixel does not make a cut-out
                return _view(colours, background, holes)
            return frame_view(colours, (*low, *high))
    return _traced(colours, cover, patch, holes)


def _box_of(cover: Floats) -> Floats:
    """The top-left and bottom-right corner of an upright rectangle, from its coverage."""
    profiles = cover.max(axis=0), cover.max(axis=1)
    centre = np.array([np.average(np.arange(len(each)) + 0.5, weights=each) for each in profiles])
    return centre + np.outer((-0.5, 0.5), [each.sum() for each in profiles])


def _traced(colours: Pixels, cover: Floats, patch: Patch, holes: bool) -> View:
    if not holes:
        cover = without_holes(cover)
    return make_view(colours.shape[1::-1], colours, Patch(), cover, patch)


def _in_two_looks(picture: Pixels, coverage: Callable[[Pixels], Floats | None]) -> tuple[Floats | None, Patch]:
    """Apply `coverage` at a bounded cost, yet at a fine enough resolution when the object is small in its picture."""
    survey = Patch(min(1.0, SURVEY_SIDE_PX / max(picture.shape)))
    cover = coverage(resized(picture, survey.density))
    if cover is not None and not (cover > 0.5).any():
        raise Blank("nothing stands out from the background")
    if cover is None or survey.density == 1:
        return cover, survey
    box = np.array(cv2.boundingRect((cover > 0.5).astype(np.uint8))) / survey.density
    margin = DETAIL_MARGIN * box[2:].max() + 2 / survey.density
    left, top = np.maximum(box[:2] - margin, 0).astype(int)
    right, bottom = (box[:2] + box[2:] + margin).astype(int)
    part = picture[top:bottom, left:right]
    detail = Patch(min(1.0, DETAIL_SIDE_PX / max(part.shape)), left, top)
    try:
        finer = coverage(resized(part, detail.density))
    except Blank:
        finer = None
    if finer is not None:
        areas = sorted((cover.sum() / survey.density**2, finer.sum() / detail.density**2))
        if areas[0] >= MIN_OVERLAP * areas[1]:
            return finer, detail
    return cover, survey
