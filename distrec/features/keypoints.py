"""Interest points: blobs, spread evenly over a picture, and the directions of the gradients around them."""

import math

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.kernels import kernel

BLOCK_PX = 16  # points compete only within a block, so that faint print beside strong print keeps its share
EDGE_PENALTY = 0.06  # times the squared trace, as in Harris' measure: a strong edge must not outshine a faint blob
FAINTEST_BLOB = 0.01  # Hessian determinant in (grey levels / px^2)^2; below it lies the noise of 8-bit pictures
WINDOW_PX = 16  # side of the square whose gradients give a point its direction
HARMONICS = 4  # of the density of gradient directions; resolves peaks about 70 degrees apart
DIRECTIONS = 32  # at which the density is evaluated before its peaks are interpolated
RIVAL_PEAK = 0.7  # a further direction must reach this share of the strongest

_angles = np.outer(np.arange(1, HARMONICS + 1), np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS)
_taper = np.cos(np.arange(1, HARMONICS + 1) * np.pi / (2 * HARMONICS + 4))[:, None, None]  # damps ringing
_WAVES = (_taper * np.stack([np.cos(_angles), np.sin(_angles)], axis=1)).reshape(-1, DIRECTIONS).astype(np.float32)


def find_points(smooth: Floats, margin: int, per_block: int, directions: int) -> Floats:
    """Return (N, 3) float32 column, row and direction in radians (clockwise as seen) of the strongest blobs.

    `smooth` is a blurred float32 picture, whose `margin` (at least 10 px) holds no points. A blob with several
    strong directions is listed up to `directions` times.
    """
    blocks = math.prod(-(-(side - 2 * margin) // BLOCK_PX) for side in smooth.shape)
    blobs = np.zeros((blocks, per_block, 3), np.float32)
    _strongest_blobs(smooth, margin, np.empty((BLOCK_PX + 2, smooth.shape[1]), np.float32), blobs)
    blobs = blobs[blobs[..., 2] > 0]
    moments = np.empty((len(blobs), 2 * HARMONICS), np.float32)
    _gradient_moments(smooth, blobs, np.empty((4, WINDOW_PX**2), np.float32), moments)
    points = np.empty((len(blobs) * directions, 3), np.float32)
    return points[: _peak_directions(blobs, moments @ _WAVES, directions, points)]


@kernel
def _strongest_blobs(smooth: Floats, margin: int, response: Floats, blobs: Floats) -> None:
    """Fill (blocks, K, 3) `blobs` with column, row and strength of each block's K greatest maxima of det(Hessian)."""
    height, width = smooth.shape
    last = blobs.shape[1] - 1
    block = 0
    for top in range(margin, height - margin, BLOCK_PX):
        rows = min(BLOCK_PX, height - margin - top)
        for row in range(rows + 2):
            above, here, below, out = smooth[top + row - 2], smooth[top + row - 1], smooth[top + row], response[row]
            for x in range(width - 2):
                twice = here[x + 1] + here[x + 1]
                mixed = np.float32(0.25) * (below[x + 2] - below[x] - above[x + 2] + above[x])
                xx, yy = here[x] + here[x + 2] - twice, above[x + 1] + below[x + 1] - twice
                out[x + 1] = xx * yy - mixed * mixed - np.float32(EDGE_PENALTY) * (xx + yy) * (xx + yy)
        for left in range(margin, width - margin, BLOCK_PX):
            floor = np.float32(FAINTEST_BLOB)
            for row in range(1, rows + 1):
                for column in range(left, min(left + BLOCK_PX, width - margin)):
                    at_x, at_y = np.uint64(column), np.uint64(row)  # unsigned indices need no test for wrapping
                    peak = response[at_y, at_x]
                    if peak <= floor:
                        continue
                    west, east = response[at_y, column - 1], response[at_y, column + 1]
                    north, south = response[row - 1, at_x], response[row + 1, at_x]
                    before = max(max(west, north), max(response[row - 1, column - 1], response[row - 1, column + 1]))
                    after = max(max(east, south), max(response[row + 1, column - 1], response[row + 1, column + 1]))
                    if (peak <= before) | (peak < after):
                        continue
                    rank = last
                    while rank > 0 and blobs[block, rank - 1, 2] < peak:
                        for field in range(3):
                            blobs[block, rank, field] = blobs[block, rank - 1, field]
                        rank -= 1
                    blobs[block, rank, 0] = column + 0.5 * (east - west) / ((peak - east) + (peak - west))
                    blobs[block, rank, 1] = top + row - 1 + 0.5 * (south - north) / ((peak - south) + (peak - north))
                    blobs[block, rank, 2] = peak
                    floor = max(floor, blobs[block, last, 2])
            block += 1


@kernel
def _gradient_moments(smooth: Floats, blobs: Floats, scratch: Floats, moments: Floats) -> None:
    """Sum weight * |gradient| * (cos, sin)(k * direction) around each blob, for k = 1 .. 4.

    These are the Fourier coefficients of a histogram of directions, but need neither arctangents nor bins.
    """
    along_x, along_y, offset_x, offset_y = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(WINDOW_PX**2):
        offset_x[i], offset_y[i] = i % WINDOW_PX, i // WINDOW_PX
    for blob in range(len(blobs)):
        left, top = int(blobs[blob, 0]) - WINDOW_PX // 2 + 1, int(blobs[blob, 1]) - WINDOW_PX // 2 + 1
        for row in range(WINDOW_PX):
            above, here, below = (
                smooth[top + row - 1, left:],
                smooth[top + row, left - 1 :],
                smooth[top + row + 1, left:],
            )
            for x in range(WINDOW_PX):
                along_x[row * WINDOW_PX + x] = here[x + 2] - here[x]
            for x in range(WINDOW_PX):
                along_y[row * WINDOW_PX + x] = below[x] - above[x]
        centre_x, centre_y = np.float32(blobs[blob, 0] - left), np.float32(blobs[blob, 1] - top)
        c1 = s1 = c2 = s2 = c3 = s3 = c4 = s4 = np.float32(0)
        for i in range(WINDOW_PX**2):
            dx, dy = offset_x[i] - centre_x, offset_y[i] - centre_y
            fade = max(np.float32(1) - (dx * dx + dy * dy) * np.float32(4 / WINDOW_PX**2), np.float32(0))
            gx, gy = along_x[i], along_y[i]
            inverse = np.float32(1) / np.sqrt(gx * gx + gy * gy + np.float32(1e-6))
            cos, sin = gx * inverse, gy * inverse
            a, b = gx * fade * fade, gy * fade * fade
            c1, s1 = c1 + a, s1 + b
            a, b = a * cos - b * sin, a * sin + b * cos
            c2, s2 = c2 + a, s2 + b
            a, b = a * cos - b * sin, a * sin + b * cos
            c3, s3 = c3 + a, s3 + b
            c4, s4 = c4 + a * cos - b * sin, s4 + a * sin + b * cos
        for k, moment in enumerate((c1, s1, c2, s2, c3, s3, c4, s4)):
            moments[blob, k] = moment


@kernel
def _peak_directions(blobs: Floats, density: Floats, most: int, points: Floats) -> int:
    """List each blob once for each of its `most` highest peaks of `density`, which is used up. Returns the count."""
    count = 0
    for blob in range(len(blobs)):
        floor = 0.0
        for _ in range(most):
            best = 0
            for k in range(DIRECTIONS):
                best = k if density[blob, k] > density[blob, best] else best
            peak = density[blob, best]
            if peak <= floor:
                break
            before, after = density[blob, (best - 1) % DIRECTIONS], density[blob, (best + 1) % DIRECTIONS]
            shift = 0.5 * (after - before) / (2 * peak - before - after + 1e-9)
            points[count, 0], points[count, 1] = blobs[blob, 0], blobs[blob, 1]
            points[count, 2] = (best + shift) * (2 * math.pi / DIRECTIONS)
            count += 1
            floor = max(floor, RIVAL_PEAK * peak)
            for k in range(-DIRECTIONS // 8, DIRECTIONS // 8 + 1):
                density[blob, (best + k) % DIRECTIONS] = 0
    return count
