"""Scenes and models as users bring them give the detections of clean files."""

import csv

import numpy as np
import pytest
import tifffile
import zarr

import distrec
from tests.inputs import forms, parts
from tests.inputs.test_drawings import FILLED, dxf, polyline, svg

SIZE = (360, 240)
BRACKET = parts.coverage(parts.placed(parts.bracket(), 0))
SCENE = parts.photograph(
    parts.coverage(parts.placed(parts.bracket(), -30, (95, 125), 1.1), SIZE)
    + parts.coverage(parts.placed(parts.bracket(), 100, (265, 110), 0.9), SIZE)
)


def poses(image, library):
    return np.array(
        sorted((each.x, each.y, each.angle_deg, 100 * each.scale) for each in distrec.recognize(image, library))
    )


@pytest.fixture(scope="module")
def library():
    return distrec.Library.from_pictures({"bracket": BRACKET})


@pytest.fixture(scope="module")
def clean(library):
    found = poses(SCENE, library)
    np.testing.assert_allclose(found[:, 2:], [[30, 110], [-100, 90]], atol=1)
    return found


@pytest.mark.parametrize("name", forms.EXACT | forms.LOSSY | forms.GREY)
def test_a_scene_in_any_form_gives_the_same_detections(tmp_path, library, clean, name):
    found = poses(forms.write(tmp_path, name, SCENE), library)
    np.testing.assert_allclose(found, clean, atol=0 if name in forms.EXACT else 0.3, strict=True)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (9, 9, 3)])
def test_a_tiny_scene_has_no_detections(library, shape):
    assert not distrec.recognize(np.random.default_rng(0).integers(0, 256, shape, np.uint8), library)


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: parts.save(folder / "part.png", parts.cut_out(BRACKET)),
        lambda folder: parts.save(folder / "part.bmp", BRACKET < 0.5),
        lambda folder: parts.save(folder / "part.jpg", parts.photograph(BRACKET, shadow=0.3, fading=0.3, specks=10)),
        lambda folder: svg(folder, FILLED),
        lambda folder: dxf(folder, polyline),
    ],
    ids=["cut-out", "black on white", "photograph", "svg", "dxf"],
)
def test_a_model_in_any_form_gives_the_same_detections(tmp_path, clean, make):
    make(tmp_path)
    np.testing.assert_allclose(poses(SCENE, distrec.Library.load(tmp_path)), clean, atol=1, strict=True)


def test_a_scale_in_the_settings_limits_what_is_found(tmp_path, clean):
    parts.save(tmp_path / "part.png", parts.cut_out(BRACKET))
    (tmp_path / "models.yaml").write_text("part: {scale: [1.05, 1.3]}")
    np.testing.assert_allclose(poses(SCENE, distrec.Library.load(tmp_path)), clean[:1], atol=0.3, strict=True)


def test_a_run_tells_failed_scenes_from_empty_ones_among_files_pages_and_slices(tmp_path, library):
    scenes = tmp_path / "scenes"
    whole = parts.save(scenes / "año 部品/a.png", SCENE)
    (scenes / "cut.png").write_bytes(whole.read_bytes()[:5000])
    (scenes / "Thumbs.db").write_text("no picture")
    tifffile.imwrite(scenes / "film.tif", np.stack([SCENE, 0 * SCENE]))
    zarr.create_array(scenes / "film.zarr", data=SCENE[None])
    distrec.run(library, scenes, tmp_path / "run", workers=1)
    with (tmp_path / "run/scenes.csv").open(encoding="utf-8-sig") as file:
        rows = {row["scene"]: row for row in csv.DictReader(file)}
    failed = rows.pop("cut.png")
    assert failed["status"] == "failed" and "truncated" in failed["error"]
    assert {name: (row["count"], row["error"]) for name, row in rows.items()} == {
        "año 部品/a.png": ("2", ""),
        "film.tif#0": ("2", ""),
        "film.tif#1": ("0", ""),
        "film.zarr#0": ("2", ""),
    }
