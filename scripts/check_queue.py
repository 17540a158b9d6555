"""Run `distrec submit` on a real queue of one node, which this script starts and stops again.

    apt-get install --no-install-recommends iproute2 slurmctld slurmd slurm-client munge
    python scripts/check_queue.py slurm
    apt-get install --no-install-recommends iproute2 gridengine-master gridengine-exec gridengine-client
    python scripts/check_queue.py sge

Each needs root, takes about seven minutes, and runs in a network of its own that has only loopback. A job of workers is
cancelled while it runs, the next before it starts, and a third reaches its wall time, as does the driver. The run must
finish all the same, with the results of a threaded run, and nothing of it may listen beyond loopback or outlast it.
"""

import csv
import os
import socket
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import DISTREC, cost_of, repeated, scale_option
from real_queues import GridEngine, Slurm, output_of, wait_for

import distrec
from distrec.core.cache import cache_folder
from distrec.pipeline.queues import QUEUES

REAL_QUEUES = {"slurm": Slurm(), "sge": GridEngine()}
DISTINCT_SCENES = 20
TRIAL_SCENES = 300  # timed, in order to choose how many outlast the driver's job
WORK_SECONDS = 200  # SLURM's shortest wall time is a minute, and it looks every 30 s

CLUSTER_FILE = """\
system: {system}
jobs: 1
cores: 1
memory: 2GB
walltime: 00:01:00
interface: lo
tls_folder: {folder}/keys
prologue: export DISTREC_CACHE={cache}
driver:
  walltime: 00:04:00
"""


def check(claim: str, holds: object) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def listening_hosts() -> set[str]:
    """Of all that is Python in this network."""
    listeners = (found for found in psutil.net_connections() if found.status == psutil.CONN_LISTEN)
    return {found.laddr[0] for found in listeners if psutil.Process(found.pid).name().startswith("python")}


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


def main(system: str, scratch: Path) -> None:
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
    (scratch / "cluster.yaml").write_text(CLUSTER_FILE.format(system=system, folder=scratch, cache=cache_folder()))

    queue = REAL_QUEUES[system]
    (scratch / system).mkdir()
    with queue.running(scratch / system):
        arguments = models, scenes, "-o", queued, scale, "--fan-out=batches", "--dashboard"
        driver = output_of(*DISTREC, "submit", scratch / "cluster.yaml", *arguments)
        check("submit prints the job's id", queue.jobs("distrec") == [driver])
        wait_for(lambda: scenes_done(queued) or not queue.jobs("distrec"))
        print(output_of(*DISTREC, "status", queued))
        check("everything listens on loopback only", listening_hosts() == {"127.0.0.1"})
        queue.let_jobs_start(False)
        running = set(queue.jobs("distrec-worker"))
        QUEUES[system].cancel(running)
        QUEUES[system].cancel(wait_for(lambda: set(queue.jobs("distrec-worker")) - running))
        queue.let_jobs_start(True)
        wait_for(lambda: not queue.jobs("distrec"))
        print(driver_log := (queued / "logs" / "driver.log").read_text())
        check("the driver handed over to a new job, which finished", "does the rest" in driver_log.split("Found")[-2])
        check("a job of workers reached its wall time on the way", queue.has_timed_out_a_worker())
        check("no job of workers is left", not queue.jobs("distrec-worker"))

    worker_logs = [log.read_text() for log in (queued / "logs").glob("worker-*.log")]
    check("workers speak TLS only", any("tls://" in log for log in worker_logs) and "tcp://" not in str(worker_logs))
    check("the keys are gone", not any((scratch / "keys").iterdir()))
    expected, found = rows_by_scene(threaded), rows_by_scene(queued)
    names = [entry.ref.name for entry in distrec.open_run(queued).entries() if entry.status == "done"]
    same = all(found[name] == expected[name.rpartition("-")[2]] for name in names)
    check(f"all {count:,} scenes have the rows of a threaded run", expected and len(names) == count and same)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in REAL_QUEUES:
        sys.exit(__doc__)
    if socket.gethostname() != "localhost" or list(psutil.net_if_addrs()) != ["lo"]:
        # Grid Engine listens on every interface. Without a second address, the resolver gives SLURM none.
        set_up = 'hostname localhost && ip link set lo up && ip addr add 127.0.0.2/8 dev lo && exec "$@"'
        os.execvp("unshare", ["unshare", "--net", "--uts", "sh", "-c", set_up, "sh", sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
