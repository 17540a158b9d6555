"""A run of each format there has been opens whole. scripts/make_store_fixture.py made them; never make one again."""

import csv
import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr
from PIL import Image

import distrec
from distrec.inputs.scenes.listing import list_scenes, present_fingerprints
from distrec.inputs.scenes.refs import SceneRef
from distrec.store.batches import read_batch, scene_key
from distrec.store.folders import DiskFolder
from distrec.store.groups import write_group
from distrec.store.layout import FORMAT_VERSION, in_store
from distrec.store.listings import read_section


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path)
    return tmp_path


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_scene_has_the_standing_that_its_table_gave(folder):
    run = distrec.open_run(folder)
    written = [(row["scene"], row["status"], row["error"]) for row in table(folder / "scenes.csv")]
    assert [(record.ref.name, record.status, record.error) for record in run] == written
    assert (run.progress().done, run.progress().failed, run.pixel_size_mm) == (4, 1, 0.25)
    for row in table(folder / "scenes.csv"):
        if row["status"] == "done":
            assert run.detections(row["scene"]).stranger_count == (
                int(row["strangers"]) if row.get("strangers") else None
            )
    assert [run[name].ref.page for name in ("Würfel 100%.jpg", "pages.tif#1")] == [None, 1]


def test_every_instance_is_what_its_table_gave(folder):
    run, rows = distrec.open_run(folder), table(folder / "detections.csv")
    found = [(record.ref.name, one) for record in run if record.status == "done" for one in run.detections(record)]
    assert any(row["occluded_by"] for row in rows) and len({row["cues"] for row in rows}) > 1
    for (scene, instance), row in zip(found, rows, strict=True):
        assert (scene, instance.model, instance.cues) == (row["scene"], row["model"], row["cues"])
        assert instance.occluded_by == tuple(map(int, row["occluded_by"].split()))
        assert instance.overlaps == tuple(map(int, row.get("overlaps", "").split()))
        assert instance.runner_up == (row.get("runner_up") or None)
        for column, value in (("missing", instance.missing), ("grip_x", instance.points.get("grip", [None])[0])):
            assert value == (pytest.approx(float(row[column]), abs=0.01) if row.get(column) else None)
        for column in ("score", "x", "y", "angle_deg", "scale", "visible", "coverage", "fit_error"):
            assert getattr(instance, column) == pytest.approx(float(row[column]), abs=0.01)


def test_the_features_are_what_plain_zarr_reads(folder):
    run, store = distrec.open_run(folder), zarr.open(folder / "store.zarr", mode="r")
    batches = dict(store[run.state.features].groups())
    assert sum(len(batch.attrs["scenes"]) for batch in batches.values()) == 4
    for name, batch in batches.items():
        scenes = read_batch(run.folder, in_store(f"{run.state.features}/{name}"))
        for array in batch.attrs["arrays"]:
            assert b"".join(scene[array].tobytes() for scene in scenes) == batch[array][:].tobytes()


def test_a_newer_format_is_refused(folder):
    zarr.open(folder / "store.zarr", mode="r+").attrs["distrec_format"] = FORMAT_VERSION + 1
    with pytest.raises(distrec.DistrecError, match="install a newer one"):
        distrec.open_run(folder)


def test_a_picture_is_known_to_be_unchanged_by_its_fingerprint_in_format_1(tmp_path):
    path = tmp_path / "a.png"
    Image.new("L", (4, 4)).save(path)
    stamp = f"{path.stat().st_size}-{path.stat().st_mtime_ns}"
    hashed = hashlib.blake2b(f"{path}\0\0{stamp}".encode(), digest_size=12).hexdigest()
    assert present_fingerprints(str(path)) == {hashed, list_scenes(path)[0].fingerprint}


def test_a_password_in_a_listing_of_format_1_is_not_passed_on(tmp_path):
    stored = SceneRef("a.jpg?token=hunter2", "https://me:hunter2@host/a.jpg?token=hunter2", None, "stamp")
    texts = {field: np.array([getattr(stored, field)], "T") for field in ("name", "url", "fingerprint")}
    write_group(DiskFolder(tmp_path), "listing/000000", texts | {"page": np.array([-1])}, {})
    (ref,) = read_section(DiskFolder(tmp_path), "listing", 0)
    assert (ref.name, ref.url, scene_key(ref)) == ("a.jpg", "https://host/a.jpg", scene_key(stored))
