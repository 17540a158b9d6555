import re

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.report.model_sheet import HOLE, OUTLINE
from tests.inputs import parts


def models(*words):
    return CliRunner().invoke(app, ["models", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    parts.save(tmp_path / "models/bracket.png", parts.mask(parts.placed(parts.bracket(), 0)))
    parts.save(tmp_path / "models/washer.png", parts.mask(parts.placed(parts.washer())))
    return tmp_path / "models"


def test_the_table_and_picture_show_what_was_understood(folder, tmp_path, caplog):
    parts.save(folder / "book.png", parts.printed())
    (folder / "models.yaml").write_text("washer: {scale: [1, 2]}")
    lines = models(folder, "-o", tmp_path / "sheet.png").stdout.splitlines()
    assert [re.split(" {2,}", line) for line in lines[1:4]] == [
        ["book", "whole picture", "150 x 200", "0", "appearance", "none"],
        ["bracket", "one piece", "120 x 90", "1", "outline", "none"],
        ["washer", "one piece", "110 x 110", "1", "outline", "round", "scale 1:2"],
    ]
    assert not caplog.messages
    _, bracket, _ = np.hsplit(np.array(Image.open(tmp_path / "sheet.png"), int), 3)
    for colour in (OUTLINE, HOLE):
        assert np.count_nonzero(np.abs(bracket - colour).max(axis=2) < 60) > 50


def test_a_models_own_settings_are_listed_and_take_effect(folder, tmp_path):
    parts.save(folder / "book.png", parts.printed())
    (folder / "models.yaml").write_text("book: {cues: outline, mirror: no}\nwasher: {symmetry: 4, angle: [-5, 5]}")
    lines = models(folder, "-o", tmp_path / "sheet.png").stdout.splitlines()
    book, _, washer = (re.split(" {2,}", line)[4:] for line in lines[1:4])
    assert book == ["outline", "2-fold", "mirror false, cues outline"]
    assert washer == ["outline", "4-fold", "angle -5:5, symmetry"]


def test_weak_models_and_pairs_that_cannot_be_told_apart_are_warned_of(folder, tmp_path, caplog):
    parts.save(folder / "turned.png", parts.mask(parts.placed(parts.bracket(), 40)))
    (folder / "models.yaml").write_text("washer: {scale: [0.05, 0.1]}")
    models(folder, "-o", tmp_path / "sheet.png")
    assert re.search(r"bracket and turned .*cannot be told apart", caplog.text)
    assert re.search(r"washer .*may be missed", caplog.text)


def test_the_picture_never_becomes_a_model_or_replaces_a_file(folder, tmp_path):
    with pytest.raises(DistrecError, match="among the models"):
        models(folder, "-o", folder / "sheet.png")
    (tmp_path / "mine.png").write_text("mine")
    with pytest.raises(DistrecError, match="--overwrite"):
        models(folder, "-o", tmp_path / "mine.png")
    assert (tmp_path / "mine.png").read_text() == "mine"
