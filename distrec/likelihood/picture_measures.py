"""Hand-made measures of how a crop agrees with its patch in brightness, colour and gradient.

Those named `shown` count each place by how surely the object shows there, so that hidden parts say nothing.
"""

import math

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Record
from distrec.core.kernels import inline_kernel, kernel
from distrec.library.patches import CELL_PX, SIDE_STEP_PX, Patch
from distrec.library.references import KNOWN, MASK

DARK = 30.0  # grey levels added to the brightness that colours are divided by, as dark ones are mostly noise
FLAT_GRADIENT = 3.0  # grey levels across two pixels, below which a patch is mostly noise
CORE_PX = 2  # inside the contour
BLOCK_PX = SIDE_STEP_PX
STRUCTURED = 0.3  # of the mean squared gradient, from which a block's agreement counts half
UNDECIDED = 0.4  # a block's cosine that speaks neither for nor against

GREY, RED_GREEN, YELLOW_BLUE, SLOPE_X, SLOPE_Y = range(5)  # the planes of a picture
INSIDE, SHOWN, CORE, OUTSIDE, IN_BOTH = range(5)  # of the weights; the last is all that both pictures hold
AREA, SHOWN_AREA, OWN, OTHER, PRODUCTS, RESIDUAL = range(6)  # a block's sums

PICTURE_MEASURES = np.dtype(
    [
        ("ncc_shown", float32),  # of brightness
        ("gradient_cosine_shown", float32),  # of the gradients, with their polarity
        ("orientation_cosine_shown", float32),  # the same without
        ("unexplained_shown", float32),  # fraction of the scene's gradient that lies where the model has none
        ("hue_gap_shown", float32),  # between the mean colours
        ("brightness_gap_shown", float32),  # log ratio, as is the next
        ("contrast_gap_shown", float32),
        ("colour_residual_shown", float32),  # root mean square, of hue once the means agree
        ("saturation_gap_shown", float32),
        ("hue_turn_shown", float32),  # the part of the gap that lies across the two hues
        ("balanced_hue_gap_shown", float32),  # the gap once each picture's brightest colours are white
        ("sharpness_gap_shown", float32),  # log ratio of the gradients, at equal contrast
        ("saturation", float32),  # of the model
        ("contrast", float32),  # log of the spread of the scene's brightness
        ("surroundings_gap", float32),  # log of the difference between the scene's colours inside and outside
        ("raw_residual_shown", float32),  # log of the mean difference in grey levels; low for an exact copy
        ("hue_gap", float32),  # over the whole object: another colour of one design passes for an occluder
        ("core_ncc_shown", float32),  # clear of the contour, which look-alikes share
        ("core_gradient_cosine_shown", float32),
        ("core_contrast_gap_shown", float32),
        ("core_contrast", float32),  # log of the spread of the model's brightness there
        ("gradient_cosine", float32),  # over the whole object and its contour
        ("blocks_agreeing", float32),  # fraction of the blocks with structure
        ("blocks_agreeing_count", float32),  # log of their number
        ("blocks_disagreeing_shown", float32),
        ("worst_block_gradient_shown", float32),  # log of its squared residual over the mean squared gradient
        ("worst_block_brightness_shown", float32),  # likewise
    ]
)


def picture_measures(patch: Patch, crops: Array, visible: Floats) -> Array:
    """(N,) PICTURE_MEASURES of crops with their (N, h, w) probabilities of showing."""
    measures = np.zeros(len(crops), PICTURE_MEASURES)
    _measure_pictures(patch.planes, crops, visible, measures)
    return measures


@kernel
def _measure_pictures(planes: Array, crops: Array, visible: Floats, out: Array) -> None:
    rows, columns = planes.shape[:2]
    pictures = np.zeros((2, 5, rows * columns), float32)  # of the model and of a crop
    weights = np.empty((5, rows * columns), float32)
    sums = np.empty((rows * columns // BLOCK_PX**2, 6), float32)
    for n in range(-1, len(crops)):
        _describe(planes if n < 0 else crops[n], pictures[int(n >= 0)])
        if n >= 0:
            _weigh(planes, crops[n], visible[n], weights)
            _compare_colours(pictures[0], pictures[1], weights[SHOWN], out[n])
            _compare_gradients(pictures[0], pictures[1], weights[SHOWN], out[n])
            _compare_cores(pictures[0], pictures[1], weights[CORE], out[n])
            _compare_hues(pictures[0], pictures[1], weights, out[n])
            _compare_blocks(pictures[0], pictures[1], weights, columns, sums, out[n])


@inline_kernel
def _weigh(planes: Array, crop: Array, visible: Floats, weights: Floats) -> None:
    columns = planes.shape[1]
    for row in range(planes.shape[0]):
        for column in range(columns):
            k, in_frame = row * columns + column, float32(crop[row, column, 3]) * float32(1 / 255**2)
            weights[INSIDE, k] = in_frame * float32(planes[row, column, MASK])
            weights[SHOWN, k] = weights[INSIDE, k] * visible[row // CELL_PX, column // CELL_PX]
            weights[OUTSIDE, k] = in_frame * float32(255) - weights[INSIDE, k]
            weights[IN_BOTH, k] = in_frame * float32(planes[row, column, KNOWN])
            weights[CORE, k] = 0
    inside, reach = weights[INSIDE], CORE_PX * columns
    for k in range(reach, len(inside) - reach):
        least = min(inside[k - reach], inside[k + reach], inside[k - CORE_PX], inside[k + CORE_PX])
        weights[CORE, k] = weights[SHOWN, k] * (least > float32(0.9))


@inline_kernel
def _compare_cores(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    own, other = _mean_colour(model, weights, False)[0], _mean_colour(seen, weights, False)[0]
    total = float32(1)
    own_squares = other_squares = products = own_slopes = other_slopes = slope_products = float32(0)
    for k in range(len(weights)):
        a, b = model[GREY, k] - own, seen[GREY, k] - other
        total += weights[k]
        own_squares += weights[k] * a * a
        other_squares += weights[k] * b * b
        products += weights[k] * a * b
        own_slopes += weights[k] * (model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k])
        other_slopes += weights[k] * (seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k])
        slope_products += weights[k] * (model[SLOPE_X, k] * seen[SLOPE_X, k] + model[SLOPE_Y, k] * seen[SLOPE_Y, k])
    noise = total * FLAT_GRADIENT**2  # added to every sum, so that two flat cores agree
    out.core_ncc_shown = (products + noise) / math.sqrt((own_squares + noise) * (other_squares + noise))
    out.core_gradient_cosine_shown = (slope_products + noise) / math.sqrt((own_slopes + noise) * (other_slopes + noise))
    out.core_contrast_gap_shown = 0.5 * math.log((other_squares + noise) / (own_squares + noise))
    out.core_contrast = 0.5 * math.log((own_squares + noise) / total)


@inline_kernel
def _describe(picture: Array, out: Floats) -> None:
    rows, columns = picture.shape[:2]
    for row in range(rows):
        for column in range(columns):
            red, green, blue = (
                float32(picture[row, column, 0]),
                float32(picture[row, column, 1]),
                float32(picture[row, column, 2]),
            )
            out[GREY, row * columns + column] = (red + green + blue) * float32(1 / 3)
            out[RED_GREEN, row * columns + column] = red - green
            out[YELLOW_BLUE, row * columns + column] = (red + green) * float32(0.5) - blue
    above, left, right, below = out[GREY], out[GREY, columns - 1 :], out[GREY, columns + 1 :], out[GREY, 2 * columns :]
    slope_x, slope_y = out[SLOPE_X, columns:], out[SLOPE_Y, columns:]
    for k in range(len(below)):
        slope_x[k] = right[k] - left[k]
        slope_y[k] = below[k] - above[k]


@inline_kernel
def _compare_colours(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    total = float32(1e-3)
    own = other = own_rg = own_yb = other_rg = other_yb = float32(0)
    for k in range(len(weights)):
        total += weights[k]
        own += weights[k] * model[GREY, k]
        other += weights[k] * seen[GREY, k]
        own_rg += weights[k] * model[RED_GREEN, k]
        own_yb += weights[k] * model[YELLOW_BLUE, k]
        other_rg += weights[k] * seen[RED_GREEN, k]
        other_yb += weights[k] * seen[YELLOW_BLUE, k]
    own, other = own / total, other / total
    own_gain, other_gain = float32(1) / (own + float32(DARK)), float32(1) / (other + float32(DARK))
    gap_rg, gap_yb = (
        (own_rg * own_gain - other_rg * other_gain) / total,
        (own_yb * own_gain - other_yb * other_gain) / total,
    )
    own_squares = other_squares = total
    products = residual = raw = float32(0)
    for k in range(len(weights)):
        raw += weights[k] * abs(model[GREY, k] - seen[GREY, k])
        a, b = model[GREY, k] - own, seen[GREY, k] - other
        own_squares += weights[k] * a * a
        other_squares += weights[k] * b * b
        products += weights[k] * a * b
        a = model[RED_GREEN, k] * own_gain - seen[RED_GREEN, k] * other_gain - gap_rg
        b = model[YELLOW_BLUE, k] * own_gain - seen[YELLOW_BLUE, k] * other_gain - gap_yb
        residual += weights[k] * (a * a + b * b)
    out.raw_residual_shown = math.log(raw / total + 1)
    out.contrast = 0.5 * math.log(other_squares / total)
    out.ncc_shown = products / math.sqrt(own_squares * other_squares)
    out.hue_gap_shown = math.hypot(gap_rg, gap_yb)
    out.brightness_gap_shown = math.log(own_gain / other_gain)
    out.contrast_gap_shown = 0.5 * math.log(other_squares / own_squares)
    out.colour_residual_shown = math.sqrt(residual / total)


@inline_kernel
def _compare_gradients(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    own_squares = other_squares = float32(1)
    products = aligned = float32(0)
    for k in range(len(weights)):
        own = model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k]
        other = seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k]
        product = model[SLOPE_X, k] * seen[SLOPE_X, k] + model[SLOPE_Y, k] * seen[SLOPE_Y, k]
        own_squares += weights[k] * own
        other_squares += weights[k] * other
        products += weights[k] * product
        aligned += weights[k] * (
            float32(2) * product * product / (np.sqrt(own * other) + float32(1)) - np.sqrt(own * other)
        )
    gain, unexplained = float32(3) * other_squares / own_squares, float32(0)
    for k in range(len(weights)):
        own = model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k]
        other = seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k]
        unexplained += weights[k] * max(other - gain * own - float32(FLAT_GRADIENT**2), float32(0))
    out.gradient_cosine_shown = products / math.sqrt(own_squares * other_squares)
    out.orientation_cosine_shown = aligned / math.sqrt(own_squares * other_squares)
    out.sharpness_gap_shown = 0.5 * math.log(other_squares / own_squares) - out.contrast_gap_shown
    out.unexplained_shown = unexplained / other_squares


@inline_kernel
def _compare_blocks(model: Floats, seen: Floats, weights: Floats, columns: int, sums: Floats, out: Record) -> None:
    """One changed digit hardly moves a mean over the object, and a crease spoils one, so blocks are also counted."""
    slope = float32(math.exp(-out.contrast_gap_shown))
    offset = total = float32(1e-3)
    for k in range(weights.shape[1]):
        offset += weights[SHOWN, k] * (model[GREY, k] - slope * seen[GREY, k])
        total += weights[SHOWN, k]
    offset /= total
    area = own = other = products = float32(1e-3)
    for block in range(len(sums)):
        first = (block // (columns // BLOCK_PX) * columns + block % (columns // BLOCK_PX)) * BLOCK_PX
        _sum_block(model, seen, weights, first, columns, slope, offset, sums[block])
        area += sums[block, AREA]
        own += sums[block, OWN]
        other += sums[block, OTHER]
        products += sums[block, PRODUCTS]
    own, other = own + area * float32(FLAT_GRADIENT**2), other + area * float32(FLAT_GRADIENT**2)
    out.gradient_cosine = products / math.sqrt(own * other)
    structured = shown = 0.5
    agreeing = disagreeing = worst_gradient = worst_brightness = 0.0
    for block in sums:
        a, b, both = block[OWN] / own, block[OTHER] / other, block[PRODUCTS] / math.sqrt(own * other)
        fill, visible = block[AREA] / BLOCK_PX**2, block[SHOWN_AREA] / (block[AREA] + 1e-3)
        floor, cosine = STRUCTURED * BLOCK_PX**2 / area, both / math.sqrt(a * b + 1e-12)
        structured += fill * a / (a + floor)
        agreeing += fill * a / (a + floor) * min(max(cosine / UNDECIDED - 1, 0), 1)
        weight = fill * visible * max(a, b) / (max(a, b) + floor)
        shown += weight
        disagreeing += weight * min(max(1 - cosine / UNDECIDED, 0), 1)
        worst_gradient = max(worst_gradient, visible * (a + b - 2 * both) * area / BLOCK_PX**2)
        worst_brightness = max(worst_brightness, visible * block[RESIDUAL] / BLOCK_PX**2)
    out.blocks_agreeing = agreeing / structured
    out.blocks_agreeing_count = math.log(1 + agreeing)
    out.blocks_disagreeing_shown = disagreeing / shown
    out.worst_block_gradient_shown = math.log(worst_gradient + 0.05)
    out.worst_block_brightness_shown = math.log(worst_brightness * area / own + 0.02)


@inline_kernel
def _sum_block(
    model: Floats, seen: Floats, weights: Floats, first: int, columns: int, slope: float32, offset: float32, out: Floats
) -> None:
    area = shown = own = other = products = residual = float32(0)
    for row in range(BLOCK_PX):
        for column in range(BLOCK_PX):
            k = np.uint64(first + row * columns + column)
            weight, miss = weights[INSIDE, k], model[GREY, k] - slope * seen[GREY, k] - offset
            area += weight
            shown += weights[SHOWN, k]
            own += weight * (model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k])
            other += weight * (seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k])
            products += weight * (model[SLOPE_X, k] * seen[SLOPE_X, k] + model[SLOPE_Y, k] * seen[SLOPE_Y, k])
            residual += weight * miss * miss
    out[AREA], out[SHOWN_AREA], out[RESIDUAL] = area, shown, residual
    out[OWN], out[OTHER], out[PRODUCTS] = own, other, products


@inline_kernel
def _mean_colour(picture: Floats, weights: Floats, brightest: bool) -> tuple[float32, float32, float32]:
    """Grey, red less green, and yellow less blue. With `brightest`, pixels also count by brightness to the 8th."""
    total, grey, red_green, yellow_blue = float32(1e-12), float32(0), float32(0), float32(0)
    for k in range(len(weights)):
        square = picture[GREY, k] * picture[GREY, k] * float32(1 / 128**2)
        weight = weights[k] * (square * square * square * square if brightest else float32(1))
        total += weight
        grey += weight * picture[GREY, k]
        red_green += weight * picture[RED_GREEN, k]
        yellow_blue += weight * picture[YELLOW_BLUE, k]
    return grey / total, red_green / total, yellow_blue / total


@inline_kernel
def _hue(colour: tuple[float32, float32, float32]) -> complex:
    """The two opponent colours over the brightness."""
    return complex(colour[1], colour[2]) * (1 / (float(colour[0]) + DARK))


@inline_kernel
def _balanced_hue(picture: Floats, weights: Floats) -> complex:
    """The opponent colours of the logarithms of what shows over the picture's white."""
    hue = 0j
    for sign, (grey, red_green, yellow_blue) in (
        (1.0, _mean_colour(picture, weights[SHOWN], False)),
        (-1.0, _mean_colour(picture, weights[IN_BOTH], True)),
    ):
        yellow = float(grey + yellow_blue / 3) + DARK
        red, green = math.log(yellow + red_green / 2), math.log(yellow - red_green / 2)
        hue += sign * complex(red - green, (red + green) / 2 - math.log(yellow - yellow_blue))
    return hue


@inline_kernel
def _compare_hues(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    inside, outside = _mean_colour(seen, weights[SHOWN], False), _mean_colour(seen, weights[OUTSIDE], False)
    own, other = _hue(_mean_colour(model, weights[SHOWN], False)), _hue(inside)
    out.saturation = abs(own)
    out.hue_gap = abs(
        _hue(_mean_colour(model, weights[INSIDE], False)) - _hue(_mean_colour(seen, weights[INSIDE], False))
    )
    out.saturation_gap_shown = abs(other) - abs(own)
    out.hue_turn_shown = math.sqrt(max(abs(own - other) ** 2 - (abs(own) - abs(other)) ** 2, 0.0))
    out.balanced_hue_gap_shown = abs(_balanced_hue(model, weights) - _balanced_hue(seen, weights))
    squares = (inside[0] - outside[0]) ** 2 + (inside[1] - outside[1]) ** 2 + (inside[2] - outside[2]) ** 2
    out.surroundings_gap = 0.5 * math.log(squares + 4)
