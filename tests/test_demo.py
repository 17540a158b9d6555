import csv
import zipfile
from pathlib import Path

import numpy as np
from hatchling.builders.wheel import WheelBuilder
from PIL import Image
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.demo import JIGSAW_SET

ROOT = Path(__file__).resolve().parent.parent


def test_the_demo_finds_the_pieces_draws_them_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, again = (CliRunner().invoke(app, ["demo"], catch_exceptions=False) for _ in range(2))
    assert (first.exit_code, again.exit_code) == (0, 0)
    summary = Path("demo-run/summary.txt").read_text()
    assert summary in first.output
    assert summary in again.output

    scenes = sorted((JIGSAW_SET / "scenes").iterdir())
    rows = [line.split() for line in summary.splitlines()[1 : len(scenes) + 1]]
    pieces, found, false_alarms = np.array([row[1:4] for row in rows], int).sum(axis=0)
    assert found >= 0.9 * pieces
    assert false_alarms <= 2
    with Path("demo-run/detections.csv").open(encoding="utf-8-sig") as table:
        assert len(list(csv.DictReader(table))) >= found + false_alarms

    for scene, picture in zip(scenes, sorted(Path("demo-run/preview").iterdir()), strict=True):
        with Image.open(scene) as plain, Image.open(picture) as drawn:
            assert (abs(np.asarray(drawn, int) - np.asarray(plain)) > 40).mean() > 0.002


def test_a_wheel_holds_the_demo_and_all_other_data_of_the_package(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = [
        path for path in (ROOT / "distrec").rglob("*.*") if path.suffix in (".png", ".jpg", ".json", ".html", ".npz")
    ]
    wanted = {path.relative_to(ROOT).as_posix() for path in files}
    assert "distrec/demo/jigsaw/truth.json" in wanted
    with zipfile.ZipFile(wheel) as archive:
        assert wanted <= set(archive.namelist())
