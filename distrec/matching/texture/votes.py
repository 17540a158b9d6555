"""The shared features F of Chen et al.: each jet activates the nearest words, and each of them votes for a pose."""

import numpy as np

from distrec.core.arrays import Bools, Features, Floats, Ints
from distrec.core.kernels import kernel
from distrec.features.jets import levels_in
from distrec.features.pyramid import zoom_of
from distrec.geometry.warps import (
    FACE_X,
    FACE_Y,
    FIRM_XX,
    FIRM_XY,
    FIRM_YY,
    PAIR_SIZE,
    SCENE_X,
    SCENE_Y,
    miss,
    within,
)
from distrec.matching.texture.index import AppearanceIndex
from distrec.matching.texture.vocabulary import BATCH, NEIGHBOURS

VOTES_PER_POINT = 4  # look-alikes share features, and each needs its vote
RATIO = 0.95  # a word votes if it is this much nearer than the last neighbour, which stands for chance
FULL_RATIO = 0.55  # and has the full weight of 1 from here
VOTE_SIZE_SLACK = 1.25  # error of the size that one jet implies
VOTE_ANGLE_SLACK = 0.4  # radians, error of its angle
VOTE_TOLERANCE = 0.06  # face units between a vote's point and where a hypothesis puts it
FARTHEST_POINT = 3.0  # face units from the centroid, for all but the oddest shapes

# A table of votes is a table of pairs with these further columns: the size and turn as x + iy in scene pixels per
# face unit; the weight; the side of a pixel of the point's level; the face; the number of the scene's point.
TURN_X, TURN_Y, WEIGHT, PIXEL, FACE, POINT = range(PAIR_SIZE, PAIR_SIZE + 6)


def cast_votes(index: AppearanceIndex, features: Features) -> Floats:
    """P(G|F): activate the shared features nearest to each jet, and let each vote for a pose of its face."""
    most = VOTES_PER_POINT * sum(len(arrays["points"]) for arrays in features.values())
    table, count, points_before = np.empty((most, POINT + 1)), 0, 0  # rows never written take no memory
    limits = index.size_limits, index.angle_window
    for part, level in levels_in(tuple(features)).items():
        pixel = 1 / zoom_of(level)
        for first in range(0, len(features[part]["points"]), BATCH):
            points = features[part]["points"][first : first + BATCH].astype(np.float64)
            words, distances = index.vocabulary.nearest(features[part]["jets"][first : first + BATCH])
            count += _vote(points, pixel, points_before, words, distances, *index.sources, *limits, table[count:])
            points_before += len(points)
    return table[:count]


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


def votes_for(votes: Floats, face: int, warp: Floats, size: float) -> Floats:
    """P(F|H): those of a table of votes, ordered by x, that a face at this warp and size accounts for."""
    first, stop = votes[:, SCENE_X].searchsorted((warp[2] - FARTHEST_POINT * size, warp[2] + FARTHEST_POINT * size))
    near, agrees = votes[first:stop], np.empty(stop - first, np.bool_)
    _mark_agreeing(near, face, warp, agrees)
    return near[agrees]


@kernel
def _mark_agreeing(votes: Floats, face: int, warp: Floats, agrees: Bools) -> None:
    for n in range(len(votes)):
        du, dv = miss(warp, votes[n, FACE_X], votes[n, FACE_Y], votes[n, SCENE_X], votes[n, SCENE_Y])
        agrees[n] = (votes[n, FACE] == face) & (du * du + dv * dv < VOTE_TOLERANCE * VOTE_TOLERANCE)
