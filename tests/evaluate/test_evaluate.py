import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.core.shapes import Shape
from distrec.evaluate.metrics import evaluate
from distrec.evaluate.options import Extent, Rule
from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import read_truth
from distrec.export.formats import export
from tests.results.piles import CATALOGUE, at, circle, findings_of, pile, rectangle
from tests.results.runs import stored_run

CATEGORIES = [{"id": 10, "name": "plate"}, {"id": 20, "name": "washer"}, {"id": 30, "name": CATALOGUE[2].model}]


def label(category_id, ring, **more):
    return {"image_id": 1, "category_id": category_id, "segmentation": [ring.ravel().tolist()], **more}


def truth_file(folder, annotations, names=("a.png",), **more):
    images = [{"id": id_, "file_name": name, "width": 200, "height": 150} for id_, name in enumerate(names, start=1)]
    path = folder / "truth.json"
    path.write_text(json.dumps({"images": images, "categories": CATEGORIES, "annotations": annotations, **more}))
    return path


def whole_outlines():
    """For `pile`: the bar is not labelled, the cut plate is to be ignored, and a washer has no detection."""
    return [
        label(10, rectangle(20, 30, 60, 40), visible=0.6, transform=[[1, 0, 20], [0, 1, 30]]),
        label(20, circle(150, 40, 30), visible=1.0),
        label(10, rectangle(170, 100, 60, 40), visible=0.5, ignore=1),
        label(20, circle(100, 110, 30), visible=0.3),
    ]


@pytest.mark.parametrize(("kind", "masks"), [("segm", "visible"), ("segm", "whole"), ("bbox", "visible")])
def test_average_precision_agrees_with_pycocotools(tmp_path, kind, masks):
    rng, true, found = np.random.default_rng(1), {}, {}
    for scene in range(8):
        poses = rng.uniform([20, 20, 0], [170, 120, 360], (9, 3))
        above = [(k + 1, k) for k in range(6)]
        true[f"{scene}.png"] = findings_of([(k % 3, at(*poses[k]), 1) for k in range(8)], above)
        scores = np.sort(rng.uniform(0.5, 1, 10))[::-1]
        guesses = [(k % 3, at(*poses[k] + rng.normal(0, 3, 3)), scores[n]) for n, k in enumerate([*range(7), 8, 0, 1])]
        found[f"{scene}.png"] = findings_of(guesses, above)
    export(stored_run(tmp_path / "true", true), "coco", tmp_path / "truth.json", masks=masks)
    document = json.loads((tmp_path / "truth.json").read_text())
    for annotation in document["annotations"][::7]:
        annotation["iscrowd"] = 1
    (tmp_path / "truth.json").write_text(json.dumps(document))
    run = stored_run(tmp_path / "found", found)
    export(run, "coco-results", tmp_path / "results.json", masks=masks)

    coco = COCO(tmp_path / "truth.json")
    reference = COCOeval(coco, coco.loadRes(str(tmp_path / "results.json")), kind)
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    ours = evaluate(run, read_truth(tmp_path / "truth.json"), Rule(Extent(masks), boxes=kind == "bbox"))
    assert 0.1 < ours.ap_50_95 < ours.overall.ap < 0.95
    assert (ours.ap_50_95, ours.overall.ap) == pytest.approx(reference.stats[:2])
    by_model = [ours.by_model[entry.model] for entry in CATALOGUE]
    assert [each.ap for each in by_model] == pytest.approx(reference.eval["precision"][0, :, :, 0, 2].mean(axis=0))
    assert [each.recall for each in by_model] == pytest.approx(reference.eval["recall"][0, :, 0, 2])


def test_whole_outlines_by_model_and_visibility(tmp_path):
    truth = read_truth(truth_file(tmp_path, whole_outlines(), info={"iou": 0.95, "scale": [0.5, 2]}))
    assert (truth.rule, truth.scale) == (Rule(Extent.outline, iou=0.95), (0.5, 2))
    result = evaluate(stored_run(tmp_path, {"a.png": pile()}), truth)
    assert (result.overall.labelled, result.overall.detected, result.overall.right) == (3, 3, 2)
    assert [figures.recall for figures in result.by_model.values()] == [None, 1.0, 0.5]
    assert [(band.recall, band.precision) for band in result.by_visibility.values()] == [(0, None), (1, 1), (1, 0.5)]
    assert (result.best_f1, result.best_min_score) == (0.8, 0.9)


def test_pairs_carry_the_true_pose(tmp_path):
    truth = read_truth(truth_file(tmp_path, whole_outlines()))
    labels = truth.labels("a.png")
    paired = pair(stored_run(tmp_path, {"a.png": pile()}).detections("a.png"), labels, truth.rule)
    assert paired == [*labels[:3], None]
    assert np.array_equal(paired[0].transform, at(20, 30))


@pytest.mark.parametrize("rings", [[(20, 30, 60, 40)], [(20, 30, 10, 40), (70, 30, 10, 40)]])
def test_a_model_of_several_pieces_is_compared_by_the_outline_around_them(tmp_path, rings):
    catalogue = (replace(CATALOGUE[0], shape=Shape((rectangle(0, 0, 10, 40), rectangle(50, 0, 10, 40)))),)
    run = stored_run(tmp_path, {"a.png": findings_of([(0, at(20, 30), 0.9)])}, catalogue)
    true = {"image_id": 1, "category_id": 10, "segmentation": [rectangle(*one).ravel().tolist() for one in rings]}
    truth = read_truth(truth_file(tmp_path, [true], info={"masks": "outline", "iou": 0.99}))
    assert pair(run.detections("a.png"), truth.labels("a.png"), truth.rule) == truth.labels("a.png")


def test_ordinary_labels_are_what_shows_and_may_be_boxes(tmp_path):
    run = stored_run(tmp_path, {"a.png": pile()})
    polygon, box = (
        label(10, rectangle(170, 100, 30, 40)),
        {"image_id": 1, "category_id": 10, "bbox": [170, 100, 30, 40]},
    )
    for annotation, boxes in ((polygon, False), ({**box, "segmentation": []}, True)):
        result = evaluate(run, read_truth(truth_file(tmp_path, [annotation], info={"iou": 1})))
        assert (result.rule, result.overall.right, result.by_visibility) == (Rule(Extent.visible, boxes, 1), 1, {})


def test_a_failed_scene_counts_as_missed_and_unshared_scenes_are_left_out(tmp_path):
    run = stored_run(tmp_path, {"a.png": "truncated", "b.png": pile()})
    path = truth_file(tmp_path, whole_outlines(), names=["a.png", "c.png"])
    result = json.loads(CliRunner().invoke(app, ["evaluate", run.url, str(path), "--json"]).stdout)
    assert (result["overall"]["recall"], result["overall"]["detected"]) == (0, 0)
    assert (result["scenes_not_done"], result["scenes_without_truth"], result["images_not_in_run"]) == (1, 1, 1)


def test_the_command_prints_a_table(tmp_path):
    run = stored_run(tmp_path, {"a.png": pile()})
    arguments = ["evaluate", run.url, str(truth_file(tmp_path, whole_outlines())), "--min-score", "0.75"]
    rows = [line.split() for line in CliRunner().invoke(app, arguments).stdout.splitlines()]
    assert ["washer", "2", "1", "1", "1.000", "0.500", "0.667", "0.505"] in rows
    assert ["all", "3", "2", "2", "1.000", "0.667", "0.800", "0.752"] in rows


def test_scenes_are_found_under_longer_and_shorter_names(tmp_path):
    truth = read_truth(truth_file(tmp_path, [], names=["C:\\data\\e\u0301.png", "b.png", "x/c.png", "y/c.png"]))
    images = truth.images_of(["\xe9.png", "day/b.png", "old/y/c.png", "y/c.png", "z/c.png"])
    assert {name: image.id for name, image in images.items()} == {"\xe9.png": 1, "day/b.png": 2, "y/c.png": 4}
    with pytest.raises(DistrecError, match=r"x/c\.png or y/c\.png"):
        truth.labels("c.png")


@pytest.mark.parametrize(
    ("scenes", "message"),
    [
        ({"x/a.png": pile(), "y/a.png": pile()}, r"x/a\.png or y/a\.png"),
        ({"b.png": pile()}, "no scene of the run"),
        ({"a.png": findings_of([], size=(150, 200))}, "labelled as 200 x 150"),
    ],
)
def test_truth_that_does_not_fit_the_run_is_refused(tmp_path, scenes, message):
    with pytest.raises(DistrecError, match=message):
        evaluate(stored_run(tmp_path, scenes), read_truth(truth_file(tmp_path, [])))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"category_id": 7}, "category_id 7 is not in the file"),
        ({"segmentation": None}, "neither a segmentation nor a bbox"),
        ({"segmentation": [[1, 2, 3]]}, "segmentation"),
        ({"visible": 60}, "share from 0 to 1"),
        ({"bbox": [1, 2, None, 4]}, "bbox"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, change, message):
    with pytest.raises(DistrecError, match=rf"truth\.json: annotations\[0\]: .*{message}"):
        read_truth(truth_file(tmp_path, [whole_outlines()[0] | change]))


def test_ids_may_be_floats_or_text(tmp_path):
    annotations = [label(10.0, circle(50, 50, 9), image_id="1"), label("20", circle(50, 50, 9), image_id=1.0)]
    assert [each.model for each in read_truth(truth_file(tmp_path, annotations)).labels("a.png")] == ["plate", "washer"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("[]", "not a COCO data set"),
        ('{"images": [], "annotations": [], "categories": [{"id": 1, "name": null}]}', "its name is empty"),
    ],
)
def test_a_file_that_is_not_coco_is_named(tmp_path, text, message):
    (tmp_path / "truth.json").write_text(text)
    with pytest.raises(DistrecError, match=message):
        read_truth(tmp_path / "truth.json")
