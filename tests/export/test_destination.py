import pytest
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.export import destination
from distrec.export.formats import export


def test_a_users_file_is_replaced_only_on_request(run, tmp_path):
    path = tmp_path / "truth.json"
    path.write_text("mine")
    with pytest.raises(DistrecError, match="--overwrite"):
        export(run, "coco", path)
    assert path.read_text() == "mine"
    export(run, "coco", path, overwrite=True)
    assert "annotations" in path.read_text()


def test_an_earlier_export_is_replaced_unless_it_was_edited(run, tmp_path):
    for name, path, edited in (("csv", "out.csv", "out.csv"), ("labelme", "out", "out/a.json")):
        export(run, name, tmp_path / path)
        export(run, name, tmp_path / path, min_score=0.95)
        (tmp_path / edited).write_text("corrected by hand")
        with pytest.raises(DistrecError, match=edited):
            export(run, name, tmp_path / path)
        assert (tmp_path / edited).read_text() == "corrected by hand"


def test_a_cache_that_takes_no_ledger_does_not_fail_the_export(run, tmp_path, monkeypatch):
    monkeypatch.setattr(destination, "cache_folder", lambda: tmp_path / "scenes/a.png")
    assert export(run, "csv", tmp_path / "out.csv").instances == 8
    assert (tmp_path / "out.csv").exists()


def test_exporting_again_removes_its_own_stale_files_and_no_others(run, tmp_path):
    export(run, "cutouts", tmp_path / "out")
    (tmp_path / "out/plate/mine.png").write_text("mine")
    export(run, "cutouts", tmp_path / "out", min_score=0.95, overwrite=True)
    assert sorted(path.name for path in tmp_path.glob("out/*/*")) == ["a_0.png", "mine.png", "sub__a_0.png"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_scenes_are_never_replaced(run, tmp_path, overwrite):
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "scenes").iterdir()}
    with pytest.raises(DistrecError, match="another -o"):
        export(run, "labels", tmp_path / "scenes", overwrite=overwrite)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "scenes").iterdir()} == before


def test_a_changed_scene_stops_the_export_and_leaves_the_last_one(run, tmp_path):
    export(run, "yolo", tmp_path / "out")
    before = sorted(tmp_path.rglob("*"))
    Image.new("RGB", (200, 150)).save(tmp_path / "scenes/sub/a.png")
    for folder in ("out", "new"):
        with pytest.raises(DistrecError, match=r"sub/a\.png has changed"):
            export(run, "yolo", tmp_path / folder)
    assert sorted(tmp_path.rglob("*")) == before
    assert export(run, "yolo", tmp_path / "new", images=False).instances == 8


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("coco", "scenes", "give a file name"),
        ("coco", "new/", "give a file name"),
        ("csv", "-", "cannot go to a pipe"),
        ("yolo", "scenes/a.png", "give a folder name"),
        ("csv", "scenes/a.png/out.csv", "cannot write"),
        ("voc", "out", "format must be one of coco"),
    ],
)
def test_wrong_calls(run, tmp_path, monkeypatch, name, path, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DistrecError, match=message):
        export(run, name, path, overwrite=True)
