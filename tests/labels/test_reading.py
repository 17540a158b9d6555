import numpy as np
import pytest

from distrec.core.errors import DistrecError
from distrec.evaluate.metrics import evaluate
from distrec.export.formats import export
from distrec.inputs.models.folder import plans_of
from distrec.inputs.scenes.listing import list_scenes
from distrec.labels.reading import read_labels
from distrec.labels.shapes import bounds_of
from tests.labels.data_sets import BOXES, NAMES, write_data_set, write_pictures
from tests.results.piles import WASHER, at, findings_of, pile
from tests.results.runs import stored_run


@pytest.mark.parametrize("kind", ["COCO", "YOLO", "LabelMe", "VOC"])
def test_each_format_gives_the_same_labels_and_is_not_taken_for_models(tmp_path, kind):
    truth = read_labels(write_data_set(tmp_path, kind), list_scenes(tmp_path))
    labels = truth.labels("images/b.png")
    assert [label.model for label in labels] == list(NAMES) and truth.rule.boxes
    assert np.allclose([bounds_of(label) for label in labels], BOXES)
    with pytest.raises(DistrecError, match=f"{kind} labels.*distrec teach"):
        plans_of(tmp_path)
    (tmp_path / "models.yaml").touch()
    assert [plan.name for plan in plans_of(tmp_path)] == ["images"]


@pytest.mark.parametrize("kind", ["yolo", "labelme"])
def test_a_run_agrees_with_its_own_export(tmp_path, kind):
    outcomes = {"a/1.png": pile(), "b/1.png": findings_of([(WASHER, at(9, 9), 0.9)]), "c.png": findings_of([])}
    run = stored_run(tmp_path, outcomes)
    export(run, kind, tmp_path / "out")
    evaluation = evaluate(run, read_labels(tmp_path / "out", list_scenes(tmp_path / "scenes")))
    assert (evaluation.scenes, evaluation.overall.labelled, evaluation.overall.f1) == (3, 5, 1)


def test_yolo_splits_with_equal_names_are_told_apart_and_a_picture_without_a_file_is_empty(tmp_path):
    for number, split in enumerate(("train", "val")):
        write_pictures(tmp_path / "images" / split)
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / "labels" / split / "a.txt").write_text(f"{number} 0.5 0.5 0.1 0.1 0.93")
    truth = read_labels(tmp_path, list_scenes(tmp_path / "images/val"))
    assert [label.model for label in truth.labels("a.png")] == ["1"] and truth.labels("b.png") == []


@pytest.mark.parametrize(
    ("kind", "file", "text", "cause"),
    [
        ("YOLO", "labels/a.txt", "0 0.1 0.1 0.1 0.1\n7 0.1 0.1 0.1 0.1", "line 2: class 7"),
        ("YOLO", "labels/a.txt", "0 50 30 60 20", "fractions"),
        ("VOC", "labels/a.xml", "<annotation><object>", "not valid XML"),
        ("VOC", "labels/a.xml", "<annotation><object/></annotation>", "no bndbox"),
        ("LabelMe", "images/a.json", '{"imagePath": "", "shapes": [{"label": "x"}]}', "'points' is missing"),
        ("LabelMe", "labels/a.xml", "<annotation/>", "name one"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, kind, file, text, cause):
    (write_data_set(tmp_path, kind) / file).write_text(text)
    with pytest.raises(DistrecError, match=f"{file}.*{cause}"):
        read_labels(tmp_path, list_scenes(tmp_path))
