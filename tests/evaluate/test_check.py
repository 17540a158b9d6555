import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.cli.statuses import SomeScenesFailed
from distrec.core.errors import DistrecError
from distrec.export.formats import export
from tests.results.piles import PLATE, WASHER, at, findings_of, rectangle, with_defect, with_strangers
from tests.results.runs import stored_run

KIT = [(PLATE, at(10, 10), 0.9), (WASHER, at(100, 10), 0.9), (WASHER, at(100, 80), 0.7)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    outcomes = {
        "=good.png": with_strangers(findings_of(KIT)),
        "chipped.png": with_defect(findings_of(KIT), 0, rectangle(10, 10, 10, 12)),
        "short.png": findings_of([*KIT[:2], (PLATE, at(10, 80), 0.8)]),
        "stranger.png": with_strangers(findings_of(KIT), rectangle(10, 100, 20, 20)),
    }
    return stored_run(tmp_path_factory.mktemp("kits"), outcomes)


def check(run, path, text, *options):
    """The lines that are printed, and whether all passed."""
    path.write_text(text, encoding="utf-8")
    result = CliRunner().invoke(app, ["check", run.url, str(path), *options])
    if result.exception and not isinstance(result.exception, SomeScenesFailed):
        raise result.exception
    return result.stdout.splitlines(), not result.exception


@pytest.mark.parametrize(
    ("name", "text"),
    [("kit.yaml", "plate: 1\nwasher: 2"), ("kit.json", '{"plate": 1, "washer": 2}'), ("kit.csv", "plate;washer\n1;2")],
)
def test_one_kit_serves_all_scenes(run, tmp_path, name, text):
    lines, passed = check(run, tmp_path / name, text)
    assert not passed
    assert lines[:3] == [
        "short.png: missing 1 washer; extra 1 plate",
        "stranger.png: 1 stranger",
        "2 of 4 scenes passed.",
    ]


def test_ranges_thresholds_strangers_and_defects(run, tmp_path):
    kit = tmp_path / "kit.yaml", "plate: any\nwasher: 1:2", "--allow-strangers"
    assert check(run, *kit) == (["4 of 4 scenes passed."], True)
    assert check(run, *kit, "--max-defect", "0.04")[0][0] == "chipped.png: defective 1 plate"
    assert check(run, *kit, "--max-defect", "0.06")[1]
    assert check(run, *kit, "--min-score", "0.95")[0][0] == "=good.png: missing 1 washer; 3 strangers"
    first = json.loads(check(run, tmp_path / "kit.yaml", "plate: 1", "--json")[0][0])
    assert (first["passed"], first["extra"], first["strangers"]) == (False, {"washer": 2}, 0)


def test_the_counts_export_has_a_column_per_model_and_can_be_the_expectation(run, tmp_path):
    export(run, "counts", tmp_path / "counts.csv")
    text = (tmp_path / "counts.csv").read_text("utf-8")
    assert text.splitlines() == [
        "\ufeffscene,status,plate,washer,'=bar <b>ü,strangers",
        "'=good.png,done,1,2,0,0",
        "chipped.png,done,1,2,0,",
        "short.png,done,2,1,0,",
        "stranger.png,done,1,2,0,1",
    ]
    assert check(run, tmp_path / "a.csv", text, "--allow-strangers")[1]


def test_a_scene_that_cannot_be_compared_does_not_pass(tmp_path):
    run = stored_run(tmp_path, {"a.png": "truncated", "b.png": None, "c.png": findings_of([])})
    lines, passed = check(run, tmp_path / "a.csv", "scene,plate\na.png,0\nb.png,\n\nz.png,0\n")
    causes = ["truncated", "it is still pending", "the table has no row for it", "the run has no such scene"]
    assert ([line.partition("not checked: ")[2] for line in lines[:4]], passed) == (causes, False)
    export(run, "counts", tmp_path / "counts.csv", models=["plate"])
    rows = np.loadtxt(tmp_path / "counts.csv", str, delimiter=",", encoding="utf-8-sig")
    assert rows[:, 2].tolist() == ["plate", "", "", "0"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "", "it is empty"),
        ("a.yaml", "wascher: 1", "no model called 'wascher'; did you mean 'washer'"),
        ("a.yaml", "washer: -1", "washer: expected a count"),
        ("a.yaml", "washer: 1.5", "washer: expected a count"),
        ("a.yaml", "washer:", "washer: expected a count"),
        ("a.yaml", "washer: 3:2", "washer: expected a count"),
        ("a.csv", "scene,washer\n", "rows of counts"),
        ("a.csv", "washer\n1\n2\n", "needs 'scene'"),
        ("a.csv", "scene,washer,washer\na,1,2\n", "two columns"),
        ("a.csv", "scene,washer\na,1\na,2\n", "line 3: the scene a has a row already"),
        ("a.csv", "scene,washer\na,1,2\n", "line 2: expected 2 cells"),
    ],
)
def test_a_mistake_in_the_file_is_named(run, tmp_path, name, text, message):
    with pytest.raises(DistrecError, match=f"{re.escape(name)}.*{message}"):
        check(run, tmp_path / name, text)
