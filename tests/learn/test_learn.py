"""`distrec learn` and the parameter file."""

import json
from dataclasses import replace

import numpy as np
import pytest
from distrec.recognition.evidence import MEASURES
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
from distrec.recognition.score import score_network
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    write_set(folder, pictures("jigsaw", 6, seed=77), [STYLES["heap"], STYLES["blurred"]], 10, seed=77)
    return folder


def drawn_examples(count=4000):
    """Examples from known distributions."""
    rng = np.random.default_rng(0)
    measures, beliefs = rng.normal(size=(count, len(MEASURES))), rng.normal(0, 3, count)
    outline_real = rng.random(count) < expit(2 * measures[:, 0] - measures[:, 2])
    belief_real = rng.random(count) < expit(0.5 * beliefs - 1)
    errors = rng.normal(0, 7, count) ** 2, rng.normal(0, 0.02, count) ** 2
    return Examples(measures, outline_real * 1.0, beliefs, belief_real * 1.0, *errors)


def test_learned_parameters_are_written_and_used(labelled, tmp_path):
    file = tmp_path / "params.json"
    result = CliRunner().invoke(app, ["learn", str(labelled), "-o", str(file)])
    assert result.exit_code == 0, result.output
    learned, shipped = json.loads(file.read_text()), default_params()
    for name in ("v10", "v20", "sigma1", "sigma2", "sigma_edge"):
        assert 0.4 < learned[name] / getattr(shipped, name) < 2.5
        assert learned[name] != getattr(shipped, name)
    library, scene = distrec.Library.load(labelled / "models"), labelled / "scenes" / "0001.jpg"
    before, after = ([one.score for one in distrec.recognize(scene, library, params=given)] for given in (None, file))
    assert abs(len(before) - len(after)) <= 2 < len(after)
    assert before != after


def test_the_fits_recover_known_distributions():
    examples = drawn_examples()
    fitted = fit_params([examples], replace(default_params(), appearance_score=(1.0, 0.0)), retrain=True)
    assert (fitted.sigma1, fitted.sigma2) == pytest.approx((7, 0.02 * 2**0.5), rel=0.05)
    assert fitted.v10 == pytest.approx(2.576**2 / 2, rel=0.12)  # 99% of a Gaussian lie within 2.576 sigmas
    assert fitted.appearance_score == pytest.approx((0.5, -1), abs=0.1)
    scores = expit(score_network(fitted.outline_score).log_odds(examples.measures))
    assert examples.outline_real[abs(scores - 0.9) < 0.05].mean() == pytest.approx(0.9, abs=0.04)


def test_shipped_scores_are_calibrated_on_new_scenes(labelled):
    examples = Examples(*map(np.concatenate, zip(*examples_of_set(labelled, Search()), strict=True)))
    scores = expit(score_network(default_params().outline_score).log_odds(examples.measures))
    assert scores.sum() == pytest.approx(examples.outline_real.sum(), rel=0.05)
    assert examples.outline_real[scores > 0.85].mean() >= 0.9


def test_more_evidence_never_lowers_the_shipped_score():
    network, measures = score_network(default_params().outline_score), drawn_examples(200).measures
    for step in np.diag(list(MEASURES.values())):
        assert (network.log_odds(measures + 0.1 * step) >= network.log_odds(measures) - 1e-9).all()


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


@pytest.mark.parametrize(
    ("text", "cause"),
    [("sigma3: 1", "sigma3"), ("v10: -1", "positive"), ("outline_score: [1, 2]", "numbers"), ("", "no parameters")],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(DistrecError, match=rf"bad\.yaml.*{cause}"):
        load_params(tmp_path / "bad.yaml")
