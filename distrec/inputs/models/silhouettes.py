"""Deciding what kind of picture a model is, and where the object is in it."""

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, Pixels
from distrec.inputs.models import photographs
from distrec.inputs.models.background import Tone, distance, fit_background, stronger_part
from distrec.inputs.models.locator import object_probability
from distrec.inputs.models.pieces import Pieces, border_of, grown, is_cropped_to, is_one_blob, pieces_of, tidied

FLAT_TOLERANCE = 0.04  # share of the gap between two tones within which a pixel is one of them
TONE_SAMPLES = 500  # pixels from which a flat tone is read
STRAY_SHARE = 0.002  # share of a two-tone picture that may be neither, away from its edges
BLANK_LEVELS = 8.0  # a picture is blank if, with its noise blurred away, nothing is this far from the background
BLANK_SIGMA_PX = 2.0
ROUGHEST_BACKGROUND = 45.0  # grey levels of tolerance; a border that varies more is print
MIN_PLAIN_BORDER = 0.2  # share of the border that shows background even when the crop is tight
PRINT_STEP = 15  # grey levels between neighbours that mark print, and not noise or shading
PRINT_SHARE = 0.03  # share of a surface that must have such steps
LETTER_SIZE = 0.015  # share of the picture's side from which a mark is a letter, and not a speck
LETTERS = 6  # so many marks are a line of text
LETTER_SHARE = 0.25  # share of the main piece's area that marks must have to outweigh a plain object
CAPTION_SHARE = 0.003  # ...and to make a printed one the illustration on a cover
RIM_SHARE = 0.1  # of the picture's shorter side: its rim
RIM_MARKS = 40  # sharp marks in the rim of a cover; objects on a dusty background show under ten...
BUSY_SHARE = 0.1  # ...and have sharp edges on less than this share of the picture
LINE_DEPTH, LINE_DEPTH_PX = 0.015, 2.5  # of the picture's size, and at least: how deep in a line its usual pixel lies
OWN_INK = 0.3  # the locator's mean probability over such a piece
SPECK_PX = 8  # area of a mark that is not counted
FRAME_CONTACT = 0.12  # a printed object that holds this share of the border runs off the picture: it is a cover
PANEL_FILL = 0.985  # share of its upright bounding box that a rectangle fills
PANEL_SHARE = 0.5  # a printed rectangle over this share of the picture is a cover's panel within its margin
FILLING_SHARE = 0.8  # as is anything printed that covers more than a disc could


class Blank(ValueError):
    """A picture that shows no object."""


def alpha_coverage(alpha: Pixels) -> Floats:
    """The coverage map of a cut-out. One that is translucent all over counts as opaque."""
    solid = alpha[alpha > alpha.max() // 2]
    if not solid.size:
        raise Blank("it is transparent all over")
    return tidied(np.minimum(alpha / np.float32(np.percentile(solid, 90)), 1))


def opaque_coverage(pixels: Pixels, tone: Tone | None) -> Floats | None:
    """The coverage map of the object on a plain background; None if the picture is the object as a whole.

    A stated `tone` of the background also states that there is one.
    """
    image = pixels.astype(np.float32)
    cover = two_tone_coverage(image, tone)
    if cover is not None:
        if is_one_blob(cover > 0.5):
            return cover
        return (
            None
            if tone is None and _is_lettered(pieces_of(cover > 0.5), LETTER_SHARE)
            else tidied(cover, _own_ink(pixels, cover))
        )
    background = fit_background(image, tone)
    if np.abs(cv2.GaussianBlur(image - background.colours, (0, 0), BLANK_SIGMA_PX)).max() < BLANK_LEVELS:
        raise Blank("nothing stands out from the background")
    plain_border = np.mean(distance(border_of(image) - border_of(background.colours)) <= background.tolerance)
    if tone is None and (background.tolerance > ROUGHEST_BACKGROUND or plain_border < MIN_PLAIN_BORDER):
        return None
    evidence = photographs.evidence_of(image, background)
    if tone is None and _print_reaches_frame(evidence):
        return None
    things = photographs.things_in(evidence)
    if not things.areas.any():
        raise Blank("nothing stands out from the background")
    cover = tidied(photographs.cut_out(image, evidence, things))
    return None if tone is None and _is_cover(pixels, things, cover > 0.5) else cover


def _own_ink(pixels: Pixels, cover: Floats) -> Bools | None:
    """The pieces of a drawing that are the object's though they touch the frame, as the lines of a symbol do."""
    pieces = pieces_of(cover > 0.5)
    if not pieces.on_frame[pieces.areas > 0].any():
        return None
    depths = cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, 3)[cover > 0.5]
    if not pieces.on_frame[pieces.main] and np.median(depths) > max(LINE_DEPTH * max(cover.shape), LINE_DEPTH_PX):
        return None  # a solid part with room around it
    mean = np.bincount(pieces.labels.ravel(), object_probability(pixels).ravel()) / np.maximum(pieces.areas, 1)
    return pieces.mask_of(mean > OWN_INK)


def is_printed(pixels: Pixels, mask: Bools | None = None) -> bool:
    """Whether a picture, or a surface in it, carries print or texture away from its own edge."""
    inner = grown(np.pad(np.ones(pixels.shape[:2], bool) if mask is None else mask, 1), -4)[1:-1, 1:-1]
    steps = _print_steps(pixels)
    return np.count_nonzero(steps & inner[..., None]) > PRINT_SHARE * np.count_nonzero(inner) * steps.shape[2]


def _print_steps(pixels: Pixels) -> Bools:
    """Where each channel changes as it does in print."""
    steps = cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.atleast_3d(steps) > PRINT_STEP


def is_rectangle(mask: Bools) -> bool:
    """Whether a mask is an upright rectangle."""
    _, _, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return bool(np.count_nonzero(mask) >= PANEL_FILL * width * height)


def two_tone_coverage(image: Floats, tone: Tone | None) -> Floats | None:
    """The coverage map of a mask or flat drawing, which is exact and quick; None for any other picture."""
    spread = distance(image - image[0, 0])
    if not spread.any():
        raise Blank("it is one colour all over")
    far = stronger_part(spread * (255 / spread.max()))
    # The tones are those of the pixels that are deepest in each part, so that thin lines keep their full colour.
    cores = [grown(part, -1) for part in (~far, far)]
    near_tone, far_tone = (
        _usual_colour(image, core if core.any() else part) for core, part in zip(cores, (~far, far), strict=True)
    )
    gap = far_tone - near_tone
    cover = np.einsum("...c,c->...", image - near_tone, gap / max(float(gap @ gap), 1e-6)).clip(0, 1)
    far = cover > 0.5
    off_tone = distance(image - near_tone - far[..., None] * gap) > FLAT_TOLERANCE * distance(gap)
    if np.count_nonzero(off_tone & (grown(far, -2) | ~grown(far, 2))) > STRAY_SHARE * far.size or not far.any():
        return None
    far_is_light = gap.sum() > 0
    if tone:
        far_is_object = far_is_light == (tone == "dark")
    elif border_of(far).mean() > 0.5:
        far_is_object = is_cropped_to(far, is_white=far_is_light)
    else:
        far_is_object = not is_cropped_to(~far, is_white=not far_is_light)
    return cover if far_is_object else 1 - cover


def _usual_colour(image: Floats, part: Bools) -> Floats:
    """The median of each channel, over a sample of the part."""
    places = np.flatnonzero(part)
    colours = image.reshape(part.size, -1)[places[:: 1 + len(places) // TONE_SAMPLES]]
    return np.sort(colours, axis=0)[len(colours) // 2]


def _print_reaches_frame(evidence: photographs.Evidence) -> bool:
    """Whether the picture's rim is strewn with sharp marks. This spares most covers the cost of being cut out."""
    marks = pieces_of(evidence.sharp)
    reach = RIM_SHARE * min(marks.labels.shape)
    starts, ends = marks.boxes[:, :2], marks.boxes[:, :2] + marks.boxes[:, 2:]
    in_rim = ((starts < reach) | (ends > np.array(marks.labels.shape[::-1]) - reach)).any(axis=1)
    marks_in_rim = np.count_nonzero(in_rim & (marks.areas > SPECK_PX))
    runs_off = border_of(evidence.shaded).mean() < 1 - FRAME_CONTACT
    return bool((marks_in_rim >= RIM_MARKS or runs_off) and evidence.sharp.mean() > BUSY_SHARE)


def _is_lettered(marks: Pieces, least_share: float) -> bool:
    """Whether there is text beside the main piece."""
    letters = (marks.boxes[:, 2:].max(axis=1) >= max(5, LETTER_SIZE * max(marks.labels.shape))) & ~marks.on_frame
    letters[marks.main] = False
    return bool(letters.sum() >= LETTERS and marks.areas[letters].sum() >= least_share * marks.areas[marks.main])


def _is_cover(pixels: Pixels, things: Pieces, main: Bools) -> bool:
    """Whether what lies on the background is really print on a cover of that colour."""
    runs_off = border_of(main).mean() > FRAME_CONTACT
    if not is_printed(pixels, main):
        return _is_lettered(things, LETTER_SHARE) or (runs_off and is_printed(pixels, ~main))
    is_panel = main.mean() > (PANEL_SHARE if is_rectangle(main) else FILLING_SHARE)
    return runs_off or is_panel or _is_lettered(things, CAPTION_SHARE)
