import json

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.inputs.models.folder import load_models


def synth(*words):
    return CliRunner().invoke(app, ["synth", *map(str, words)], catch_exceptions=False)


def test_a_set_loads_in_pycocotools_and_its_fields_agree(tmp_path):
    result = synth("generated:jigsaw:3", "-o", tmp_path / "set", "--scenes", 2, "--style", "heap,covers")
    assert "Wrote 2 scenes" in result.output
    coco = COCO(tmp_path / "set/truth.json")
    models = {model.name: model for model in load_models(tmp_path / "set/models")}
    assert [image["file_name"] for image in coco.imgs.values()] == sorted(
        file.name for file in (tmp_path / "set/scenes").iterdir()
    )
    assert len(coco.anns) > 15
    for annotation in coco.anns.values():
        pose = np.vstack([annotation["transform"], [0, 0, 1]])[:3]
        shape = models[coco.cats[annotation["category_id"]]["name"]].views[0].shape.placed(pose)
        np.testing.assert_allclose(annotation["segmentation"][0], shape.rings[0].ravel(), atol=0.01)
        assert rle.area(annotation["visible_mask"]) / shape.area == pytest.approx(annotation["visible"], abs=0.01)
        for upper in coco.loadAnns(annotation["occluded_by"]):
            assert upper["image_id"] == annotation["image_id"]
            assert upper["layer"] > annotation["layer"]


def test_a_folder_of_models_is_copied_and_gives_the_same_set(tmp_path):
    options = ["--scenes", 1, "--scale", "0.5:0.6"]
    synth("generated:blobs:2", "-o", tmp_path / "a", *options)
    synth(tmp_path / "a/models", "-o", tmp_path / "b", *options)
    a, b = ({f.relative_to(tmp_path / s): f.read_bytes() for f in (tmp_path / s).rglob("*.*")} for s in "ab")
    assert a == b
    assert json.loads((tmp_path / "b/truth.json").read_text())["info"]["scale"] == [0.5, 0.6]
    with pytest.raises(DistrecError, match="inside the models' folder"):
        synth(tmp_path / "a/models", "-o", tmp_path / "a/models/set")


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "truth.json").write_text("mine")
    with pytest.raises(DistrecError, match="not empty"):
        synth("generated:blobs:1", "-o", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["generated:cogs"], "no family of models called 'cogs'"),
        (["generated:jigsaw", "--look-alikes", "2"], "jigsaw have no look-alikes"),
        (["models", "--look-alikes", "2"], "needs generated models"),
        (["generated:jigsaw:many"], "not 'many'"),
        (["generated:jigsaw:0"], "at least 1"),
        (["generated:parts:99"], "there are 16 parts"),
        (["generated:jigsaw", "--style", "foggy"], "no style called 'foggy'"),
        (["generated:jigsaw", "--scale", "2:1"], "MIN <= MAX"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(tmp_path, words, message):
    with pytest.raises(DistrecError, match=message):
        synth(*words, "-o", tmp_path / "set")
    assert not (tmp_path / "set").exists()
