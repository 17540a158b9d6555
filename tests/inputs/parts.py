"""Parts with exactly known outlines, and pictures of them."""

import cv2
import numpy as np
from PIL import Image

from distrec.core.shapes import Shape

FINE = 16  # samples per pixel along each axis


def circle(x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    return np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=1)


def bracket():
    """An L with a round hole, about the origin."""
    return [np.array([[-60, -45], [60, -45], [60, -5], [-15, -5], [-15, 45], [-60, 45]], float), circle(-36, -22, 11)]


def washer():
    return [circle(0, 0, 55), circle(0, 0, 27)]


def flower():
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    radii = 52 + 12 * np.cos(5 * angles) + 4 * np.sin(2 * angles)
    return [np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)]


def placed(rings, angle_deg=17.0, centre=(100.3, 99.6), scale=1.0):
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return [scale * ring @ [[cos, sin], [-sin, cos]] + centre for ring in rings]


def coverage(rings, size=(200, 200)):
    """The share of each pixel inside the rings, by the even-odd rule on FINE scan lines a row."""
    width, height = size
    steps = np.zeros((height * FINE, width + 2))
    starts, ends = np.concatenate(rings), np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    for row, y in enumerate((np.arange(height * FINE) + 0.5) / FINE):
        crossing = (starts[:, 1] < y) != (ends[:, 1] < y)
        a, b = starts[crossing], ends[crossing]
        xs = np.sort(a[:, 0] + (y - a[:, 1]) * (b[:, 0] - a[:, 0]) / (b[:, 1] - a[:, 1])).clip(0, width)
        signs, columns = (-1.0) ** np.arange(len(xs)), xs.astype(int)
        np.add.at(steps[row], columns, signs * (1 - xs % 1))
        np.add.at(steps[row], columns + 1, signs * (xs % 1))
    return steps.cumsum(axis=1)[:, :width].reshape(height, FINE, width).mean(axis=1).clip(0, 1)


def cut_out(cover, colour=(90, 120, 60)):
    return np.dstack([np.full((*cover.shape, 3), colour), np.round(255 * cover)]).astype(np.uint8)


def photograph(
    cover,
    part=(60, 70, 90),
    backdrop=(225, 220, 210),
    *,
    shadow=0.0,
    softness=3.0,
    fading=0.0,
    specks=0,
    noise=2.0,
    blur=0.6,
):
    """A part on a table: `shadow` and `fading` are the shares of light lost beside it and across the picture."""
    rng = np.random.default_rng(1)
    height, width = cover.shape
    shade = cv2.GaussianBlur(
        cv2.warpAffine(cover, np.array([[1.0, 0, 7], [0, 1, 5]]), (width, height)), (0, 0), softness
    )
    table = np.asarray(backdrop) * (1 - shadow * shade[..., None])
    clear = np.argwhere(cv2.dilate(cover, np.ones((13, 13))) == 0)
    for y, x in rng.choice(clear, specks).tolist():
        cv2.circle(table, (x, y), int(rng.integers(1, 3)), (40, 40, 40) if backdrop[0] > 128 else (230, 230, 230), -1)
    picture = cover[..., None] * np.asarray(part) + (1 - cover[..., None]) * table
    y, x = np.mgrid[:height, :width]
    picture *= 1 - fading * (0.6 * x / width + 1.6 * (y / height - 0.5) ** 2)[..., None]
    return (
        (cv2.GaussianBlur(picture, (0, 0), blur) + rng.normal(0.5, noise, picture.shape)).clip(0, 255).astype(np.uint8)
    )


def printed(width=150, height=200, seed=0):
    """A cover: coloured blocks and lettering from edge to edge."""
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.integers(0, 256, (10, 8, 3), np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    for line in range(20, height, 40):
        cv2.putText(picture, "Tidal atlas", (4, line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    return picture


def errors(shape: Shape, rings):
    """Signed distances to the true rings, positive outside, from points half a pixel apart along the shape's."""
    truth = [ring.astype(np.float32) for ring in rings]
    distances = []
    for ring in shape.rings:
        closed = np.vstack([ring, ring[:1]])
        along = np.r_[0, np.hypot(*np.diff(closed, axis=0).T).cumsum()]
        at = np.linspace(0, along[-1], min(1000, int(2 * along[-1]) + 1))
        for point in zip(np.interp(at, along, closed[:, 0]), np.interp(at, along, closed[:, 1]), strict=True):
            each = [cv2.pointPolygonTest(true, point, True) * (1 if hole else -1) for hole, true in enumerate(truth)]
            distances.append(min(each, key=abs))
    return np.array(distances)


def assert_outline(view, rings, tolerance_px):
    """The view has the same rings, and stays within the tolerance of them."""
    assert not view.full_frame
    assert len(view.shape.rings) == len(rings)
    assert np.abs(errors(view.shape, rings)).max() < tolerance_px


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def mask(rings, size=(200, 200)):
    return np.round(255 * coverage(rings, size)).astype(np.uint8)
