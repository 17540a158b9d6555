"""Run `distrec submit` on a real SLURM of one node, which this script starts on loopback and stops again.

    apt-get install --no-install-recommends slurmctld slurmd slurm-client munge
    python scripts/check_slurm.py          (as root; about three minutes)

One job of workers is cancelled and the next reaches its wall time. The run must finish all the same, with the
results of a threaded run, and nothing of it may listen beyond loopback or outlast it.
"""

import csv
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil
from measuring import DISTREC, cost_of, repeated, scale_option

import distrec

Result = TypeVar("Result")

DISTINCT_SCENES = 20
TRIAL_SCENES = 300  # timed, in order to choose how many outlast a job
WORK_SECONDS = 130  # SLURM's shortest wall time is a minute, and it looks every 30 s
PATIENCE_SECONDS = 900

SLURM_CONF = """\
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES State=UP
"""

CLUSTER_FILE = """\
system: slurm
jobs: 1
cores: 1
memory: 2GB
walltime: 00:01:00
interface: lo
tls_folder: {folder}/keys
driver:
  walltime: 00:20:00
"""


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def wait_for(condition: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit("FAILED: waited in vain")
        time.sleep(0.5)
    return result


def check(claim: str, holds: object) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def jobs(name: str, states: str) -> list[str]:
    return output_of("squeue", "--noheader", "--format=%i", f"--name={name}", f"--states={states}").split()


@contextmanager
def slurm(folder: Path) -> Iterator[list[int]]:
    """Start SLURM, point this process's commands at it, and yield the ids of its daemons."""
    folder.mkdir()
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, ports=(free_port(), free_port())))
    output_of("mungekey", "--create", f"--keyfile={folder}/key")
    munge_files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
    munged = ["munged", "--foreground", f"--socket={folder}/munge.sock", *munge_files]
    with ExitStack() as started:
        daemons = []
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]):
            daemons.append(started.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            started.callback(daemons[-1].terminate)
            wait_for((folder / "munge.sock").exists)
        wait_for(lambda: output_of("sinfo", "--noheader", "--format=%T") == "idle")
        try:
            yield [daemon.pid for daemon in daemons]
        finally:
            output_of("scancel", "--partition=debug")
            wait_for(lambda: not output_of("squeue", "--noheader"))


def listening_hosts(daemons: list[int]) -> set[str]:
    """Of the daemons and of all that runs in their jobs."""
    in_jobs = [int(line.split()[0]) for line in output_of("scontrol", "listpids").splitlines()[1:]]
    listeners = (found for found in psutil.net_connections() if found.status == psutil.CONN_LISTEN)
    return {found.laddr[0] for found in listeners if found.pid in (*daemons, *in_jobs)}


def scenes_done(run: Path) -> int:
    with suppress(distrec.DistrecError):  # while the driver starts
        return distrec.open_run(run).progress().done
    return 0


def rows_by_scene(run: Path) -> dict[str, list[list[str]]]:
    rows = defaultdict(list)
    with (run / "detections.csv").open(newline="") as table:
        for scene, *row in list(csv.reader(table))[1:]:
            rows[scene].append(row)
    return rows


def main(scratch: Path) -> None:
    scratch.chmod(0o755)  # munge refuses a socket that not everyone can reach
    labelled, threaded, queued = scratch / "set", scratch / "threaded", scratch / "it's a $(run); really"
    output_of(*DISTREC, "synth", "generated:jigsaw", "-o", labelled, "--style=plain", f"--scenes={DISTINCT_SCENES}")
    models, scale = labelled / "models", scale_option(labelled)
    output_of(*DISTREC, "run", models, labelled / "scenes", "-o", threaded, scale)
    trial = repeated(labelled / "scenes", TRIAL_SCENES, scratch / "trial")
    short, long = (
        cost_of(*DISTREC, "run", models, scenes, "-o", tempfile.mkdtemp(dir=scratch), scale, "--workers=1")
        for scenes in (labelled / "scenes", trial)
    )
    cpu_per_scene = (long.cpu_seconds - short.cpu_seconds) / (TRIAL_SCENES - DISTINCT_SCENES)
    share_of_a_core = min(long.cpu_seconds / long.wall_seconds, 1)
    count = round(WORK_SECONDS * share_of_a_core / cpu_per_scene)
    scenes = repeated(labelled / "scenes", count, scratch / "many scenes")
    (scratch / "cluster.yaml").write_text(CLUSTER_FILE.format(folder=scratch))

    with slurm(scratch / "slurm") as daemons:
        arguments = models, scenes, "-o", queued, scale, "--fan-out=batches", "--dashboard"
        driver = output_of(*DISTREC, "submit", scratch / "cluster.yaml", *arguments)
        check("submit prints the job's id", jobs("distrec", "all") == [driver])
        wait_for(lambda: scenes_done(queued) or not jobs("distrec", "pending,running"))
        print(output_of(*DISTREC, "status", queued))
        check("everything listens on loopback only", listening_hosts(daemons) == {"127.0.0.1"})
        output_of("scancel", *jobs("distrec-worker", "running"))
        wait_for(lambda: not jobs("distrec", "pending,running,completing"))
        print((queued / "logs" / "driver.log").read_text())
        check("the driver ends with status 0", jobs("distrec", "completed") == [driver])
        check("a job of workers reached its wall time on the way", jobs("distrec-worker", "timeout"))
        check("no job of workers is left", not jobs("distrec-worker", "pending,running"))

    worker_logs = [log.read_text() for log in (queued / "logs").glob("worker-*.log")]
    check("workers speak TLS only", any("tls://" in log for log in worker_logs) and "tcp://" not in str(worker_logs))
    check("the keys are gone", not any((scratch / "keys").iterdir()))
    expected, found = rows_by_scene(threaded), rows_by_scene(queued)
    names = [entry.ref.name for entry in distrec.open_run(queued).entries() if entry.status == "done"]
    same = all(found[name] == expected[name.rpartition("-")[2]] for name in names)
    check(f"all {count:,} scenes have the rows of a threaded run", expected and len(names) == count and same)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
