"""`distrec learn -o FOLDER`."""

import json

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import distrec
from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.learn.calibrating import corrected, cross_validated, fit_to_labels, fit_to_spread
from distrec.learn.trials import FALSE, Trial, outcome_of
from distrec.recognition.calibration import TERMS
from tests.tiles import CENTRES, SCALE, write_tiles


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_tiles(tmp_path_factory.mktemp("improving"))
    (folder / "models/models.yaml").write_text("tile: {angle: [-20, 20], holes: false}")
    distrec.run(folder / "models", folder / "scenes", folder / "run", scale=SCALE, workers=1)
    return folder


def learn(*arguments):
    return CliRunner().invoke(app, ["learn", *map(str, arguments)], catch_exceptions=False).output


def found_in(folder, models):
    found = distrec.recognize(folder / "scenes/2.png", distrec.Library.load(models), scale=SCALE)
    return sorted(min(CENTRES, key=lambda kind: abs(CENTRES[kind][0] - one.x)) for one in found)


def test_labels_add_the_view_that_was_lacking_and_keep_the_settings(folder, tmp_path):
    assert "back" not in found_in(folder, folder / "models")
    printed = learn(folder, "-o", tmp_path / "better").splitlines()
    assert "before" in printed[2] and next(line for line in printed if "kept" in line).split()[-2] == "1.000"
    assert found_in(folder, tmp_path / "better") == ["back", "front"]
    entry = yaml.safe_load((tmp_path / "better/models.yaml").read_text())["tile"]
    assert entry["angle"] == [-20, 20] and entry["views"][0] == {"picture": "tile/0.png", "holes": False}


def test_verdicts_on_two_scenes_mend_the_third(folder, tmp_path):
    said = ("accept", [20, 26, 61, 49]), ("reject", [120, 26, 61, 49]), ("miss", [216, 22, 69, 57])
    verdicts = [{"scene": f"{n}.png", "model": "tile", "verdict": v, "box": box} for n in (0, 1) for v, box in said]
    (tmp_path / "review.json").write_text(json.dumps({"distrec_review": 1, "verdicts": verdicts}))
    learn(folder / "run", "--review", tmp_path / "review.json", "-o", tmp_path / "better")
    assert found_in(folder, tmp_path / "better") == ["back", "front"]


def test_a_run_with_too_little_in_it_gives_the_models_as_they_were(folder, tmp_path):
    assert "No change helped" in learn(folder / "run", "-o", tmp_path / "same")
    assert found_in(folder, tmp_path / "same") == found_in(folder, folder / "models")


def test_a_counter_example_takes_its_place_and_a_calibration_moves_the_score(folder, tmp_path, caplog):
    views = [
        {"picture": str(folder / "models/tile.png")},
        {"picture": str(folder / "scenes/0.png"), "box": [105, 10, 90, 80], "counter_example": True},
    ]
    for calibration, expected in (({"offset": 20}, ["front"]), ({"offset": -20}, []), ({"ofset": -20}, ["front"])):
        (tmp_path / "models.yaml").write_text(yaml.safe_dump({"tile": {"views": views, "calibration": calibration}}))
        assert [kind for kind in found_in(folder, tmp_path / "models.yaml") if kind != "back"] == expected
    assert "unknown term 'ofset'" in caplog.text


@pytest.mark.parametrize("fit", [fit_to_labels, fit_to_spread])
def test_a_fit_finds_the_measure_that_tells_in_this_collection(fit):
    rng, count = np.random.default_rng(0), 300
    is_real, numbers = rng.random(count) < 0.5, np.zeros(count, int)
    terms = np.c_[np.ones(count), rng.normal(size=(count, len(TERMS) - 1))]
    terms[:, 1] = 1.5 * terms[:, 1] + np.where(is_real, 1.5, -1.5)
    terms[:, 2:8] += 3 * is_real[:, None]
    trial = Trial(np.arange(count) % 5, *[numbers] * 3, np.where(is_real, 0, FALSE), terms[:, 1], numbers, terms)
    odds = trial.log_odds, cross_validated(fit, trial, 1), corrected(trial, fit(trial, 1))
    before, *after = (outcome_of(trial, one, is_real.sum()).errors for one in odds)
    assert max(after) < before / 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run -o models/better", "would mix"),
        ("run -o scenes", "not empty"),
        ("run --mirror -o new", "its own options"),
        (". --review truth.json -o new", "is no run"),
        ("run --review truth.json -o new", r"truth\.json is not a review"),
        ("scenes -o new", "--models"),
        ("run run -o new", "one SOURCE"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    with pytest.raises(DistrecError, match=cause):
        learn(*arguments.split())
    assert not (folder / "new").exists()
