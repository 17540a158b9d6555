"""Real processes are stopped, killed and starved. Afterwards the results equal those of an undisturbed run."""

import json
import os
import random
import signal

import pytest

import distrec
from tests.pipeline.conftest import SCENES, contents
from tests.pipeline.processes import (
    DaskCluster,
    Gate,
    Process,
    distrec_command,
    environment,
    listening_hosts,
    wait_until,
)


def committed(sample):
    return sum(entry.status == "done" for entry in distrec.open_run(sample.out).entries())


def test_a_driver_that_is_killed_again_and_again(sample, undisturbed):
    """Each kill comes at a random one of the first writes to a part of the run, as it is about to be made."""
    rng = random.Random(0)
    parts = {"run": 2, "scenes/": 4, "features/": 8, "results/": 20}
    for part, writes in parts.items():
        place = sample.out if part == "run" else sample.out / "store.zarr" / part
        killed = distrec_command(
            *sample.command("--workers=2"), kill_in=place, kill_at_write=rng.randint(writes, 2 * writes - 1) // 2 + 1
        )
        assert killed.returncode == -signal.SIGKILL
    sample.run()
    assert contents(sample.out) == undisturbed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_in_the_middle_of_a_scene_loses_nothing_finished(sample, undisturbed, tmp_path, number):
    gate = Gate(tmp_path, "0006.jpg")
    with Process(tmp_path / "log", "distrec", *sample.command("--workers=1"), env=gate.environment) as driver:
        gate.holder()
        if number == signal.SIGKILL:
            wait_until(lambda: committed(sample) == 5)
        os.killpg(driver.pid, number)
        assert driver.finish() == (-number if number == signal.SIGKILL else 128 + number)  # with the scene still held
    assert "Traceback" not in driver.output
    progress = distrec.open_run(sample.out).progress()
    assert (progress.running, progress.done, progress.pending) == (False, 5, SCENES - 5)
    assert not (sample.out / "detections.csv").exists()
    assert sample.run().summary.reused == 5
    assert contents(sample.out) == undisturbed


def test_during_a_run_status_answers_and_a_second_driver_is_refused(sample, undisturbed, tmp_path):
    gate = Gate(tmp_path, "0006.jpg")
    with Process(tmp_path / "log", "distrec", *sample.command("--workers=1"), env=gate.environment) as driver:
        gate.holder()
        with pytest.raises(distrec.DistrecError, match="another 'distrec run'"):
            sample.run(angle=(0, 90))
        wait_until(lambda: distrec.open_run(sample.out).progress().done == 5)
        status = json.loads(distrec_command("status", sample.out, "--json").stdout)
        assert (status["state"], status["done"], status["failed"], status["pending"]) == ("running", 5, 0, 5)
        assert status["seconds_left"] == pytest.approx(5 / status["rate"])
        gate.open()
        assert driver.finish() == 0
    assert contents(sample.out) == undisturbed


def test_a_killed_worker(sample, undisturbed, tmp_path):
    gate = Gate(tmp_path, "0006.jpg")
    command = sample.command("--cluster=local", "--workers=2", "--fan-out=pairs")
    with Process(tmp_path / "log", "distrec", *command, env=gate.environment) as driver:
        worker = gate.holder()
        assert worker != driver.pid
        assert listening_hosts(driver.pid) == {"127.0.0.1"}
        os.kill(worker, signal.SIGKILL)
        gate.open()
        assert driver.finish() == 0, driver.output
    assert contents(sample.out) == undisturbed


def test_a_scene_that_crashes_its_worker_fails_alone(sample, undisturbed):
    command = sample.command("--cluster=local", "--workers=1", "--fan-out=batches")
    finished = distrec_command(*command, crash_on="0006.jpg")
    assert finished.returncode == 1, finished.stderr
    assert "0006.jpg: it crashed its process (Segmentation fault" in finished.stderr
    assert contents(sample.out)[0] == undisturbed[0] | {"0006.jpg": None}


def test_a_scene_that_crashes_a_threaded_run_is_from_then_on_tried_in_a_child(sample, undisturbed, monkeypatch):
    assert distrec_command(*sample.command("--workers=2"), crash_on="0006.jpg").returncode == -signal.SIGSEGV
    with monkeypatch.context() as patched:
        patched.setattr(os, "environ", environment(crash_on="0006.jpg"))  # so only children have the fault
        for _ in range(2):
            assert sample.run()["0006.jpg"].error.startswith("it crashed its process (Segmentation fault")
            assert contents(sample.out)[0] == undisturbed[0] | {"0006.jpg": None}


def test_a_lost_scheduler(sample, undisturbed, tmp_path):
    gate = Gate(tmp_path, "0006.jpg")
    with (
        DaskCluster(tmp_path, gate.environment) as cluster,
        Process(tmp_path / "log", "distrec", *sample.command("--scheduler", cluster.address)) as driver,
    ):
        gate.holder()
        wait_until(lambda: committed(sample))
        cluster.scheduler.kill()
        assert driver.finish() == 2
    assert "lost the scheduler" in driver.output
    assert "Traceback" not in driver.output
    assert 0 < sample.run().summary.reused < SCENES
    assert contents(sample.out) == undisturbed


def test_a_full_disk(sample, undisturbed):
    sample.run(limit=3)
    refused = distrec_command(*sample.command(), disk_full_in="/pose/")
    assert refused.returncode == 2
    assert f"cannot write to {sample.out}: No space left on device" in refused.stderr
    assert not list(sample.out.rglob("*.partial"))
    assert sample.run().summary.reused == 3
    assert contents(sample.out) == undisturbed
