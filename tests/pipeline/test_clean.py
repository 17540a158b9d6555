"""`distrec clean` removes what the run no longer uses, and nothing else."""

import shutil
import zipfile
from pathlib import Path

import distrec
from distrec.store.folders import open_folder
from distrec.store.progress import Progress, write_heartbeat
from tests.pipeline.conftest import SCENES, contents


def stored(out):
    return {file for file in (out / "store.zarr").rglob("*") if file.is_file()}


def test_other_settings_and_regions_go_and_the_run_stays_whole(sample, undisturbed, command):
    sample.run(region=(0, 0, 200, 150))
    of_the_region = {file for file in stored(sample.out) if "-in-0_0_200_150" in str(file)}
    sample.run()
    before = stored(sample.out)

    status, plan, _ = command("clean", sample.out, "--dry-run")
    assert (status, stored(sample.out)) == (0, before)
    assert "results of other models or settings" in plan
    assert "features of other scenes or regions" in plan

    assert command("clean", sample.out)[:2] == (0, plan.replace("Would remove", "Removing"))
    assert of_the_region
    assert not of_the_region & stored(sample.out)
    assert len([path for path in (sample.out / "store.zarr/results").iterdir() if path.is_dir()]) == 1
    assert contents(sample.out) == undisturbed
    assert command("clean", sample.out)[1] == "Nothing to remove.\n"
    assert sample.run().summary.reused == SCENES
    assert sample.run(angle=(-30, 30)).summary.extracted == 0


def test_the_features_of_the_present_region_stay(sample, command):
    sample.run()
    sample.run(region=(0, 0, 200, 150))
    assert "features of other scenes or regions" in command("clean", sample.out)[1]
    assert sample.run(region=(0, 0, 200, 150), angle=(-30, 30)).summary.extracted == 0


def test_forgotten_scenes_go_and_moved_ones_stay(sample, command):
    first, *others = sorted(sample.scenes.iterdir())
    distrec.run(sample.models, first, sample.out, scale=(0.6, 0.9), workers=1)
    first.unlink()
    sample.run(forget_others=True)
    moved = shutil.move(sample.scenes, sample.scenes.with_name("moved"))
    distrec.run(sample.models, moved, sample.out, scale=(0.6, 0.9), workers=1)
    before = contents(sample.out)
    assert "results of other scenes" in command("clean", sample.out)[1]
    assert contents(sample.out) == before
    assert distrec.open_run(sample.out).progress().done == len(others)


def test_a_run_that_is_going_is_left_alone(sample, command):
    sample.run(region=(0, 0, 200, 150))
    sample.run()
    before = stored(sample.out)
    write_heartbeat(open_folder(sample.out), Progress(SCENES, 0, 0, running=True))
    status, _, message = command("clean", sample.out)
    assert (status, stored(sample.out)) == (2, before)
    assert "is working on" in message


def test_a_run_of_format_1_stays_whole(tmp_path, command):
    zipfile.ZipFile(Path(__file__).parents[1] / "store/format-1.zip").extractall(tmp_path)
    out = next(tmp_path.rglob("store.zarr")).parent
    before = contents(out)
    assert command("clean", out)[0] == 0
    assert contents(out) == before


def test_a_folder_that_is_no_run_is_refused(tmp_path, command):
    assert command("clean", tmp_path)[0] == 2
    assert not list(tmp_path.iterdir())
