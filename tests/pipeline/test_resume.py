"""The same call again does only what is missing."""

import csv
import shutil
from contextlib import nullcontext
from dataclasses import replace

import pytest
from PIL import Image

import distrec
from distrec.features import extraction as features
from distrec.store import layout
from distrec.synth.shapes import pictures
from tests.pipeline.conftest import SCENES, contents


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def assert_equals_a_fresh_run(sample, **options):
    fresh = replace(sample, out=sample.out.with_name("fresh"))
    fresh.run(**options)
    assert contents(sample.out) == contents(fresh.out)


def forbid_extraction(monkeypatch):
    monkeypatch.setattr(features, "extract", lambda *_: pytest.fail("features were extracted again"))


def test_a_finished_run_is_left_as_it_is(sample, undisturbed):
    first = sample.run().summary
    stored = sorted(sample.out.rglob("*"))
    again = sample.run().summary
    assert (first.done, first.reused, first.extracted) == (SCENES, 0, SCENES)
    assert (again.done, again.reused, again.extracted, again.instances) == (SCENES, SCENES, 0, first.instances)
    assert sorted(sample.out.rglob("*")) == stored
    assert contents(sample.out) == undisturbed


def test_added_changed_and_removed_scenes_are_picked_up(sample):
    sample.run()
    shutil.copy(sample.scenes / "0001.jpg", sample.scenes / "0005 again.jpg")
    shutil.copy(sample.scenes / "0002.jpg", sample.scenes / "0003.jpg")
    (sample.scenes / "0004.jpg").unlink()
    summary = sample.run().summary
    assert (summary.done, summary.reused, summary.extracted) == (SCENES, SCENES - 2, 2)
    assert_equals_a_fresh_run(sample)


def test_scenes_under_new_names_are_not_done_again(sample):
    sample.run()
    more = shutil.copytree(sample.scenes, sample.scenes.with_name("more"), ignore=shutil.ignore_patterns("000*"))
    both = replace(sample, scenes=[sample.scenes, more])
    assert both.run().summary.reused == SCENES
    assert_equals_a_fresh_run(both)


def test_an_unreadable_scene_fails_alone_and_is_tried_again(sample, undisturbed):
    scene = sample.scenes / "0003.jpg"
    whole = scene.read_bytes()
    scene.write_bytes(whole[:300])
    run = sample.run(workers=2)
    assert (run.summary.done, run.summary.failed) == (SCENES - 1, 1)
    row = table(sample.out / "scenes.csv")[2]
    assert (row["scene"], row["status"], row["count"]) == ("0003.jpg", "failed", "")
    assert row["error"] == run["0003.jpg"].error != ""
    scene.write_bytes(whole)
    assert sample.run().summary.reused == SCENES - 1
    assert contents(sample.out) == undisturbed


def test_a_passing_fault_is_tried_again_though_the_file_is_unchanged(sample, undisturbed, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(features, "extract", lambda *_: 1 / 0)
        run = sample.run()
    assert run.summary.failed == SCENES
    assert run["0001.jpg"].error.startswith("ZeroDivisionError")
    assert sample.run().summary.failed == 0
    assert contents(sample.out) == undisturbed


def test_a_new_model_is_matched_from_the_stored_features(sample, monkeypatch):
    sample.run()
    Image.fromarray(next(iter(pictures("jigsaw", 1, seed=5).values()))).save(sample.models / "newcomer.png")
    with monkeypatch.context() as patched:
        forbid_extraction(patched)
        run = sample.run()
    assert (run.summary.done, run.summary.reused, run.summary.extracted) == (SCENES, 0, 0)
    assert "newcomer" in run.model_names
    assert_equals_a_fresh_run(sample)


def test_results_of_different_settings_are_kept_apart(sample, undisturbed, monkeypatch):
    sample.run()
    with monkeypatch.context() as patched:
        forbid_extraction(patched)
        assert sample.run(angle=(0, 90)).summary.reused == 0
    assert contents(sample.out) != undisturbed
    assert_equals_a_fresh_run(sample, angle=(0, 90))
    assert sample.run().summary.reused == SCENES
    assert contents(sample.out) == undisturbed


def test_a_threshold_and_a_pixel_size_change_only_the_tables(sample):
    sample.run()
    assert sample.run(min_score=0.05, pixel_size_mm=0.25).summary.reused == SCENES
    row = table(sample.out / "detections.csv")[0]
    assert float(row["x_mm"]) == pytest.approx(0.25 * float(row["x"]), abs=1e-3)
    assert_equals_a_fresh_run(sample, min_score=0.05, pixel_size_mm=0.25)


def test_a_preview_draws_its_scenes_and_counts_towards_the_whole_run(sample, undisturbed):
    assert len(sample.run(limit=3)) == 3
    previews = sorted((sample.out / "preview").iterdir())
    assert [picture.name for picture in previews] == ["1-0001.jpg", "2-0002.jpg", "3-0003.jpg"]
    assert Image.open(previews[0]).size == (400, 300)
    assert sample.run().summary.reused == 3
    assert contents(sample.out) == undisturbed


def test_a_run_inside_the_scenes_folder_is_not_taken_for_scenes(sample):
    inside = replace(sample, out=sample.scenes / "run")
    inside.run(limit=2)
    assert len(inside.run()) == SCENES


@pytest.mark.parametrize("damage", ["remove", "zero", "truncate"])
def test_a_damaged_result_is_detected_and_made_again(sample, undisturbed, damage):
    sample.run()
    chunk = next(sample.out.glob("store.zarr/results/*/*/pose/c*"))
    size = chunk.stat().st_size
    chunk.unlink() if damage == "remove" else chunk.write_bytes(bytes(size if damage == "zero" else 0))
    with pytest.raises(distrec.DistrecError, match="damaged"):
        list(distrec.open_run(sample.out))
    summary = sample.run().summary
    assert summary.reused < SCENES
    assert summary.extracted == 0
    assert contents(sample.out) == undisturbed


def test_missing_features_are_extracted_again_and_never_read_as_zeros(sample, undisturbed):
    sample.run(angle=(0, 90))
    max(sample.out.glob("store.zarr/features/*/*/*/c*"), key=lambda chunk: chunk.stat().st_size).unlink()
    assert sample.run().summary.extracted > 0
    assert contents(sample.out) == undisturbed


@pytest.mark.parametrize(
    "lost", ["store.zarr/scenes/*/*/name/c*", "store.zarr/catalogues/*/points/c*", "*.csv", ".distrec/rows/*/*"]
)
def test_other_lost_files_are_made_again_without_any_matching(sample, undisturbed, lost):
    sample.run()
    next(sample.out.glob(lost)).unlink()
    assert sample.run().summary.reused == SCENES
    assert contents(sample.out) == undisturbed


def test_where_there_are_no_locks_a_second_driver_is_harmless(sample, undisturbed, monkeypatch):
    monkeypatch.setattr(layout, "locked", lambda *_, **__: nullcontext())
    second = []
    first = sample.run(on_progress=lambda _: second or second.append(sample.run()))
    assert first.summary.done == second[0].summary.done == SCENES
    assert contents(sample.out) == undisturbed


def test_a_folder_that_is_not_a_run_is_left_alone(sample):
    sample.out.mkdir()
    (sample.out / "detections.csv").write_text("mine")
    with pytest.raises(distrec.DistrecError, match="not a distrec run"):
        sample.run()
    assert [(file.name, file.read_text()) for file in sample.out.iterdir()] == [("detections.csv", "mine")]
