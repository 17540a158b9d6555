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
    listeners,
    listening_hosts,
    talks_to_strangers,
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


def assert_resumes_after_five_scenes(sample, undisturbed, driver):
    assert "Traceback" not in driver.output
    progress = distrec.open_run(sample.out).progress()
    assert (progress.running, progress.done, progress.pending) == (False, 5, SCENES - 5)
    assert not (sample.out / "detections.csv").exists()
    assert sample.run().summary.reused == 5
    assert contents(sample.out) == undisturbed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_in_the_middle_of_a_scene_loses_nothing_finished(sample, undisturbed, tmp_path, number):
    gate = Gate(tmp_path, "0006.jpg")
    with Process(tmp_path / "log", "distrec", *sample.command("--workers=1"), env=gate.environment) as driver:
        gate.holder()
        os.killpg(driver.pid, number)
        assert driver.finish() == 128 + number  # with the scene still held
    assert_resumes_after_five_scenes(sample, undisturbed, driver)


def test_a_run_tells_its_status_refuses_a_second_driver_and_keeps_its_commits_if_killed(
    sample, undisturbed, tmp_path, command
):
    gate = Gate(tmp_path, "0006.jpg")
    with Process(tmp_path / "log", "distrec", *sample.command("--workers=1"), env=gate.environment) as driver:
        gate.holder()
        with pytest.raises(distrec.DistrecError, match="another 'distrec run'"):
            sample.run(angle=(0, 90))
        wait_until(lambda: distrec.open_run(sample.out).progress().done == committed(sample) == 5)
        status = json.loads(command("status", sample.out, "--json")[1])
        assert (status["state"], status["done"], status["failed"], status["pending"]) == ("running", 5, 0, 5)
        assert status["seconds_left"] == pytest.approx(5 / status["rate"])
        os.killpg(driver.pid, signal.SIGKILL)
        assert driver.finish() == -signal.SIGKILL
    assert_resumes_after_five_scenes(sample, undisturbed, driver)


def test_local_workers_take_only_tls_and_one_may_be_killed(sample, undisturbed, tmp_path):
    gate = Gate(tmp_path, "0006.jpg")
    command = sample.command("--cluster=local", "--workers=2", "--fan-out=pairs")
    with Process(tmp_path / "log", "distrec", *command, env=gate.environment) as driver:
        worker = gate.holder()
        assert worker != driver.pid
        assert listening_hosts(driver.pid) == {"127.0.0.1"}
        assert not any(talks_to_strangers(address.port) for address in listeners(driver.pid))
        os.kill(worker, signal.SIGKILL)
        gate.open()
        assert driver.finish() == 0, driver.output
    assert contents(sample.out) == undisturbed


def test_a_scene_that_crashes_its_worker_fails_alone(sample, undisturbed):
    command = sample.command("--cluster=local", "--workers=1", "--fan-out=batches")
    finished = distrec_command(*command, crash_on=["0006.jpg"])
    assert finished.returncode == 1, finished.stderr
    assert "0006.jpg: it crashed its process (Segmentation fault" in finished.stderr
    assert contents(sample.out)[0] == undisturbed[0] | {"0006.jpg": None}


def test_each_scene_that_crashes_a_threaded_run_does_so_once_and_is_then_tried_in_a_child(sample, undisturbed):
    crashing = ["0002.jpg", "0003.jpg"]
    for _ in crashing:
        assert distrec_command(*sample.command("--workers=2"), crash_on=crashing).returncode in (-signal.SIGSEGV, 1)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(os, "environ", environment(crash_on=crashing))  # so only children have the fault
        for _ in range(2):
            run = sample.run()
            assert all(run[name].error.startswith("it crashed its process (Segmentation fault") for name in crashing)
            assert contents(sample.out)[0] == undisturbed[0] | dict.fromkeys(crashing)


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
