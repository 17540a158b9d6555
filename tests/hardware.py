"""Nuts, bolts and washers as a small camera sees them: shaded, noisy, and with a shadow."""

import cv2
import numpy as np

from distrec.core.poses import similarity
from distrec.synth.sketch import TURN, box, cut_out, polar, regular

NUT = cut_out([regular(6, 27)], [polar(13)])
WASHER = cut_out([polar(27)], [polar(10)])
TOOTHED_WASHER = cut_out([polar(52 + 6 * np.clip(2 * np.cos(13 * TURN), -1, 1))], [polar(32)])
BOLT_HEAD = cut_out([regular(6, 27)])


def bolt(length):
    """From the side."""
    return cut_out([box(0, -26, 16, 26), box(8, -13, 16 + length, 13)])


def nut_on_edge():
    picture = cut_out([box(0, 0, 54, 22)])
    picture[:, :19, :3] = picture[:, -19:, :3] = 135
    return picture


def photograph(*placed, size=(320, 240), seed=0):
    """(H, W, 1) of (cut-out, x, y, angle) on a grey table, lit from the top left. (x, y) is the cut-out's middle."""
    canvas = np.full(size[::-1], 205, np.float32)
    for picture, x, y, angle in placed:
        middle = (np.array(picture.shape[1::-1]) - 1) / 2
        pose = similarity(angle, 1, x - 0.5, y - 0.5) @ similarity(0, 1, *-middle)
        grey, alpha = (cv2.warpAffine(picture[..., plane].astype(np.float32), pose[:2], size) for plane in (0, 3))
        canvas *= 1 - 0.15 / 255 * cv2.GaussianBlur(np.roll(alpha, (2, 2), axis=(0, 1)), (0, 0), 2)
        rows, columns = np.indices(canvas.shape)
        canvas += alpha / 255 * (0.7 * grey * (1 - (columns - x + rows - y) / 250) - canvas)
    canvas = cv2.GaussianBlur(canvas, (0, 0), 0.8) + np.random.default_rng(seed).normal(0, 3, canvas.shape)
    return canvas.clip(0, 255).astype(np.uint8)[..., None]


def snapshot(picture, angle=10):
    """A rough crop of one part."""
    side = round(1.15 * max(picture.shape))
    return photograph((picture, side / 2 + 1.3, side / 2 - 0.8, angle), size=(side, side), seed=1)
