"""What a finished run holds outlasts trials, moves, missing disks and the user's own edits."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

import distrec
from distrec.store import folders
from tests.pipeline.conftest import SCENES, contents


@pytest.fixture
def finished(sample):
    sample.run()
    return sample


def names(sample):
    return [entry.ref.name for entry in distrec.open_run(sample.out).entries()]


def batches(sample):
    return sorted(sample.out.glob("store.zarr/[fr]*/*/*"))


@pytest.mark.parametrize("settings", [{}, {"angle": (0, 90)}, {"min_score": 0.99}])
def test_a_limit_or_a_narrower_list_leaves_the_run_whole(finished, undisturbed, settings):
    few = replace(finished, scenes=[finished.scenes / "0002.jpg", finished.scenes / "0007.jpg"])
    for call, options in ((finished, {"limit": 2}), (few, {})):
        run = call.run(**options, **settings)
        assert (len(run), run.summary.done) == (2, 2)
        assert contents(finished.out) == undisturbed
    assert run.tables[1] == ("preview/scenes.csv" if settings else "scenes.csv")
    assert (finished.out / run.tables[1]).read_text().count("\n") == 1 + (2 if settings else SCENES)
    assert sum(run.summary.instances.values()) == sum(len(run.detections(record)) for record in run)


def test_a_subfolder_or_a_new_scene_alone_joins_the_run_under_the_runs_names(sample):
    (sample.scenes / "sub").mkdir()
    (sample.scenes / "0002.jpg").rename(sample.scenes / "sub/0001.jpg")
    sample.run()
    before = names(sample)
    Image.new("RGB", (60, 40)).save(sample.scenes / "sub/new.png")
    run = replace(sample, scenes=sample.scenes / "sub").run()
    assert ([record.ref.name for record in run], run.summary.reused) == (["sub/0001.jpg", "sub/new.png"], 1)
    assert names(sample) == [*before, "sub/new.png"]
    replace(sample, scenes=sample.scenes / "sub").run(forget_others=True)
    assert names(sample) == ["0001.jpg", "new.png"]


def test_missing_scenes_are_counted_aloud_and_come_back_without_work(finished, undisturbed, tmp_path, caplog):
    away = [scene.rename(tmp_path / scene.name) for scene in sorted(finished.scenes.iterdir())[:3]]
    assert len(finished.run()) == SCENES - 3
    assert f"3 of the run's scenes can no longer be found, such as {finished.scenes}/0001.jpg" in caplog.text
    for scene in away:
        scene.rename(finished.scenes / scene.name)
    assert finished.run().summary.reused == SCENES
    assert contents(finished.out) == undisturbed


def linked(old, new):
    new.symlink_to(old)


def copied_with_new_times(old, new):
    shutil.copytree(old, new, copy_function=shutil.copyfile)


@pytest.mark.parametrize("move", [os.rename, linked, copied_with_new_times])
def test_a_collection_is_recognised_in_another_place(finished, undisturbed, tmp_path, caplog, move):
    stored = batches(finished)
    for place in ("second", "third"):
        move(finished.scenes, tmp_path / place)
        finished = replace(finished, scenes=tmp_path / place)
        for _ in range(2):
            assert finished.run().summary.reused == SCENES
        assert distrec.open_run(finished.out)["0001.jpg"].ref.url == f"{finished.scenes}/0001.jpg"
    assert (contents(finished.out), batches(finished)) == (undisturbed, stored)
    assert "no longer" not in caplog.text
    assert finished.run(angle=(0, 90)).summary.extracted == 0


@pytest.mark.parametrize(("scenes", "options"), [("", {"limit": 2}), ("000[12].jpg", {})])
def test_a_trial_in_the_new_place_takes_the_whole_run_along(finished, undisturbed, tmp_path, scenes, options):
    moved = finished.scenes.rename(tmp_path / "moved")
    assert replace(finished, scenes=moved / scenes).run(**options).summary.reused == 2
    assert contents(finished.out) == undisturbed
    assert replace(finished, scenes=moved).run().summary.reused == SCENES


def test_a_trial_on_copies_of_a_few_scenes_leaves_the_originals_in_the_run(finished, tmp_path):
    before = names(finished)
    few = shutil.copytree(finished.scenes, tmp_path / "few", ignore=shutil.ignore_patterns("000*"))
    assert replace(finished, scenes=few).run().summary.reused == 1
    assert names(finished) == ["few/0010.jpg", *(f"scenes/{name}" for name in before)]


def test_other_pictures_with_the_same_names_sizes_and_times_are_not_taken_for_moved(sample, tmp_path):
    pictures = [Image.open(scene) for scene in sorted(sample.scenes.iterdir())]
    for camera, taken in (("left", pictures[:2]), ("right", pictures[2:4])):
        (tmp_path / camera).mkdir()
        for number, picture in enumerate(taken):
            picture.save(tmp_path / camera / f"{number}.bmp")
            os.utime(tmp_path / camera / f"{number}.bmp", (0, 0))
        assert replace(sample, scenes=tmp_path / camera).run().summary.reused == 0
    assert names(sample) == ["left/0.bmp", "left/1.bmp", "right/0.bmp", "right/1.bmp"]


@pytest.mark.parametrize("settings", [{}, {"min_score": 0.9}])
def test_an_edited_table_is_kept(finished, caplog, settings):
    for number in (1, 2):
        (finished.out / "detections.csv").write_text(f"my notes {number}")
        finished.run(**settings)
    assert "detections.csv may have been edited, so it is kept as detections.kept-2.csv" in caplog.text
    tables = {file.name: file.read_text()[:10] for file in finished.out.glob("*.csv")}
    assert tables == {
        "detections.csv": "scene,inst",
        "detections.kept-1.csv": "my notes 1",
        "detections.kept-2.csv": "my notes 2",
        "scenes.csv": "scene,stat",
    }


def test_a_later_call_removes_its_own_overlays_and_no_file_of_the_users(sample):
    sample.run(limit=3)
    for name in ("2-0002.jpg", "mine.txt"):
        (sample.out / "preview" / name).write_text("mine")
    sample.run(min_score=0.9)
    assert sorted(file.name for file in (sample.out / "preview").iterdir()) == ["2-0002.jpg", "mine.txt"]
    sample.run(limit=2, min_score=0.9)
    assert (sample.out / "preview/2-0002.kept-1.jpg").read_text() == "mine"


def test_files_that_another_program_holds_open_as_on_windows_do_not_stop_a_run(finished, undisturbed, monkeypatch):
    def refusing(change):
        def call(*paths, **options):
            if any(Path(path).name in ("detections.csv", "progress.json") for path in paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return change(*paths, **options)

        return call

    with monkeypatch.context() as patched:
        patched.setattr(folders, "IN_USE_WAITS_SECONDS", (0,))
        for name in ("replace", "unlink"):
            patched.setattr(Path, name, refusing(getattr(Path, name)))
        run = finished.run(pixel_size_mm=2)
    assert run.tables == ("detections.new.csv", "scenes.csv")
    assert "x_mm" in (finished.out / "detections.new.csv").read_text()
    finished.run()
    assert sorted(file.name for file in finished.out.glob("*.csv")) == ["detections.csv", "scenes.csv"]
    assert contents(finished.out) == undisturbed
