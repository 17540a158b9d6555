"""What each cell of an aligned template says for and against its object, by its print and its colour."""

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import inline_kernel, kernel
from distrec.geometry.warps import frame_at
from distrec.matching.texture.dense import CHANCE_CORRELATION, CORRELATION, SEEN_CONTRAST, Comparison, beyond_chance
from distrec.matching.texture.templates import CELL_PX, CONTRAST, INSIDE, RED, SHARE, WORTH, Cells, U, V

DARK = 40.0  # grey levels added to the brightness that chroma is divided by, as dark colours are mostly noise
COLOUR_TOLERANCE = 0.14  # chroma error that halves a cell's support
SATURATIONS = (0.5, 2.0)  # a scene may show colours this much weaker or stronger
PLAIN_CHROMA = 1e-3  # variance of chroma below which a print cannot tell the scene's saturation
MAX_CAST = 0.5  # chroma that the light may add to a whole object
USUAL_TINT = 0.3  # a change of chroma this large leaves half of a cell's support in need of coloured light
CONTRAST_RATIO = 2.5  # a cell this much stronger or fainter than the rest of the object suggests counts half

# Columns of a table of evidence, which has a row for each cell; a cell outside the scene counts in none. AREA is the
# share of the cell that is object, and OFF_COLOUR the part of that in another colour. PRINTED is what a perfect match
# would give, SUPPORT the part of that which agrees in print and colour, and AGAINST the part whose print clearly
# disagrees. TINTED is the part of SUPPORT that needs a coloured light, and EDGES counts the cell's contour points
# that lie on an edge. The cell's mean colour in the model (EXPECTED) and in the scene (SEEN) takes three columns each:
# brightness from 0 to 1, red against green, and yellow against blue.
AREA, OFF_COLOUR, PRINTED, SUPPORT, AGAINST, TINTED, EDGES, EXPECTED = range(8)
SEEN = EXPECTED + 3
EVIDENCE_SIZE = SEEN + 3


def weigh_cells(pixels: Pixels, cells: Cells, warps: Floats, comparison: Comparison) -> Floats:
    """Return the table of evidence for a comparison's pairs, with no EDGES yet."""
    size_px, firsts, starts, pairs, _ = comparison
    evidence = np.zeros((len(pairs), EVIDENCE_SIZE))
    _colours(pixels, cells.planes, cells.facts, warps, size_px, firsts, starts, evidence)
    _weigh(cells.facts, firsts, starts, pairs, evidence)
    return evidence


def quality_of(evidence: Floats) -> Floats:
    """How well each cell of a table of evidence agrees, 0 to 1."""
    return evidence[:, SUPPORT] / (evidence[:, PRINTED] + 1e-9)


@kernel
def _colours(
    pixels: Pixels,
    planes: Array,
    facts: Floats,
    warps: Floats,
    size_px: Floats,
    firsts: Ints,
    starts: Ints,
    evidence: Floats,
) -> None:
    """Each cell's colour in the model and in the scene, there from every other pixel of every other row."""
    height, width, channels = pixels.shape
    middle = (CELL_PX - 1) / 2
    for n in range(len(warps)):
        for row in range(starts[n], starts[n + 1]):
            cell = firsts[n] + row - starts[n]
            u, v = np.float64(facts[cell, U]), np.float64(facts[cell, V])
            x, y, right_x, right_y, down_x, down_y = frame_at(warps[n], u, v, 1 / size_px[n], 0.0, 1.0)
            red = green = blue = count = 0
            for down in range(0, CELL_PX, 2):
                for across in range(down // 2 % 2, CELL_PX, 2):
                    at_x = x + (across - middle) * right_x + (down - middle) * down_x
                    at_y = y + (across - middle) * right_y + (down - middle) * down_y
                    if planes[cell, INSIDE, down * CELL_PX + across] and 0 <= at_x < width and 0 <= at_y < height:
                        pixel = pixels[int(at_y), int(at_x)]
                        red, green, blue = red + pixel[0], green + pixel[channels // 2], blue + pixel[channels - 1]
                        count += 1
            own, count = facts[cell, RED:], max(count, 1)
            _put_colour(own[0] * 1.0, own[1] * 1.0, own[2] * 1.0, evidence[row, EXPECTED:])
            _put_colour(red / count, green / count, blue / count, evidence[row, SEEN:])


@inline_kernel
def _put_colour(red: float, green: float, blue: float, out: Floats) -> None:
    brightness = max(red, max(green, blue)) + DARK
    out[0] = (red + 2 * green + blue) / (4 * 255)
    out[1], out[2] = (red - green) / brightness, ((red + green) / 2 - blue) / brightness


@inline_kernel
def _chromas(row: Floats) -> tuple[complex, complex]:
    """The part of a cell's expected and seen colour that shade does not change."""
    return complex(row[EXPECTED + 1], row[EXPECTED + 2]), complex(row[SEEN + 1], row[SEEN + 2])


@kernel
def _weigh(facts: Floats, firsts: Ints, starts: Ints, pairs: Floats, evidence: Floats) -> None:
    """Fit each object's light to the cells whose print agrees, and judge all its cells under that light."""
    for n in range(len(firsts)):
        total, gain, model, scene, model_squares, products, any_colour = 1e-9, 0.0, 0j, 0j, 0.0, 0.0, False
        for row in range(starts[n], starts[n + 1]):
            cell, (expected, seen) = facts[firsts[n] + row - starts[n]], _chromas(evidence[row])
            trust = cell[WORTH] * beyond_chance(pairs[row, CORRELATION])
            total, model, scene = total + trust, model + trust * expected, scene + trust * seen
            gain += trust * _contrast_gain(cell, pairs[row])
            model_squares += trust * _dot(expected, expected)
            products += trust * _dot(expected, seen)
            any_colour |= _dot(expected, expected) * _dot(seen, seen) > 0  # a grey picture says nothing of colour
        gain, model, scene = gain / total, model * (1 / total), scene * (1 / total)
        saturation = products / total - _dot(model, scene) + PLAIN_CHROMA
        saturation /= model_squares / total - _dot(model, model) + PLAIN_CHROMA
        saturation = min(max(saturation, SATURATIONS[0]), SATURATIONS[1])
        cast = scene - saturation * model
        cast *= MAX_CAST / max(np.sqrt(_dot(cast, cast)), MAX_CAST)
        for row in range(starts[n], starts[n + 1]):
            cell, correlation, out = facts[firsts[n] + row - starts[n]], pairs[row, CORRELATION], evidence[row]
            if pairs[row, SEEN_CONTRAST] < 0:
                continue
            expected, seen = _chromas(out)
            off = seen - saturation * expected - cast
            error = _dot(off, off) / max(saturation, 1.0) if any_colour else 0.0
            off_colour = error / (error + COLOUR_TOLERANCE**2)
            off_contrast = ((_contrast_gain(cell, pairs[row]) - gain) / np.log(CONTRAST_RATIO)) ** 2
            out[AREA], out[OFF_COLOUR], out[PRINTED] = cell[SHARE], cell[SHARE] * off_colour, cell[WORTH]
            out[SUPPORT] = cell[WORTH] * beyond_chance(correlation) * (1 - off_colour) / (1 + off_contrast**2)
            tint = _dot(seen - expected, seen - expected)
            out[TINTED] = out[SUPPORT] * tint / (tint + USUAL_TINT**2)
            out[AGAINST] = cell[WORTH] * max(1 - correlation / CHANCE_CORRELATION, 0.0)


@inline_kernel
def _contrast_gain(cell: Floats, pair: Floats) -> float:
    return np.log((abs(pair[SEEN_CONTRAST]) + 1) / (cell[CONTRAST] + 1))


@inline_kernel
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
