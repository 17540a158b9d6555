"""P(F|H) read backwards: votes that agree on a pose form a group, and each group proposes that pose."""

import math

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, offsets_of
from distrec.core.kernels import inline_kernel, kernel
from distrec.geometry.correspondences import MODEL_X, MODEL_Y, SCENE_X, SCENE_Y, refit
from distrec.geometry.warps import FLAT, WARP_SIZE
from distrec.matching.texture.votes import PIXEL, SIMILARITY_X, SIMILARITY_Y, TEXTURED, WEIGHT

TURN_TOLERANCE = 0.5  # two votes agree if their sizes and turns, as complex numbers, differ by less than this fraction,
SPAN_TOLERANCE = 0.26  # and the line between their points is as they predict, to this fraction of its length
POINT_TOLERANCE_PX = 2.0  # plus the error of the points, in pixels of their level
BIN_UNITS = 1.2  # partners are sought in the nearest bins of centre, which are this many units wide,
SECTORS = 6  # and of direction, and in the nearest octaves of size
NEAR_BUCKETS = 1 << 16  # of the hash table, over which one row of bins is scattered
MIN_SEED = 0.2  # weight of a vote that looks for partners; weaker ones, mostly false, can only be found
ENOUGH_SUPPORT = 6.0  # the count of a vote's partners stops here, as it only orders the seeds
MIN_SUPPORT = 0.75  # summed weight of a group that is worth the cascade
FIT_TOLERANCES = (0.15, 0.07, 0.04)  # units, shrinking


def group_votes(votes: Floats) -> tuple[Ints, Ints]:
    """Gather votes around seeds, best supported first. Returns the members, seed first, and where each group starts."""
    heads = np.full(1 << (4 * len(votes)).bit_length(), -1, np.int32)
    links, places = np.empty(len(votes), np.int32), np.empty((len(votes), 4))
    stride = int(len(heads) * BIN_UNITS / votes[:, SCENE_Y].max(initial=1))
    _file_votes(votes, places, heads, stride, links)
    members, support, free = np.empty(len(votes), np.int64), np.zeros(len(votes)), np.ones(len(votes), np.bool_)
    counts = np.zeros(len(votes), np.int64)
    tables = votes, places, heads, stride, links, free, members, support, counts
    _gather(*tables, (votes[:, WEIGHT] >= MIN_SEED).nonzero()[0], False)
    seeds = (support >= MIN_SUPPORT).nonzero()[0]
    _gather(*tables, seeds[np.argsort(-support[seeds], kind="stable")], True)
    starts = offsets_of(counts[counts > 0])
    return members[: starts[-1]], starts


def fit_groups(votes: Floats, starts: Ints) -> Floats:
    """Fit a warp to each group of votes, starting from their mean similarity."""
    weighted = np.add.reduceat(votes * votes[:, WEIGHT, None], starts[:-1])
    mean = weighted / np.add.reduceat(votes[:, WEIGHT], starts[:-1])[:, None]
    cos, sin = mean[:, SIMILARITY_X], mean[:, SIMILARITY_Y]
    warps = np.zeros((len(mean), WARP_SIZE))
    warps[:, 0], warps[:, 1], warps[:, 3], warps[:, 4], warps[:, 8] = cos, -sin, sin, cos, 1
    warps[:, 2] = mean[:, SCENE_X] - cos * mean[:, MODEL_X] + sin * mean[:, MODEL_Y]
    warps[:, 5] = mean[:, SCENE_Y] - sin * mean[:, MODEL_X] - cos * mean[:, MODEL_Y]
    several = (np.diff(starts) > 1).nonzero()[0]
    for tolerance in FIT_TOLERANCES:
        refit(warps, votes, starts, np.full(len(warps), tolerance), FLAT, several)
    return warps


@inline_kernel
def _bucket(owner: float, octave: int, sector: int, column: float, row: float, stride: int) -> int:
    """A spatial hash that moves on by `stride` with each row of bins at octave 0, so that neighbours stay in cache."""
    kind = (int(owner) * SECTORS + sector % SECTORS) * 2654435761 + octave * 83492791
    scattered = kind + math.floor(column) * 73856093 + math.floor(row) * 19349663
    return (math.floor(row) << octave) * stride + scattered % NEAR_BUCKETS


@kernel
def _file_votes(votes: Floats, places: Floats, heads: Ints, stride: int, links: Ints) -> None:
    """Chain the votes by owner and pose, so that finding partners takes constant time.

    `places` receives the centre x, y in bins of octave 0, the octave and the sector, all unrounded.
    """
    for n in range(len(votes)):
        vote, place = votes[n], places[n]
        place[0] = (vote[SCENE_X] - vote[SIMILARITY_X] * vote[MODEL_X] + vote[SIMILARITY_Y] * vote[MODEL_Y]) / BIN_UNITS
        place[1] = (vote[SCENE_Y] - vote[SIMILARITY_Y] * vote[MODEL_X] - vote[SIMILARITY_X] * vote[MODEL_Y]) / BIN_UNITS
        place[2] = 0.5 * np.log2(vote[SIMILARITY_X] * vote[SIMILARITY_X] + vote[SIMILARITY_Y] * vote[SIMILARITY_Y])
        place[3] = (np.arctan2(vote[SIMILARITY_Y], vote[SIMILARITY_X]) / (2 * np.pi) + 1) * SECTORS
        size = 1 << int(place[2])
        bucket = _bucket(vote[TEXTURED], int(place[2]), int(place[3]), place[0] / size, place[1] / size, stride)
        bucket &= len(heads) - 1
        links[n], heads[bucket] = heads[bucket], n


@kernel
def _gather(
    votes: Floats,
    places: Floats,
    heads: Ints,
    stride: int,
    links: Ints,
    free: Bools,
    members: Ints,
    support: Floats,
    counts: Ints,
    seeds: Ints,
    claim: bool,
) -> None:
    """Sum the weight of each seed and its free partners. With `claim`, enough of it makes them a group."""
    taken = 0
    for n in range(len(seeds)):
        seed = seeds[n]
        if not free[seed]:
            continue
        members[taken], free[seed] = seed, False
        end, total = taken + 1, votes[seed, WEIGHT]
        for near in range(16):  # the two nearest bins along each of the four axes
            octave, sector = int(places[seed, 2] - 0.5) + (near & 1), int(places[seed, 3] - 0.5) + (near >> 1 & 1)
            column = places[seed, 0] / (1 << octave) - 0.5 + (near >> 2 & 1)
            row = places[seed, 1] / (1 << octave) - 0.5 + (near >> 3)
            other = heads[_bucket(votes[seed, TEXTURED], octave, sector, column, row, stride) & (len(heads) - 1)]
            while other >= 0 and (claim or total < ENOUGH_SUPPORT):
                if free[other] and _agree(votes[seed], votes[other]):
                    members[end], free[other] = other, False
                    end, total = end + 1, total + votes[other, WEIGHT]
                other = links[other]
        support[seed] = total
        if claim and total >= MIN_SUPPORT:
            counts[n], taken = end - taken, end
        for member in range(taken, end):
            free[members[member]] = True


@inline_kernel
def _agree(a: Floats, b: Floats) -> bool:
    turn_x, turn_y = (a[SIMILARITY_X] + b[SIMILARITY_X]) / 2, (a[SIMILARITY_Y] + b[SIMILARITY_Y]) / 2
    off_x, off_y = a[SIMILARITY_X] - b[SIMILARITY_X], a[SIMILARITY_Y] - b[SIMILARITY_Y]
    alike = (a[TEXTURED] == b[TEXTURED]) & (off_x**2 + off_y**2 <= TURN_TOLERANCE**2 * (turn_x**2 + turn_y**2))
    du, dv, dx, dy = b[MODEL_X] - a[MODEL_X], b[MODEL_Y] - a[MODEL_Y], b[SCENE_X] - a[SCENE_X], b[SCENE_Y] - a[SCENE_Y]
    off_x, off_y = dx - turn_x * du + turn_y * dv, dy - turn_y * du - turn_x * dv
    tolerance = SPAN_TOLERANCE * np.sqrt(dx * dx + dy * dy) + POINT_TOLERANCE_PX * max(a[PIXEL], b[PIXEL])
    return alike & (off_x * off_x + off_y * off_y < tolerance * tolerance)
