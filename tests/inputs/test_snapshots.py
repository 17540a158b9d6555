"""A snapshot of a small thing on a sheet of paper."""

import cv2
import numpy as np
import pytest

from distrec.core.poses import similarity
from distrec.geometry.raster import coverage
from distrec.inputs.models.pictures import model_from_picture
from distrec.synth.prints import smooth_field
from distrec.synth.sketch import box
from tests.drawing import parts, placed

SIZE = (1024, 768)


@pytest.mark.parametrize(
    ("name", "colour", "table"),
    [("wedge", (170, 40, 45), (190, 150, 115)), ("cam", (60, 62, 70), (70, 50, 40))],
    ids=["red on a pale table", "grey on a dark one"],
)
def test_the_thing_is_the_model_and_not_the_sheet(name, colour, table):
    rng, thing = np.random.default_rng(0), placed(parts()[name], 480, 370, 30, 1.2)
    sheet = box(-430, -300, 430, 300) @ similarity(2, 1)[:2, :2].T + (510, 380)
    on_sheet, on_thing = (coverage(rings, *SIZE)[..., None] for rings in ([sheet], thing.rings))
    canvas = np.multiply(table, 1 + 0.05 * smooth_field(rng, *SIZE, 200, 6)[..., None])
    canvas += on_sheet * ((235, 228, 230) - canvas)
    canvas *= 1 - 0.3 * cv2.GaussianBlur(np.roll(on_thing, (5, 3), axis=(0, 1)), (0, 0), 4)[..., None]
    canvas += on_thing * (colour - canvas)
    rows, columns = np.ogrid[: SIZE[1], : SIZE[0]]
    canvas *= 1 - 0.35 * (np.hypot(columns - 512, rows - 384)[..., None] / 640) ** 2
    picture = (cv2.GaussianBlur(canvas, (0, 0), 1) + rng.normal(0, 2, canvas.shape)).clip(0, 255).astype(np.uint8)
    (view,) = model_from_picture(name, picture).views
    found, true = coverage(view.shape.rings, *SIZE), on_thing[..., 0]
    assert np.minimum(found, true).sum() > 0.85 * np.maximum(found, true).sum()
