"""Whole runs on containers: results, resuming, tables, exports and the report."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import distrec
from distrec.export.formats import export
from distrec.inputs.images import as_pixels
from distrec.inputs.scenes.listing import read_scene
from distrec.report.page import write_report
from tests.containers.writers import filmed, is_like, packed, shard
from tests.pipeline.conftest import Sample, contents

NAMES = [
    *("a.tar#day 1/a.jpg", "a.zip#day 1/a.jpg", "belt.mp4#0", "belt.mp4#2", "loose.jpg", "scan.pdf#0", "scan.pdf#1")
]


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def searched(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("containers")
    scenes, picture = folder / "scenes", original.scenes / "0001.jpg"
    scenes.mkdir()
    shutil.copy(picture, scenes / "loose.jpg")
    for name in ("a.tar", "a.zip"):
        packed(scenes / name, {"day 1/a.jpg": picture.read_bytes()})
    with Image.open(picture) as image:
        filmed(scenes / "belt.mp4", [np.array(image.convert("RGB"))] * 3, rate=2)
        image.save(scenes / "scan.pdf", save_all=True, append_images=[image], resolution=300)
    sample = Sample(original.models, scenes, folder / "run")
    assert sample.run(workers=2, min_score=0.05).summary.done == len(NAMES)
    return sample


@pytest.fixture
def moved(searched, tmp_path):
    copies = (shutil.copytree(folder, tmp_path / folder.name) for folder in (searched.scenes, searched.out))
    return Sample(searched.models, *copies)


def test_a_member_gives_the_detections_of_the_loose_file(searched):
    findings = contents(searched.out)[0]
    assert list(findings) == NAMES
    assert findings["a.tar#day 1/a.jpg"] == findings["a.zip#day 1/a.jpg"] == findings["loose.jpg"]
    assert {row["scene"] for row in rows(searched.out / "detections.csv")} == set(NAMES)


def test_the_time_is_in_every_table(searched, tmp_path):
    run, times = distrec.open_run(searched.out), dict.fromkeys(NAMES, "") | {"belt.mp4#0": "0.0", "belt.mp4#2": "1.0"}
    for format, table in (("csv", "detections.csv"), ("scenes", "scenes.csv")):
        export(run, format, tmp_path / table)
        assert (tmp_path / table).read_bytes() == (searched.out / table).read_bytes()
        assert {row["scene"]: row["time_s"] for row in rows(tmp_path / table)} == times
    export(run, "parquet", tmp_path / "a.parquet")
    table = pytest.importorskip("pyarrow.parquet").read_table(tmp_path / "a.parquet")
    assert set(table["time_s"].to_pylist()) == {None, 0.0, 1.0}


def test_exports_and_the_report_have_every_picture(searched, tmp_path, caplog):
    run = distrec.open_run(searched.out)
    export(run, "coco", tmp_path / "found.json")
    images = json.loads((tmp_path / "found.json").read_text())["images"]
    assert [image["file_name"] for image in images[:3]] == ["a.tar_day 1__a.jpg", "a.zip_day 1__a.jpg", "belt_0.png"]
    for image in images:
        copy = as_pixels(tmp_path / "found-images" / image["file_name"])
        assert is_like(copy, read_scene(run[image["distrec_scene"]].ref))
    export(run, "yolo", tmp_path / "yolo")
    assert len(list((tmp_path / "yolo/images").rglob("*.*"))) == len(NAMES)
    assert rows(tmp_path / "yolo/scenes.csv")[3]["time_s"] == "1.0"
    write_report(run, tmp_path / "report")
    assert len(list((tmp_path / "report/pictures").glob("?.jpg"))) == len(NAMES)
    assert "no picture" not in caplog.text


def test_a_moved_and_changed_collection_is_searched_only_where_it_is_new(moved, original, tmp_path):
    assert moved.run(min_score=0.05).summary.reused == len(NAMES)
    members = {"b.jpg": (original.scenes / "0002.jpg").read_bytes(), "c.jpg": b"\xff\xd8"}
    (moved.scenes / "a.tar").write_bytes(shard(members | {"day 1/a.jpg": (moved.scenes / "loose.jpg").read_bytes()}))
    with pytest.raises(distrec.DistrecError, match=r"a\.tar has changed since the run"):
        export(distrec.open_run(moved.out), "cutouts", tmp_path / "cutouts")
    summary = moved.run(min_score=0.05).summary
    assert (summary.reused, summary.done, summary.failed) == (len(NAMES), len(NAMES) + 1, 1)
    assert [row["status"] for row in rows(moved.out / "scenes.csv")[:3]] == ["done", "failed", "done"]


def test_other_options_keep_the_frames_and_scans_that_stay_the_same(moved, command):
    status, printed, _ = command(*moved.command("--every", 0.5, "--dpi", 100, "--min-score", 0.05))
    assert status == 0 and f"{len(NAMES) + 1} scenes ({len(NAMES)} done earlier)" in printed
    status, _, message = command(*moved.command("--every=-1"))
    assert status == 2 and "time between frames" in message


def test_a_cluster_takes_containers_in_batches(searched, tmp_path, client, caplog):
    sample = Sample(searched.models, searched.scenes, tmp_path / "run")
    sample.run(limit=3, min_score=0.05)
    assert len(list(sample.out.glob("preview/*.jpg"))) == 3
    assert sample.run(client=client, workers=None, min_score=0.05).summary.reused == 3
    assert "in batches" in caplog.text
    assert contents(sample.out) == contents(searched.out)
