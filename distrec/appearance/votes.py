"""The screen: shared features vote for poses, votes that agree form groups, and each group gets a first glance."""

from typing import NamedTuple

import numpy as np

from distrec.appearance.dense import align, sizes_if_allowed
from distrec.appearance.index import AppearanceIndex
from distrec.appearance.jets import levels_in
from distrec.appearance.ladder import Pyramid, pyramid_of, zoom_of
from distrec.appearance.vocabulary import BATCH, NEIGHBOURS
from distrec.appearance.warps import (
    FACE_X,
    FACE_Y,
    FIRM_XX,
    FIRM_XY,
    FIRM_YY,
    FLAT,
    PAIR_SIZE,
    SCENE_X,
    SCENE_Y,
    WARP_SIZE,
    refit,
    within,
)
from distrec.core.arrays import Features, Floats, Ints, Pixels, offsets_of
from distrec.core.kernels import kernel, subkernel

VOTES_PER_POINT = 4  # look-alikes share features, and each needs its vote
RATIO = 0.95  # a word votes if it is this much nearer than the last neighbour, which stands for chance
FULL_RATIO = 0.55  # and has the full weight of 1 from here
VOTE_SIZE_SLACK = 1.25  # error of the size that one jet implies
VOTE_ANGLE_SLACK = 0.4  # radians, error of its angle
TURN_TOLERANCE = 0.5  # two votes agree if their sizes and turns, as complex numbers, differ by less than this share,
SPAN_TOLERANCE = 0.26  # and the line between their points is as they predict, to this share of its length
POINT_TOLERANCE_PX = 2.0  # plus the error of the points, in pixels of their level
CENTRE_TOLERANCE = 0.4  # face units between the centres that they predict; only bounds the search for partners
ENOUGH_SUPPORT = 6.0  # the count of a vote's partners stops here, as it only orders the seeds
LEAST_SUPPORT = 0.75  # summed weight of a group that is worth a glance
GLANCES = ((0, 1, 1.2), (0, 1, 2.0), (1, 2, 0))
TRUST = 0.4
LEAST_GLANCE = 4.0
GROUPS_AT_ONCE = 2048  # bounds memory

# A table of votes is a table of pairs with these further columns: the size and turn as x + iy in scene pixels per
# face unit; the weight; the side of a pixel of the point's level; the face; the number of the scene's point.
TURN_X, TURN_Y, WEIGHT, PIXEL, FACE, POINT = range(PAIR_SIZE, PAIR_SIZE + 6)


class PrintScene(NamedTuple):
    """A scene as the dense check needs it."""

    pixels: Pixels
    pyramid: Pyramid


class Votes(NamedTuple):
    """What the screen found for one catalogue entry: G poses, most promising first, and the votes behind them."""

    faces: Ints  # (G,) int64
    warps: Floats  # (G, WARP_SIZE)
    table: Floats  # (V, 13) ordered by x in the scene


def screen(index: AppearanceIndex, features: Features, pixels: Pixels) -> tuple[PrintScene, dict[int, Votes]]:
    """Return the votes of each catalogue entry that may be in the scene. `features` has the index's `parts`."""
    height, width = pixels.shape[:2]
    scene = PrintScene(pixels, pyramid_of(pixels, index.dense_levels(width, height)))
    votes = cast_votes(index, {part: features[part] for part in index.parts(width, height)})
    members, starts = group_votes(votes)
    faces = votes[members[starts[:-1]], FACE].astype(np.int64)
    warps, agreement = np.empty((len(faces), WARP_SIZE)), np.empty(len(faces))
    for first in range(0, len(faces), GROUPS_AT_ONCE):
        some, bounds = np.s_[first : first + GROUPS_AT_ONCE], starts[first : first + GROUPS_AT_ONCE + 1]
        warps[some] = _fit_groups(votes[members[bounds[0] : bounds[-1]]], bounds - bounds[0])
        weights = np.add.reduceat(votes[members[bounds[0] : bounds[-1]], WEIGHT], bounds[:-1] - bounds[0])
        agreement[some] = _glance(index, scene.pyramid, faces[some], warps[some], weights)
    kept = np.flatnonzero(agreement >= LEAST_GLANCE)
    kept = kept[np.lexsort((-agreement[kept], index.faces.entry[faces[kept]]))]
    faces, warps = faces[kept], warps[kept]
    entries, firsts = np.unique(index.faces.entry[faces], return_index=True)
    voted = index.faces.entry[votes[:, FACE].astype(np.int64)]
    order = np.lexsort((votes[:, SCENE_X], voted))
    lows, highs = np.searchsorted(voted[order], [entries, entries + 1]).tolist()
    bounds = [*firsts.tolist(), len(kept)]
    return scene, {
        entry: Votes(
            faces[bounds[n] : bounds[n + 1]], warps[bounds[n] : bounds[n + 1]], votes[order[lows[n] : highs[n]]]
        )
        for n, entry in enumerate(entries.tolist())
    }


def cast_votes(index: AppearanceIndex, features: Features) -> Floats:
    """P(G|F): activate the shared features nearest to each jet, and let each vote for a pose of its face."""
    tables, points_before = [np.empty((0, POINT + 1))], 0
    for part, level in levels_in(tuple(features)).items():
        for first in range(0, len(features[part]["points"]), BATCH):
            points = features[part]["points"][first : first + BATCH].astype(np.float64)
            words, distances = index.vocabulary.nearest(features[part]["jets"][first : first + BATCH])
            table = np.empty((len(points) * VOTES_PER_POINT, POINT + 1))
            limits = index.size_limits, index.angle_window
            count = _vote(points, 1 / zoom_of(level), points_before, words, distances, *index.sources, *limits, table)
            tables.append(table[:count])
            points_before += len(points)
    return np.concatenate(tables)


@kernel
def _vote(
    points: Floats,
    pixel: float,
    points_before: int,
    words: Ints,
    distances: Floats,
    faces: Ints,
    frames: Floats,
    size_limits: Floats,
    window: Floats,
    table: Floats,
) -> int:
    count = 0
    for point in range(len(points)):
        first = count
        cos, sin = np.cos(points[point, 2]), np.sin(points[point, 2])
        for rank in range(NEIGHBOURS - 1):
            word, ratio = words[point, rank], np.sqrt(distances[point, rank] / distances[point, NEIGHBOURS - 1])
            if word < 0 or ratio >= RATIO or count - first == VOTES_PER_POINT:
                break
            face, step_x, step_y = faces[word], frames[word, 2], frames[word, 3]
            size = pixel / np.sqrt(step_x * step_x + step_y * step_y)
            turn_x = (cos * step_x + sin * step_y) * size * size / pixel
            turn_y = (sin * step_x - cos * step_y) * size * size / pixel
            wanted = size_limits[face, 0] / VOTE_SIZE_SLACK <= size <= size_limits[face, 1] * VOTE_SIZE_SLACK
            for earlier in range(first, count):
                wanted &= table[earlier, FACE] != face
            if wanted and within(window, turn_x / size, turn_y / size, VOTE_ANGLE_SLACK):
                vote = table[count]
                vote[FACE_X], vote[FACE_Y] = frames[word, 0], frames[word, 1]
                vote[SCENE_X], vote[SCENE_Y] = points[point, 0], points[point, 1]
                vote[TURN_X], vote[TURN_Y], vote[PIXEL] = turn_x, turn_y, pixel
                vote[WEIGHT] = min((1 - ratio) / (1 - FULL_RATIO), 1.0)
                vote[FIRM_XX] = vote[FIRM_YY] = vote[WEIGHT] * (size / pixel) ** 2
                vote[FIRM_XY], vote[FACE], vote[POINT] = 0.0, face, points_before + point
                count += 1
    return count


def group_votes(votes: Floats) -> tuple[Ints, Ints]:
    """Gather votes around seeds, best supported first. Returns the members, seed first, and where each group starts."""
    heads = np.full(1 << (4 * len(votes)).bit_length(), -1, np.int64)
    links, support = np.empty(len(votes), np.int64), np.empty(len(votes))
    places, members = np.empty((len(votes), 3)), np.empty(len(votes), np.int64)
    free = np.ones(len(votes), np.bool_)
    _file_votes(votes, places, heads, links)
    tables = votes, places, heads, links, free, members, support
    _gather(*tables, np.arange(len(votes)), np.empty(len(votes), np.int64), False)
    seeds = np.flatnonzero(support >= LEAST_SUPPORT)
    seeds = seeds[np.argsort(-support[seeds], kind="stable")]
    counts = np.empty(len(seeds), np.int64)
    _gather(*tables, seeds, counts, True)
    starts = offsets_of(counts[counts > 0])
    return members[: starts[-1]], starts


@subkernel
def _bucket(face: float, octave: float, column: float, row: float, buckets: int) -> int:
    """A spatial hash; `buckets` is a power of two."""
    return (int(face) * 2654435761 + int(octave) * 83492791 + int(column) * 73856093 + int(row) * 19349663) & (
        buckets - 1
    )


@kernel
def _file_votes(votes: Floats, places: Floats, heads: Ints, links: Ints) -> None:
    """Chain the votes by face, octave of size and predicted centre, so that finding partners takes constant time."""
    for n in range(len(votes)):
        vote = votes[n]
        places[n, 0] = vote[SCENE_X] - vote[TURN_X] * vote[FACE_X] + vote[TURN_Y] * vote[FACE_Y]
        places[n, 1] = vote[SCENE_Y] - vote[TURN_Y] * vote[FACE_X] - vote[TURN_X] * vote[FACE_Y]
        places[n, 2] = 0.5 * np.log2(vote[TURN_X] * vote[TURN_X] + vote[TURN_Y] * vote[TURN_Y])
        octave = np.floor(places[n, 2])
        pitch = 3 * CENTRE_TOLERANCE * np.exp2(octave)
        bucket = _bucket(vote[FACE], octave, np.floor(places[n, 0] / pitch), np.floor(places[n, 1] / pitch), len(heads))
        links[n], heads[bucket] = heads[bucket], n


@kernel
def _gather(
    votes: Floats,
    places: Floats,
    heads: Ints,
    links: Ints,
    free: Ints,
    members: Ints,
    support: Floats,
    seeds: Ints,
    counts: Ints,
    claim: bool,
) -> None:
    """Sum the weight of each seed and its free partners. With `claim`, enough of it makes them a group."""
    taken = 0
    for n in range(len(seeds)):
        seed = seeds[n]
        counts[n] = 0
        if not free[seed]:
            continue
        members[taken], free[seed] = seed, False
        end, total = taken + 1, votes[seed, WEIGHT]
        for near in range(8):  # the two nearest octaves, columns and rows
            octave = np.floor(places[seed, 2] - 0.5) + (near >> 2)
            pitch = 3 * CENTRE_TOLERANCE * np.exp2(octave)
            column = np.floor(places[seed, 0] / pitch - 0.5) + (near & 1)
            row = np.floor(places[seed, 1] / pitch - 0.5) + (near >> 1 & 1)
            other = heads[_bucket(votes[seed, FACE], octave, column, row, len(heads))]
            while other >= 0 and (claim or total < ENOUGH_SUPPORT):
                if free[other] and _agree(votes, seed, other):
                    members[end], free[other] = other, False
                    end, total = end + 1, total + votes[other, WEIGHT]
                other = links[other]
        support[seed] = total
        if claim and total >= LEAST_SUPPORT:
            counts[n], taken = end - taken, end
        for member in range(taken, end):
            free[members[member]] = True


@subkernel
def _agree(votes: Floats, a: int, b: int) -> bool:
    turn_x, turn_y = (votes[a, TURN_X] + votes[b, TURN_X]) / 2, (votes[a, TURN_Y] + votes[b, TURN_Y]) / 2
    off_x, off_y = votes[a, TURN_X] - votes[b, TURN_X], votes[a, TURN_Y] - votes[b, TURN_Y]
    if votes[a, FACE] != votes[b, FACE] or off_x * off_x + off_y * off_y > TURN_TOLERANCE**2 * (
        turn_x * turn_x + turn_y * turn_y
    ):
        return False
    du, dv = votes[b, FACE_X] - votes[a, FACE_X], votes[b, FACE_Y] - votes[a, FACE_Y]
    dx, dy = votes[b, SCENE_X] - votes[a, SCENE_X], votes[b, SCENE_Y] - votes[a, SCENE_Y]
    off_x, off_y = dx - turn_x * du + turn_y * dv, dy - turn_y * du - turn_x * dv
    tolerance = SPAN_TOLERANCE * np.sqrt(dx * dx + dy * dy) + POINT_TOLERANCE_PX * max(votes[a, PIXEL], votes[b, PIXEL])
    return off_x * off_x + off_y * off_y < tolerance * tolerance


def _fit_groups(votes: Floats, starts: Ints) -> Floats:
    """Fit a warp to each group, from the mean similarity of its votes, with a shrinking tolerance."""
    weighted = np.add.reduceat(votes * votes[:, WEIGHT, None], starts[:-1])
    mean = weighted / np.add.reduceat(votes[:, WEIGHT], starts[:-1])[:, None]
    cos, sin = mean[:, TURN_X], mean[:, TURN_Y]
    warps, misfit = np.zeros((len(mean), WARP_SIZE)), np.empty(len(mean))
    warps[:, 0], warps[:, 1], warps[:, 3], warps[:, 4], warps[:, 8] = cos, -sin, sin, cos, 1
    warps[:, 2] = mean[:, SCENE_X] - cos * mean[:, FACE_X] + sin * mean[:, FACE_Y]
    warps[:, 5] = mean[:, SCENE_Y] - sin * mean[:, FACE_X] - cos * mean[:, FACE_Y]
    for tolerance in FIT_TOLERANCES:
        refit(warps, votes, starts, tolerance, FLAT, misfit)
    return warps


FIT_TOLERANCES = (0.15, 0.07, 0.04)  # face units


def _glance(index: AppearanceIndex, pyramid: Pyramid, faces: Ints, warps: Floats, weights: Floats) -> Floats:
    """Align the small templates, in place, and return agreeing print plus votes. Most false poses fail at once."""
    promise, hopeful = weights.copy(), np.arange(len(faces))
    for template, steps, least in GLANCES:
        moved = warps[hopeful]
        agreement = align(index, pyramid, faces[hopeful], moved, template, steps).agreement
        promise[hopeful] = agreement + weights[hopeful]
        better = agreement > TRUST * weights[hopeful] if template == 0 else np.s_[:]
        warps[hopeful[better]] = moved[better]
        hopeful = hopeful[promise[hopeful] >= least]
    return promise * (sizes_if_allowed(index, faces, warps) > 0)
