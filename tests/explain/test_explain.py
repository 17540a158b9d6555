import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import distrec
from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.explain.picture import SIDE_PX
from distrec.explain.questions import explain_instance, explain_place
from distrec.explain.reasons import FLAWS
from distrec.likelihood.candidates import MEASURES
from distrec.report.page import write_report
from tests.report.test_page import data_of
from tests.tiles import CENTRES, SCALE, paint, write_tiles


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_tiles(tmp_path_factory.mktemp("explain"), scenes=1)
    twin = np.full((80, 90, 3), 215, np.uint8)
    paint(twin, "look-alike", (45, 40))
    Image.fromarray(twin).save(folder / "models/twin.png")
    distrec.run(folder / "models", folder / "scenes", folder / "run", scale=SCALE, workers=1)
    return folder


@pytest.fixture
def run(folder):
    return distrec.open_run(folder / "run")


def test_an_instance_is_drawn_beside_its_model_with_what_was_found(folder, run):
    index = next(one.index for one in run.detections("0.png") if one.model == "tile")
    arguments = ["explain", run.url, str(folder / "scenes/0.png"), "--instance", str(index), "-o", f"{folder}/why.png"]
    assert "is reported, with a score of" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
    scene, model, parts = (panel[:SIDE_PX] for panel in np.hsplit(np.asarray(Image.open(folder / "why.png"), int), 3))
    middle = np.s_[110:250, 80:280]
    assert abs(scene - model)[middle].mean() < 15
    assert (parts[middle].argmax(axis=2) == 1).mean() > 0.9


def test_it_names_the_rival_that_took_the_place_or_says_that_nothing_was_proposed(run):
    assert "lost its place to twin" in explain_place(run, "0.png", *CENTRES["look-alike"], "tile").lines[0]
    lines = explain_place(run, "0.png", 5, 135).lines
    assert lines[0].startswith("Nothing was proposed at 5,135") and any("--scale 0.9:1.1" in line for line in lines)


def test_the_report_has_each_models_picture(run):
    page = write_report(run)
    views = data_of(page)["views"]
    assert len(views) == 2 and views["0"]["box"] == pytest.approx([15, 16, 61, 49], abs=3)
    assert Image.open(page.parent / views["0"]["picture"]).mode == "RGBA"


def test_every_flaw_can_be_put_into_words_and_mended():
    for flaw in FLAWS:
        measures = dict.fromkeys(MEASURES, 0.5)
        assert flaw.words(measures) and flaw.mended.keys() <= measures.keys()
        assert not flaw.applies(measures | flaw.mended)


def test_a_wrong_question_is_refused_with_its_cause(folder, run):
    for arguments, cause in (
        (("o.png", 1, 1), "did you mean '0.png'"),
        (("0.png", 400, 1), "300 x 140"),
        (("0.png", 1, 1, "tyle"), "did you mean 'tile'"),
    ):
        with pytest.raises(DistrecError, match=cause):
            explain_place(run, *arguments)
    with pytest.raises(DistrecError, match="no 9"):
        explain_instance(run, "0.png", 9)
    shutil.move(folder / "models", folder / "moved")
    with pytest.raises(DistrecError, match=r"no longer at.*--models"):
        explain_instance(run, "0.png", 0)
    assert explain_instance(run, "0.png", 0, str(folder / "moved")).lines
    shutil.move(folder / "moved", folder / "models")
