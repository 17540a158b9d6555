"""Job queues, against stand-ins for their commands. scripts/check_queue.py uses the real SLURM and Grid Engine."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import distrec
from distrec.cli import stopping
from distrec.pipeline import queue_jobs, queues
from distrec.pipeline.cluster_files import read_cluster_file
from distrec.pipeline.job_scripts import DriverJob
from distrec.pipeline.queue_jobs import Worker, WorkerJobs
from tests.pipeline.conftest import contents
from tests.pipeline.processes import (
    Gate,
    Process,
    environment,
    listening_hosts,
    talks_to_strangers,
    wait_until,
)

pytest.importorskip("dask_jobqueue")

AWKWARD = 'it\'s "$(touch pwned)" `touch pwned`; $HOME %j *'
COMMANDS = ("sbatch", "squeue", "scancel", "qsub", "qstat", "qdel", "bsub", "bjobs", "bkill")
SYSTEMS = list(queues.QUEUES)


class StandIn:
    """The queue of tests/pipeline/queue.sh."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch = folder / "queue", monkeypatch
        self._folder.mkdir()
        (self._folder / "jobs").touch()
        for name in COMMANDS:
            (self._folder / name).symlink_to(Path(__file__).with_name("queue.sh"))
        self.keys, self.down, self.hold = folder / "our keys", self._folder / "down", self._folder / "hold"
        self.give_jobs({"PATH": f"{self._folder}{os.pathsep}{os.environ['PATH']}", "QUEUE_FOLDER": str(self._folder)})

    def give_jobs(self, variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)

    def file(self, **changes):
        loopback = next(name for name in psutil.net_if_addrs() if name in ("lo", "lo0"))
        settings = {"system": "slurm", "jobs": 1, "cores": 1, "memory": "2GB", "walltime": "1:00:00"}
        settings |= {"interface": loopback, "tls_folder": str(self.keys)} | changes
        self.give_jobs({"QUEUE_SYSTEM": settings["system"]})
        (self._folder / "cluster.json").write_text(json.dumps(settings))
        return str(self._folder / "cluster.json")

    def jobs(self):
        return list(map(int, (self._folder / "jobs").read_text().split()))

    def running(self):
        return list(filter(is_running, self.jobs()))

    def end(self, *jobs):
        for job in jobs:
            os.killpg(job, signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, jobs)))


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queues, "RETRY_WAITS_SECONDS", (0, 0))
    stand_in = StandIn(tmp_path, monkeypatch)
    yield stand_in
    stand_in.end(*stand_in.running())


@pytest.fixture
def waiting_jobs(queue, tmp_path, monkeypatch):
    """Gives a `tend` for jobs that never start, on a clock that moves on by an hour with each call."""
    queue.hold.touch()
    clock = SimpleNamespace(now=1.0)
    monkeypatch.setattr(queue_jobs, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def start(**settings):
        names = []
        jobs = WorkerJobs(read_cluster_file(queue.file(**settings)), tmp_path, lambda name: names.append(name) or "")

        def tend(cpu_seconds_left=None, busy=()):
            clock.now += 3600
            jobs.tend([Worker(names[number], is_busy=True) for number in busy], cpu_seconds_left)

        return tend

    return start


def is_running(job):
    try:
        return psutil.Process(job).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("system", ["pbs", "sge"])
def test_a_submitted_run_finishes_and_leaves_nothing_behind(sample, undisturbed, queue, command, tmp_path, system):
    sample = replace(sample, out=tmp_path / AWKWARD)
    queue.give_jobs(environment())
    status, job, _ = command("submit", queue.file(system=system), *sample.command("--fan-out=batches")[1:])
    assert (status, job.strip().partition(".")[0]) == (0, str(queue.jobs()[0]))
    wait_until(lambda: not queue.running())
    assert "Found" in (sample.out / "logs" / "driver.log").read_text()
    assert len(queue.jobs()) == 2
    assert contents(sample.out) == undisturbed
    assert not list(queue.keys.iterdir()) and not list(tmp_path.rglob("pwned"))


def test_at_its_wall_time_an_lsf_driver_hands_over_to_a_new_job(sample, undisturbed, queue, command, tmp_path):
    gate = Gate(tmp_path, "0009.jpg")
    queue.give_jobs(gate.environment)
    assert command("submit", queue.file(system="lsf"), *sample.command("--fan-out=batches")[1:])[0] == 0
    gate.holder()
    driver, worker = queue.jobs()
    wait_until(lambda: distrec.open_run(sample.out).progress().done)
    os.killpg(driver, signal.SIGUSR2)
    wait_until(lambda: not is_running(driver))
    assert not is_running(worker)
    gate.open()
    wait_until(lambda: not queue.running())
    assert f"Job {queue.jobs()[2]} does the rest" in (sample.out / "logs" / "driver.log").read_text()
    assert contents(sample.out) == undisturbed
    assert not list(queue.keys.iterdir())


def test_slurm_workers_take_only_tls_and_are_replaced_when_killed(sample, undisturbed, queue, tmp_path, monkeypatch):
    monkeypatch.setattr(queue_jobs, "GONE_SECONDS", 0)
    gate = Gate(tmp_path, "0006.jpg")
    queue.give_jobs(gate.environment)

    def kill_the_first_job(progress):
        if gate.is_holding():
            (worker,) = queue.jobs()
            assert listening_hosts(worker) == {"127.0.0.1"}
            assert {key.stat().st_mode & 0o777 for key in queue.keys.glob("*/*")} == {0o600}
            scheduler = re.search(r"tls://127.0.0.1:(\d+)", " ".join(psutil.Process(worker).cmdline()))
            assert not talks_to_strangers(int(scheduler[1]))
            queue.end(worker)
            gate.open()

    sample.run(cluster=queue.file(), workers=None, fan_out="batches", on_progress=kill_the_first_job)
    wait_until(lambda: not queue.running())
    assert len(queue.jobs()) == 2
    assert contents(sample.out) == undisturbed


@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGHUP, "Stopped."), (signal.SIGALRM, "this job has done no scene")]
)
def test_a_driver_that_is_stopped_while_it_waits_leaves_no_job_and_no_key(sample, queue, tmp_path, number, message):
    queue.hold.touch()
    with Process(tmp_path / "log", "distrec", *sample.command("--cluster", queue.file(jobs=2), "--as-job")) as driver:
        wait_until(lambda: "Waiting for workers" in driver.output)
        assert len(queue.running()) == 2
        driver.send_signal(number)
        assert driver.finish() == 128 + number
    assert message in driver.output
    assert (len(queue.jobs()), queue.running(), list(queue.keys.iterdir())) == (2, [], [])


def test_the_drivers_alarm_is_set_from_the_start_of_its_job(monkeypatch):
    alarms = []
    monkeypatch.setattr(signal, "alarm", alarms.append)
    monkeypatch.setattr(stopping, "time", SimpleNamespace(time=lambda: psutil.Process().create_time() + 20))
    for wall_seconds in (3600, 120, 0):
        with stopping.alarm_before(wall_seconds):
            pass
    assert alarms == [3400, 0, 70, 0, 0, 0]


@pytest.mark.parametrize("system", SYSTEMS)
def test_paths_stay_text_in_a_job_script(queue, tmp_path, monkeypatch, system):
    here = tmp_path / AWKWARD
    (here / "logs").mkdir(parents=True)
    monkeypatch.chdir(here)
    python = here / "python"
    python.write_text('#!/bin/sh\nprintf "%s\\0" "$PWD" "$@"\n')
    python.chmod(0o755)
    arguments = [AWKWARD, "two\nlines", "-o", str(here)]
    job = DriverJob(read_cluster_file(queue.file(system=system, python=str(python))), str(here), arguments)
    subprocess.run(["bash", "-c", job.script], cwd=tmp_path, check=True)
    assert job.log.read_text().split("\0")[:-1] == [str(here), "-m", "distrec", "run", *arguments]
    assert not any("pwned" in line for line in job.script.splitlines() if line.startswith("#"))
    assert not list(tmp_path.rglob("pwned"))


def test_a_dry_run_prints_the_script_and_does_nothing(sample, queue, command):
    status, script, _ = command("submit", queue.file(), *sample.command("--mirror", "--dry-run")[1:])
    assert (status, queue.jobs(), sample.out.exists()) == (0, [], False)
    assert re.search(rf"^exec {sys.executable} -m distrec run --cluster=.* --mirror$", script, re.MULTILINE)


@pytest.mark.parametrize(
    ("settings", "option", "message"),
    [
        ({"queue": "absent"}, "--mirror", "sbatch refused the job: sbatch: error: no such queue"),
        ({"system": "lsf", "queue": "absent"}, "--mirror", "bsub refused the job: bsub: error: no such queue"),
        ({}, "--scale=2:1", "scale must be"),
        ({}, "--no-such-option", "--no-such-option"),
        ({}, "absent-scenes", "absent-scenes: no such file"),
        ({}, "--cluster=local", "leave out --cluster"),
    ],
)
def test_mistakes_show_before_the_job_has_waited(sample, queue, command, settings, option, message):
    status, _, messages = command("submit", queue.file(**settings), *sample.command(option)[1:])
    assert (status, queue.jobs()) == (2, [])
    assert message in messages


def test_workers_that_cannot_start_end_the_run_with_their_log(sample, queue, monkeypatch):
    monkeypatch.setattr(queue_jobs, "START_SECONDS", 0.1)
    with pytest.raises(distrec.DistrecError, match=r"(?s)did not connect.*/absent/python: No such file"):
        sample.run(cluster=queue.file(python="/absent/python"), workers=None)


def test_the_number_of_jobs_follows_the_work_that_is_left_and_busy_ones_stay(queue, waiting_jobs):
    tend = waiting_jobs(jobs="2:5")
    for cpu_seconds_left, wanted in ((None, 2), (1e6, 5), (2.5 * queue_jobs.WORK_PER_JOB_SECONDS, 3), (0, 2)):
        tend(cpu_seconds_left, busy=[4] if len(queue.jobs()) == 5 else [])
        wait_until(lambda: len(queue.running()) == wanted)  # noqa: B023
    assert queue.running() == queue.jobs()[::4]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_job_that_leaves_the_queue_before_it_starts_is_replaced_but_not_for_ever(queue, waiting_jobs, system):
    tend = waiting_jobs(system=system, jobs=2)
    tend()
    queue.end(queue.jobs()[0])
    tend()
    assert queue.running() == queue.jobs()[1:] and len(queue.jobs()) == 3
    with pytest.raises(distrec.DistrecError, match="jobs keep leaving the queue"):
        for _ in range(queue_jobs.MOST_FAILED_ROUNDS):
            queue.end(*queue.running())
            tend()


def test_while_the_queue_is_down_its_jobs_are_kept_and_afterwards_more_are_asked_for(queue, waiting_jobs, caplog):
    tend = waiting_jobs(jobs="2:3")
    tend()
    queue.down.touch()
    for _ in range(queue_jobs.MOST_REFUSALS + 1):
        tend(1e6, busy=[0])
    assert caplog.text.count("Socket timed out") == 1
    queue.down.unlink()
    tend(1e6, busy=[0])
    assert queue.running() == queue.jobs() and len(queue.jobs()) == 3


def test_a_queue_that_never_takes_a_job_ends_the_run_with_its_words(queue, waiting_jobs):
    tend = waiting_jobs(system="lsf")
    queue.down.touch()
    tend()
    with pytest.raises(distrec.DistrecError, match="bsub refused the job: bsub: error: Socket timed out"):
        for _ in range(queue_jobs.MOST_REFUSALS):
            tend()


def test_submit_tries_again(queue, monkeypatch):
    queue.file()
    queue.hold.touch()
    queue.down.touch()
    monkeypatch.setattr(queues, "time", SimpleNamespace(sleep=lambda _: queue.down.unlink()))
    assert [int(queues.QUEUES["slurm"].submit_with_retries(""))] == queue.jobs()


@pytest.mark.parametrize(
    ("system", "listing"),
    [
        ("pbs", "1.head me batch a 77 1 1 2gb 01:00 R 00:10\n2.head me batch b 78 1 1 2gb 01:00 C 00:01\n"),
        ("sge", "  1 0.5 a me  r   01/02/2030 10:00:00 all.q@n 1\n  2 0.5 b me  Eqw 01/02/2030 10:00:00  1\n"),
        ("lsf", "1  me  RUN   normal head n a Jan  2 10:00\n2  me  EXIT  normal head n b Jan  2 10:00\n"),
    ],
)
def test_a_job_that_is_listed_but_will_never_run_has_ended(monkeypatch, system, listing):
    monkeypatch.setattr(queues, "_call", lambda command: subprocess.CompletedProcess(command, 0, listing, ""))
    assert queues.QUEUES[system].ended(["1", "2", "3"]) == {"2", "3"}
