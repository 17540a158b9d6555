"""The scene, the model in the same pose, and which of its parts were found, contradicted and hidden."""

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.poses import apply, similarity
from distrec.explain.candidates import Searched, to_scene
from distrec.geometry.raster import coverage
from distrec.labels.shapes import bounds_around
from distrec.library.references import MASK
from distrec.likelihood.candidates import DIFFERS, VISIBLE
from distrec.report.model_sheet import CAPTION, PAPER
from distrec.results.drawing import FONT, INK, PALETTE, SUBPIXEL_BITS, Colour
from distrec.teach.crops import warped

SIDE_PX = 360  # of a panel
CAPTION_PX = 28
MARGIN = 1.3  # a panel's side over the object's
PLACE_FRACTION = 0.3  # of the scene, that is shown round a place without a candidate
TINT = 0.45
PARTS: dict[str, Colour] = {"found": (40, 210, 110), "contradicted": (255, 60, 50), "hidden": (110, 140, 255)}
FOUND, CONTRADICTED, HIDDEN = range(3)


def parts_of(cells: Floats) -> Ints:
    """FOUND, CONTRADICTED or HIDDEN for each of (..., 3) cells."""
    return np.where(cells[..., DIFFERS] > 0.5, CONTRADICTED, np.where(cells[..., VISIBLE] > 0.5, FOUND, HIDDEN))


def draw_candidate(searched: Searched, candidate: int) -> Pixels:
    """Three RGB panels side by side."""
    bounds = bounds_around(searched.shapes[candidate].hull)
    to_panel = _to_panel((bounds[:2] + bounds[2:]) / 2, MARGIN * (bounds[2:] - bounds[:2]).max())
    scene, rings = _scene(searched.pixels, to_panel), searched.shapes[candidate].placed(to_panel).rings
    inside = coverage(rings, SIDE_PX, SIDE_PX)[..., None]

    reference = searched.reference(candidate)
    picture = reference.picture()
    from_planes = to_panel @ searched.poses[candidate] @ np.linalg.inv(picture.to_pixels @ reference.from_picture)
    model = inside * _placed(picture.planes[..., :MASK], from_planes) + (1 - inside) * PAPER

    from_cells = to_panel @ to_scene(searched.matcher) @ searched.explanation.candidates.from_cells[candidate]
    tints = np.array(list(PARTS.values()))[parts_of(_placed(searched.cells(candidate), from_cells))]
    grey = scene.mean(axis=2, keepdims=True)
    parts = grey + TINT * inside * (tints - grey)

    lines = [np.rint((ring - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32) for ring in rings]
    for colour, width_px in ((INK, 2), (PALETTE[0], 1)):
        cv2.polylines(scene, lines, True, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)
    panels = (scene, {"scene": CAPTION}), (model, {"model": CAPTION}), (parts, PARTS)
    return np.hstack([_captioned(*panel) for panel in panels])


def draw_place(pixels: Pixels, x: float, y: float) -> Pixels:
    """One RGB panel with a cross on the place."""
    scene = _scene(pixels, _to_panel(np.array([x, y]), PLACE_FRACTION * max(pixels.shape[:2])))
    for colour, width_px in ((INK, 4), (PALETTE[0], 2)):
        cv2.drawMarker(scene, (SIDE_PX // 2, SIDE_PX // 2), colour, cv2.MARKER_CROSS, 20, width_px)
    return _captioned(scene, {"nothing was proposed here": CAPTION})


def _to_panel(middle: Floats, side: float) -> Floats:
    return similarity(0, SIDE_PX / side, SIDE_PX / 2, SIDE_PX / 2) @ similarity(0, 1, *-middle)


def _scene(pixels: Pixels, to_panel: Floats) -> Pixels:
    height, width = pixels.shape[:2]
    in_frame = coverage(
        [apply(to_panel, np.array([[0, 0], [width, 0], [width, height], [0, height]]))], SIDE_PX, SIDE_PX
    )
    return np.where(in_frame[..., None] > 0.5, warped(pixels, to_panel, SIDE_PX, SIDE_PX), INK).astype(np.uint8)


def _placed(planes: Array, to_panel: Floats) -> Array:
    warp = similarity(0, 1, -0.5, -0.5) @ to_panel @ similarity(0, 1, 0.5, 0.5)  # OpenCV counts from a pixel's centre
    return cv2.warpPerspective(np.ascontiguousarray(planes), warp, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE)


def _captioned(picture: Array, words: dict[str, Colour]) -> Pixels:
    panel, left = np.full((SIDE_PX + CAPTION_PX, SIDE_PX + 2, 3), INK, np.uint8), 8
    panel[:SIDE_PX, 1:-1] = picture
    for word, colour in words.items():
        cv2.putText(panel, word, (left, SIDE_PX + 19), FONT, 0.5, colour, 1, cv2.LINE_AA)
        left += cv2.getTextSize(word, FONT, 0.5, 1)[0][0] + 18
    return panel
