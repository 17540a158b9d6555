"""What run and status print, and their exit status."""

import csv
import errno
import json
import os
import re
import subprocess
import sys
from unittest.mock import Mock

import pytest

from distrec import api
from distrec.cli import console
from distrec.learn.files import load_params
from distrec.store.progress import Progress
from tests.pipeline.conftest import SCENES, contents


def rows(sample):
    with (sample.out / "detections.csv").open(newline="") as table:
        return list(csv.DictReader(table))


def test_a_run_ends_with_the_count_of_each_model(sample, undisturbed, command):
    status, output, _ = command(*sample.command())
    assert (status, contents(sample.out)) == (0, undisturbed)
    models = [row["model"] for row in rows(sample)]
    assert f"Found {len(models)} instances in {SCENES} scenes" in output
    assert all(re.search(rf"^  {model} +{models.count(model)}$", output, re.MULTILINE) for model in models)
    assert "State:     finished" in command("status", sample.out)[1]


def test_a_failed_scene_is_named_with_its_cause(sample, command):
    (sample.scenes / "0004.jpg").write_bytes(b"")
    status, _, messages = command(*sample.command())
    assert status == 1
    assert re.search(r"^  0004.jpg: .*empty", messages, re.MULTILINE)
    progress = json.loads(command("status", sample.out, "--json")[1])
    assert (progress["state"], progress["done"], progress["failed"]) == ("finished", SCENES - 1, 1)


def test_a_region_limits_the_search_and_keeps_the_scenes_coordinates(original, sample, command):
    def near(row, others):
        same = (other for other in others if (other["scene"], other["model"]) == (row["scene"], row["model"]))
        return any(all(abs(float(other[axis]) - float(row[axis])) < 1 for axis in "xy") for other in same)

    assert command(*sample.command("--region=180,10,900,900", "--pixel-size=0.5"))[0] == 0
    inside = [row for row in rows(original) if float(row["x"]) > 250]
    outside = [row for row in rows(original) if float(row["x"]) < 120]
    assert inside and all(near(row, rows(sample)) for row in inside)
    assert outside and not any(near(row, rows(sample)) for row in outside)
    assert all(float(row["y_mm"]) == pytest.approx(float(row["y"]) / 2, abs=1e-3) for row in rows(sample))


def test_a_parameter_file_changes_the_results_but_not_the_features(original, sample, command, tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("calibration: [0.5, 0]\n")
    assert command(*sample.command("--params", file))[0] == 0
    assert contents(sample.out)[0] != contents(original.out)[0]
    assert sample.run(params=load_params(file)).summary.reused == SCENES
    assert sample.run().summary.extracted == 0


def test_a_run_that_finds_nothing_names_the_option_that_narrowed_it(sample, command):
    status, output, errors = command(*sample.command("--limit=1", "--region=5000,5000,50,50"))
    assert status == 0 and "Found 0 instances" in output
    assert "a wider --region" in errors


def test_a_limit_names_its_pictures(sample, command):
    status, output, _ = command(*sample.command("--limit=2"))
    assert (status, len(list((sample.out / "preview").iterdir()))) == (0, 2)
    assert f"{sample.out}/preview" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scale=2:1"], "scale must be MIN:MAX"),
        (["--scale=big"], "expected MIN:MAX"),
        (["--region=1,2,3"], "expected X,Y,WIDTH,HEIGHT"),
        (["--min-score=50"], "between 0.05 and 1"),
        (["--pixel-size=0"], "positive number of millimetres"),
        (["--limit=0"], "--limit"),
        (["--params=absent.yaml"], "absent.yaml: no such file"),
        (["--cluster=absent.yaml"], "absent.yaml: no such file"),
        (["--cluster=local", "--scheduler=inproc://unused"], "only one of"),
        (["absent-scenes"], "absent-scenes: no such file"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(sample, command, options, message):
    status, _, messages = command(*sample.command(*options))
    assert (status, sample.out.exists()) == (2, False)
    assert message in messages


def test_the_status_of_a_folder_that_is_no_run(sample, command):
    assert command("status", sample.scenes) == (2, "", f"distrec: {sample.scenes} is not a distrec run\n")


@pytest.mark.parametrize("part", ["store.zarr", "detections.csv"])
def test_the_status_of_a_part_of_a_run_names_the_run(original, undisturbed, command, part):
    status, _, messages = command("status", original.out / part)
    assert status == 2
    assert messages.endswith(f"give the run's folder, {original.out}\n")


def test_on_a_terminal_progress_is_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm", "COLUMNS": "100"})
    with console.progress_display() as show:
        show(Progress(50, 20, 0, running=True))
    assert re.search("[━-]+.* 20 of 50 scenes done", capsys.readouterr().err)


def test_without_a_terminal_progress_is_a_line_now_and_then(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(console.time, "monotonic", lambda: clock[0])
    with console.progress_display() as show:
        for clock[0] in range(1, 200):
            show(Progress(5000, 2 * clock[0], 1, rate=2.0, running=True))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 6
    assert lines[0].endswith(" 10 of 5,000 scenes done, 1 failed, 2.0 scenes/s, 41 min 34 s left")


def test_help_loads_no_large_library():
    trace = subprocess.run([sys.executable, "-Ximporttime", "-m", "distrec", "-h"], capture_output=True, text=True)
    assert "submit" in trace.stdout
    assert not re.search(r"\| +(numpy|numba|dask|zarr|cv2)$", trace.stderr, re.MULTILINE)


@pytest.mark.parametrize("error", [ZeroDivisionError, EOFError, BrokenPipeError(errno.EPIPE, "")])
def test_a_crash_has_a_status_that_does_not_say_finished(sample, command, monkeypatch, error):
    monkeypatch.setattr(api, "execute", Mock(side_effect=error))
    for stream in ("stdout", "stderr"):  # Typer wraps them after a broken pipe
        monkeypatch.setattr(sys, stream, getattr(sys, stream))
    status, _, messages = command(*sample.command())
    assert status == 3
    assert "Traceback" in messages


def test_a_trial_names_its_own_tables(sample, command):
    sample.run()
    status, output, messages = command(*sample.command("--limit=1", "--min-score=0.9"))
    assert status == 0 and f"Instances: {sample.out}/preview/detections.csv" in output
    assert "9 other scenes" in messages
    assert command(*sample.command("--limit=1", "--min-score=0.9", "--forget-others"))[0] == 0
    assert {row["scene"] for row in rows(sample)} == {"0001.jpg"}
