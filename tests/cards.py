"""Printed cards, and scenes with cards at known poses."""

import cv2
import numpy as np

from distrec.core.poses import apply, similarity
from distrec.synth.prints import artwork, smooth_field

WIDTH, HEIGHT = 160, 220
CORNERS = np.array([[0.0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]])


def card(seed):
    return artwork(np.random.default_rng([7, seed]), WIDTH, HEIGHT)


def rolled(picture, radians):
    """A card's picture as that of an upright can, which is then turned about its axis."""
    y, x = np.indices((HEIGHT, WIDTH), np.float32)
    longitude = np.arcsin(2 * (x + 0.5) / WIDTH - 1) + np.float32(radians)
    return cv2.remap(picture, WIDTH * (1 + np.sin(longitude)) / 2 - 0.5, y, cv2.INTER_LINEAR)


def pose_at(x, y, angle_deg=0.0, scale=1.0, slant=(0.0, 0.0), mirrored=False):
    """The pose with a card's centre at (x, y); `slant` is the change of depth over its width and its height."""
    perspective = np.array([[1, 0, 0], [0, 1, 0], [slant[0] / WIDTH, slant[1] / HEIGHT, 1]])
    return similarity(angle_deg, scale, x, y, mirrored) @ perspective @ similarity(0, 1, -WIDTH / 2, -HEIGHT / 2)


def scene_of(*placed, size=(480, 400)):
    """A photograph of (picture, pose) pairs, the last on top, on a mottled ground."""
    rng = np.random.default_rng(0)
    canvas = np.repeat(120 + 12 * smooth_field(rng, *size, 9)[..., None], 3, axis=2)
    for picture, pose in placed:
        between_centres = similarity(0, 1, -0.5, -0.5) @ pose @ similarity(0, 1, 0.5, 0.5)
        shrink = abs(np.linalg.det(pose)) ** -0.5
        smooth = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.4 * shrink)
        cv2.warpPerspective(smooth, between_centres, size, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return (canvas + 2 * rng.standard_normal(canvas.shape)).clip(0, 255).astype(np.uint8)


def corner_error(found, true):
    """The farthest that one pose puts a card's corner from where the other does, in pixels."""
    return np.linalg.norm(apply(found, CORNERS) - apply(true, CORNERS), axis=1).max()
