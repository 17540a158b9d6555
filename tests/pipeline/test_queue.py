"""Job queues, against a stand-in for sbatch that runs each script at once. scripts/check_slurm.py uses the real one."""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import distrec
from distrec.pipeline import queue_jobs
from distrec.pipeline.cluster_files import read_cluster_file
from distrec.pipeline.job_scripts import DriverJob
from tests.pipeline.conftest import contents
from tests.pipeline.processes import Gate, distrec_command, listening_hosts, wait_until

pytest.importorskip("dask_jobqueue")

AWKWARD = 'it\'s "$(touch pwned)" `touch pwned`; $HOME %j *'


@pytest.fixture
def queue(tmp_path, monkeypatch):
    record = tmp_path / "jobs"
    record.touch()
    monkeypatch.setenv("PATH", f"{Path(__file__).parent / 'queue'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("QUEUED_JOBS", str(record))
    monkeypatch.chdir(tmp_path)

    def file(**changes):
        loopback = next(name for name in psutil.net_if_addrs() if name in ("lo", "lo0"))
        settings = {"system": "slurm", "jobs": 1, "cores": 1, "memory": "2GB", "walltime": "1:00:00"}
        settings |= {"interface": loopback, "tls_folder": str(tmp_path / "our keys")}
        (tmp_path / "cluster.json").write_text(json.dumps(settings | changes))
        return str(tmp_path / "cluster.json")

    def jobs():
        return list(map(int, record.read_text().split()))

    yield SimpleNamespace(file=file, jobs=jobs)
    for job in filter(is_running, jobs()):
        subprocess.run(["scancel", str(job)])


def is_running(job):
    try:
        return psutil.Process(job).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_submitted_run_uses_tls_and_replaces_a_job_that_ends(sample, undisturbed, queue, tmp_path):
    sample, gate = replace(sample, out=tmp_path / AWKWARD), Gate(tmp_path, "0006.jpg")
    submitted = distrec_command("submit", queue.file(), *sample.command("--fan-out=batches")[1:], **gate.faults)
    assert submitted.returncode == 0, submitted.stderr
    gate.holder()
    driver, worker = queue.jobs()
    assert submitted.stdout == f"{driver}\n"
    assert listening_hosts(driver) == listening_hosts(worker) == {"127.0.0.1"}
    assert {key.stat().st_mode & 0o777 for key in tmp_path.glob("our keys/*/*")} == {0o600}

    port = re.search(r"tls://127.0.0.1:(\d+)", " ".join(psutil.Process(worker).cmdline()))[1]
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection(("127.0.0.1", port)) as plain, suppress(ssl.SSLError, ConnectionError):
        assert keyless.wrap_socket(plain).recv(1) == b""  # with a key, the scheduler would send its greeting

    subprocess.run(["scancel", str(worker)], check=True)
    gate.open()
    wait_until(lambda: not any(map(is_running, queue.jobs())))
    assert "Found" in (sample.out / "logs" / "driver.log").read_text()
    assert len(queue.jobs()) == 3
    assert contents(sample.out) == undisturbed
    assert not list(tmp_path.glob("our keys/*")) and not list(tmp_path.rglob("pwned"))


@pytest.mark.parametrize("system", ["slurm", "pbs", "sge", "lsf"])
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
        ({"queue": "absent"}, "--mirror", "sbatch refused the job: sbatch: error: invalid partition"),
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
    monkeypatch.setattr(queue_jobs, "START_SECONDS", 0.5)
    with pytest.raises(distrec.DistrecError, match=r"(?s)did not connect.*/absent/python: No such file"):
        sample.run(cluster=queue.file(python="/absent/python"), workers=None)


def test_the_number_of_jobs_follows_the_work_that_is_left(queue, tmp_path):
    file = read_cluster_file(queue.file(jobs="2:5", prologue="exec sleep 600"))
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with queue_jobs.worker_jobs(file, str(tmp_path / "run"), options) as jobs:
        for cpu_seconds_left, wanted in ((None, 2), (1e6, 5), (2.5 * queue_jobs.WORK_PER_JOB_SECONDS, 3), (0, 2)):
            jobs.tend(cpu_seconds_left)
            wait_until(lambda: sum(map(is_running, queue.jobs())) == wanted)  # noqa: B023
    wait_until(lambda: not any(map(is_running, queue.jobs())))
