import json
import re
import shlex
from importlib import resources
from pathlib import Path

import numpy as np
import pandas
import pytest
import supervision
from PIL import Image
from typer.testing import CliRunner

from distrec import open_run, recognize
from distrec.cli.app import app
from distrec.labels.shapes import bounds_around

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
SCENES = 4


def distrec(command):
    program, *arguments = shlex.split(command)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("distrec", 0), result.output
    return result.stdout


def save_review():
    """As the report's page would, with one verdict."""
    left, top, right, bottom = bounds_around((first := open_run("run").detections("0001.jpg")[0]).outline)
    verdict = {"scene": "0001.jpg", "model": first.model, "box": [left, top, right - left, bottom - top]}
    Path("review.json").write_text(json.dumps({"distrec_review": 1, "verdicts": [verdict | {"verdict": "accept"}]}))


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder of someone who has followed the tutorial, and the variables that its Python leaves."""
    folder, variables = tmp_path_factory.mktemp("tutorial"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        distrec(re.search("`(distrec synth .*?)`", TUTORIAL)[1] + f" --scenes {SCENES} --style plain,cut")
        Path("sample/models").rename("models")
        Path("sample/scenes").rename("photos")
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", TUTORIAL, re.DOTALL):
            if language == "python":
                exec(block, variables)
            else:
                for command in block.splitlines():
                    if "--review" in command:
                        save_review()
                    distrec(command)
        yield variables


def test_the_files_that_it_names_are_written(followed):
    named = re.findall(r"`((?:run/|teach/|dataset/|\w+\.png)[\w./]*)`", TUTORIAL)
    assert len(named) >= 6
    assert [path for path in [*named, "overlay.jpg", "to-correct/0001.json"] if not Path(path).exists()] == []


def test_the_yolo_data_set_holds_the_objects(followed):
    data_set = supervision.DetectionDataset.from_yolo("dataset/images", "dataset/labels", "dataset/data.yaml")
    assert len(data_set) == SCENES
    assert sum(len(found) for _, _, found in data_set) == (pandas.read_csv("run/detections.csv").score >= 0.6).sum()
    assert json.loads(distrec("distrec evaluate run sample/truth.json --min-score 0.6 --json"))["overall"]["f1"] > 0.7


def test_the_table_says_how_well_objects_fit_and_which_the_frame_cuts(followed):
    table = pandas.read_csv("run/detections.csv")
    assert 0.5 < table.coverage.median() <= 1 and 0 < table.fit_error.median() < 1
    assert 0 < table.visible[table.cut_by_frame].median() < 1


def test_python_gives_the_rows_of_the_run(followed):
    table = pandas.read_csv("run/detections.csv").query("scene == '0001.jpg'")
    columns = ["scene", "model", "score", "x", "y", "angle_deg", "visible"]
    assert followed["detections"].to_pandas()[columns].to_numpy().tolist() == table[columns].to_numpy().tolist() != []


def test_a_path_an_array_and_a_pil_image_give_the_same(followed):
    image, expected = Image.open("photos/0001.jpg"), followed["detections"].to_pandas().drop(columns="scene")
    for picture in (image, np.asarray(image)):
        found = recognize(picture, followed["library"], scale=(0.5, 2))
        assert found.to_pandas().drop(columns="scene").equals(expected)


def test_the_package_declares_its_types():
    assert resources.files("distrec").joinpath("py.typed").is_file()


def test_exporting_at_a_score_equals_running_at_it(followed):
    strict = pandas.read_csv("run/detections.csv").score.quantile(0.5, "higher")
    distrec(f"distrec run better photos -o strict --scale 0.5:2 --min-score {strict}")
    assert len(pandas.read_csv("strict/detections.csv")) < len(pandas.read_csv("run/detections.csv"))
    for ran, other, score in (("strict", "run", strict), ("run", "strict", 0.5)):
        distrec(f"distrec export {ran} --format coco -o ran.json")
        distrec(f"distrec export {other} --format coco -o exported.json --min-score {score}")
        distrec(f"distrec export {other} --format csv -o exported.csv --min-score {score}")
        assert Path("exported.json").read_bytes() == Path("ran.json").read_bytes()
        assert Path("exported.csv").read_bytes() == Path(ran, "detections.csv").read_bytes()
