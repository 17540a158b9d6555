import csv

from typer.testing import CliRunner

from distrec.cli.app import app
from tests.evaluate.test_evaluate import label, truth_file
from tests.results.piles import BAR, PLATE, WASHER, at, circle, findings_of, rectangle
from tests.results.runs import stored_run


def test_each_kind_of_mistake_is_listed_with_a_picture(tmp_path):
    placed = [(PLATE, at(0, 0), 0.9), (PLATE, at(70, 0), 0.8), (BAR, at(185, 0), 0.7), (WASHER, at(0, 80), 0.3)]
    labels = [(10, rectangle(0, 0, 60, 40)), (20, rectangle(70, 0, 60, 40)), (20, circle(30, 110, 30))]
    truth = truth_file(tmp_path, [label(*one) for one in (*labels, (10, rectangle(100, 100, 60, 40)))])
    run, out = stored_run(tmp_path, {"a.png": findings_of(placed)}), tmp_path / "mistakes"
    assert CliRunner().invoke(app, ["evaluate", run.url, str(truth), "-o", str(out)]).exit_code == 0
    assert [row[1:] for row in csv.reader((out / "mistakes.csv").read_text("utf-8-sig").splitlines())][1:] == [
        ["confusion", "washer", "plate", "0.8", "100", "20"],
        ["false alarm", "", "'=bar <b>ü", "0.7", "190", "40"],
        ["miss", "washer", "washer", "0.3", "30", "110"],
        ["miss", "plate", "", "", "130", "120"],
    ]
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.count('href="pictures/1.jpg"') == 4 and "<b>ü" not in page and (out / "pictures/1.jpg").exists()
