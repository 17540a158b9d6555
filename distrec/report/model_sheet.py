"""What was understood of each model: the rows of a table, and one picture of them all."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from distrec.core.arrays import Pixels
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue, CatalogueEntry
from distrec.core.models import Model, View
from distrec.core.shapes import signed_area
from distrec.inputs.models.patches import resized
from distrec.results.drawing import FONT, FONT_SCALE, INK, PALETTE, SUBPIXEL_BITS, Colour

HEADINGS = ("model", "object", "size px", "holes", "cues", "symmetry", "own settings")

SHEET_SIDE_PX = 4096  # tiles shrink to keep the sheet this wide...
TILE_SIDE_PX = (112, 300)  # ...between these limits: below the first, no name fits
FEWEST_COLUMNS = 4  # so that a few models lie in one row
OBJECT_SHARE = 0.88  # of its tile's side
LINE_PX = 15  # height of a line of the caption
VEIL = 0.7  # share of PAPER laid over what is not the object
PAPER: Colour = (190, 196, 208)  # black, white and mid-grey parts all show on it
CAPTION: Colour = (240, 240, 240)
OUTLINE, HOLE, POINT = PALETTE[:3]

_CUES = {OUTLINE_CUE: "outline", APPEARANCE_CUE: "appearance"}


def table_rows(models: Sequence[Model], catalogue: Catalogue) -> list[tuple[str, ...]]:
    """A row of text under HEADINGS for each view."""
    rows: list[tuple[str, ...]] = []
    for (name, model, view), entry in zip(_views(models), catalogue, strict=True):
        pieces = sum(signed_area(ring) > 0 for ring in view.shape.rings)
        kind = "whole picture" if view.full_frame else "one piece" if pieces == 1 else f"{pieces} pieces"
        width, height = np.ptp(np.concatenate(view.shape.rings), axis=0)
        holes = len(view.shape.rings) - pieces
        rows.append(
            (name, kind, f"{width:.0f} x {height:.0f}", str(holes), _cues(entry), _symmetry(entry), _own(model))
        )
    return rows


def draw_sheet(models: Sequence[Model], catalogue: Catalogue) -> Pixels:
    """An RGB picture with a tile for each view: the object, its outline in yellow and its holes in blue."""
    count = len(catalogue)
    columns = min(count, max(FEWEST_COLUMNS, math.ceil(math.sqrt(count))))
    side = int(np.clip(SHEET_SIDE_PX // columns, *TILE_SIDE_PX))
    height = side + 2 * LINE_PX + LINE_PX // 2
    sheet = np.full((math.ceil(count / columns) * height, columns * side, 3), INK, np.uint8)
    for index, ((name, _, view), entry) in enumerate(zip(_views(models), catalogue, strict=True)):
        row, column = divmod(index, columns)
        tile = sheet[row * height : (row + 1) * height, column * side : (column + 1) * side - 1]
        tile[:side] = _picture(view, side)[:, :-1]
        traits = _cues(entry) + ("" if entry.symmetry == 1 else f", {_symmetry(entry)}")
        for line, (text, colour) in enumerate(((name, CAPTION), (traits, PAPER)), 1):
            cv2.putText(tile, text, (3, side + line * LINE_PX), FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)
    return sheet


def _views(models: Sequence[Model]) -> Iterator[tuple[str, Model, View]]:
    """Each view with its label, in the catalogue's order."""
    for model in models:
        for number, view in enumerate(model.views):
            kind = "counter-example" if view.counter_example else "view"
            yield model.name if len(model.views) == 1 else f"{model.name} ({kind} {number})", model, view


def _picture(view: View, side: int) -> Pixels:
    points = np.concatenate(view.shape.rings)
    low, high = points.min(axis=0), points.max(axis=0)
    zoom = OBJECT_SHARE * side / float((high - low).max())
    shift = side / 2 - zoom * (low + high) / 2 - 0.5  # OpenCV counts from a pixel's centre
    colours = np.ascontiguousarray(np.broadcast_to(view.pixels, (*view.mask.shape, 3)))
    veiled = cv2.transform(colours, np.c_[(1 - VEIL) * np.eye(3), VEIL * np.array(PAPER)])
    cv2.copyTo(colours, view.mask.view(np.uint8), veiled)
    stretch = max(zoom / view.zoom, 1)
    placement = np.c_[stretch * np.eye(2), shift + stretch / 2]
    tile = cv2.warpAffine(resized(veiled, min(zoom / view.zoom, 1)), placement, (side, side), borderValue=PAPER)
    for ring in view.shape.rings:
        line = [np.rint((zoom * ring + shift) * 2**SUBPIXEL_BITS).astype(np.int32)]
        for colour, width_px in ((INK, 3), (OUTLINE if signed_area(ring) > 0 else HOLE, 2)):
            cv2.polylines(tile, line, True, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)
    for name, x, y in view.points:
        place = np.rint(zoom * np.array([x, y]) + shift).clip(-side, 2 * side).astype(int).tolist()
        for colour, width_px in ((INK, 3), (POINT, 1)):
            cv2.drawMarker(tile, place, colour, cv2.MARKER_CROSS, LINE_PX, width_px)
            cv2.putText(tile, name, (place[0] + 5, place[1] - 5), FONT, FONT_SCALE, colour, width_px, cv2.LINE_AA)
    return np.asarray(tile, np.uint8)


def _cues(entry: CatalogueEntry) -> str:
    return " + ".join(name for cue, name in _CUES.items() if entry.cues & cue) or "none"


def _symmetry(entry: CatalogueEntry) -> str:
    return {0: "round", 1: "none"}.get(entry.symmetry, f"{entry.symmetry}-fold")


def _own(model: Model) -> str:
    ranges = {"scale": model.scale, "angle": model.angle}
    said = [f"{key} {span[0]:g}:{span[1]:g}" for key, span in ranges.items() if span]
    others = {"min_score": model.min_score, "mirror": model.mirror, "cues": model.cues}
    said += [f"{key} {str(value).lower()}" for key, value in others.items() if value is not None]
    return ", ".join(said + ([] if model.symmetry is None else ["symmetry"]))
