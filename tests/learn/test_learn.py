"""`distrec learn` and the parameter file."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import distrec
from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.core.params import default_params
from distrec.core.settings import Search
from distrec.learn.examples import Examples, examples_of_set
from distrec.learn.files import load_params, save_params
from distrec.learn.fitting import fit_params
from distrec.likelihood.candidates import MEASURES
from distrec.recognition.score import CONTEXT, odds_in_scene
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    write_set(folder, pictures("jigsaw", 6, seed=77), [STYLES["heap"], STYLES["blurred"]], 10, seed=77)
    return folder


def drawn_examples(count=4000, slope=0.5, offset=-1):
    """Examples from known distributions: the true log odds are a line in those of the shipped score."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(count, len(MEASURES + CONTEXT)))
    odds = odds_in_scene(inputs, default_params())
    chances = expit(slope * odds + offset)
    return Examples(inputs, 1.0 * (rng.random(count) < chances), *rng.normal(0, [[7], [0.02]], (2, count)) ** 2)


def test_learned_parameters_are_written_and_used(labelled, tmp_path):
    file = tmp_path / "params.json"
    result = CliRunner().invoke(app, ["learn", str(labelled), "-o", str(file)])
    assert result.exit_code == 0, result.output
    learned, shipped = json.loads(file.read_text()), default_params()
    for name in ("v10", "v20", "sigma1", "sigma2"):
        assert 0.4 < learned[name] / getattr(shipped, name) < 2.5
        assert learned[name] != getattr(shipped, name)
    library, scene = distrec.Library.load(labelled / "models"), labelled / "scenes" / "0001.jpg"
    before, after = ([one.score for one in distrec.recognize(scene, library, params=given)] for given in (None, file))
    assert abs(len(before) - len(after)) <= 2 < len(after)
    assert before != after


def test_the_fits_recover_known_distributions():
    fitted = fit_params([drawn_examples()], replace(default_params(), calibration=(2.0, 1.0)))
    assert (fitted.sigma1, fitted.sigma2) == pytest.approx((7, 0.02 * 2**0.5), rel=0.05)
    assert fitted.v10 == pytest.approx(2.576**2 / 2, rel=0.12)  # 99% of a Gaussian lie within 2.576 sigmas
    assert fitted.calibration == pytest.approx((0.5, -1), abs=0.2)
    assert fitted.score_weights == ()


def test_retraining_learns_what_no_calibration_can_and_survives_its_file(tmp_path):
    examples = drawn_examples(slope=-0.5, offset=0)
    save_params(fit_params([examples], default_params(), retrain=True), tmp_path / "params.json")
    losses = []
    for params in (load_params(tmp_path / "params.json"), fit_params([examples], default_params())):
        odds = odds_in_scene(examples.inputs, params)
        assert expit(odds).mean() == pytest.approx(examples.real.mean(), abs=0.01)
        losses.append(np.mean(np.logaddexp(0, odds) - examples.real * odds))
    assert losses[0] < losses[1] - 0.01


def test_shipped_scores_are_calibrated_on_new_scenes(labelled):
    examples = Examples(*map(np.concatenate, zip(*examples_of_set(labelled, Search()), strict=True)))
    scores = expit(odds_in_scene(examples.inputs, default_params()))
    assert scores.sum() == pytest.approx(examples.real.sum(), rel=0.05)
    assert examples.real[scores > 0.85].mean() >= 0.9


def test_too_little_to_learn_from_is_refused():
    with pytest.raises(DistrecError, match="retraining needs"):
        fit_params([drawn_examples(100)], default_params(), retrain=True)
    with pytest.raises(DistrecError, match="none of the labelled objects"):
        fit_params([drawn_examples(0)], default_params())


def test_a_file_keeps_the_defaults_that_it_leaves_out(tmp_path):
    (tmp_path / "some.yaml").write_text("v20: 0.7\n")
    params = load_params(tmp_path / "some.yaml")
    assert params == replace(default_params(), v20=0.7)
    save_params(params, tmp_path / "all.json")
    assert load_params(tmp_path / "all.json") == params


def test_a_file_of_release_0_1_0_loads_and_the_user_is_told_what_is_not_used(tmp_path, caplog):
    kept = {"v10": 3.1, "v20": 3.9, "sigma1": 5.2, "sigma2": 0.08}
    retired = {"sigma_edge": 0.34, "outline_score": [0.1] * 200, "appearance_score": [1.0, 0.0]}
    (tmp_path / "old.json").write_text(json.dumps(kept | retired))
    assert load_params(tmp_path / "old.json") == replace(default_params(), **kept)
    assert "sigma_edge, outline_score, appearance_score" in caplog.text
    stored = Search.from_json({"scale": [1, 2], "params": kept | retired})
    assert stored.params == replace(default_params(), **kept)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sigma3: 1", "sigma3"),
        ("v10: -1", "positive"),
        ("score_weights: [1, 2, 3]", "numbers"),
        ("calibration: 1", "2 numbers"),
        ("", "no parameters"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(DistrecError, match=rf"bad\.yaml.*{cause}"):
        load_params(tmp_path / "bad.yaml")
