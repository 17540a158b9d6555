"""The shared features F of Chen et al.: each jet activates the nearest descriptors, and each votes for a pose."""

import numpy as np

from distrec.core.arrays import Features, Floats, Ints
from distrec.core.kernels import kernel
from distrec.features.jets import levels_in
from distrec.features.pyramid import zoom_of
from distrec.geometry.correspondences import COLUMNS, INFO_XX, INFO_XY, INFO_YY, MODEL_X, MODEL_Y, SCENE_X, SCENE_Y
from distrec.matching.texture.index import Sources, Textured, TextureIndex
from distrec.matching.texture.vocabulary import BATCH, NEIGHBOURS

VOTES_PER_KEYPOINT = 4  # look-alikes share features, and each needs its vote
RATIO = 0.95  # Lowe's ratio test, against the last neighbour, which stands for chance
FULL_RATIO = 0.55  # a vote with this ratio or less has the full weight of 1
SIZE_SLACK = 1.5  # error of the size that one jet implies, on a slanted object
ANGLE_SLACK = 0.4  # radians, error of its angle

# A table of votes is a table of correspondences with these further columns: the similarity as x + iy in scene pixels
# per unit; the weight; the side of a pixel of the keypoint's level; and the row of `Textured`.
SIMILARITY_X, SIMILARITY_Y, WEIGHT, PIXEL, TEXTURED = range(COLUMNS, COLUMNS + 5)


def cast_votes(index: TextureIndex, features: Features) -> Floats:
    """P(G|F): activate the shared features nearest to each jet, and let each vote for a pose of its reference."""
    most = VOTES_PER_KEYPOINT * sum(len(arrays["points"]) for arrays in features.values())
    table, count = np.empty((most, TEXTURED + 1)), 0  # rows never written take no memory
    for part, level in levels_in(tuple(features)).items():
        for first in range(0, len(features[part]["points"]), BATCH):
            keypoints = features[part]["points"][first : first + BATCH].astype(np.float64)
            nearest, distances = index.vocabulary.nearest(features[part]["jets"][first : first + BATCH])
            count += _vote(
                keypoints, 1 / zoom_of(level), nearest, distances, index.sources, index.textured, table[count:]
            )
    return table[:count]


@kernel
def _vote(
    keypoints: Floats,
    pixel: float,
    nearest: Ints,
    distances: Floats,
    sources: Sources,
    textured: Textured,
    table: Floats,
) -> int:
    count = 0
    for keypoint in range(len(keypoints)):
        first = count
        direction = complex(np.cos(keypoints[keypoint, 2]), np.sin(keypoints[keypoint, 2]))
        for rank in range(NEIGHBOURS - 1):
            descriptor = nearest[keypoint, rank]
            ratio = np.sqrt(distances[keypoint, rank] / distances[keypoint, NEIGHBOURS - 1])
            if descriptor < 0 or ratio >= RATIO or count - first == VOTES_PER_KEYPOINT:
                break
            owner, frame = sources.textured[descriptor], sources.frame[descriptor]
            size = pixel / np.sqrt(frame[2] * frame[2] + frame[3] * frame[3])
            similarity = direction * complex(frame[2], -frame[3]) * (size * size / pixel)
            wanted = textured.sizes[owner, 0] / SIZE_SLACK <= size <= textured.sizes[owner, 1] * SIZE_SLACK
            middle, reach = textured.angle_windows[owner, 0], textured.angle_windows[owner, 1] + ANGLE_SLACK
            if reach < np.pi:
                wanted &= similarity.real * np.cos(middle) + similarity.imag * np.sin(middle) >= size * np.cos(reach)
            for earlier in range(first, count):
                wanted &= table[earlier, TEXTURED] != owner
            if wanted:
                vote = table[count]
                vote[MODEL_X], vote[MODEL_Y] = frame[0], frame[1]
                vote[SCENE_X], vote[SCENE_Y] = keypoints[keypoint, 0], keypoints[keypoint, 1]
                vote[SIMILARITY_X], vote[SIMILARITY_Y] = similarity.real, similarity.imag
                vote[WEIGHT] = min((1 - ratio) / (1 - FULL_RATIO), 1.0)
                vote[INFO_XX] = vote[INFO_YY] = vote[WEIGHT] * (size / pixel) ** 2
                vote[INFO_XY] = 0.0
                vote[PIXEL] = pixel
                vote[TEXTURED] = owner
                count += 1
    return count
