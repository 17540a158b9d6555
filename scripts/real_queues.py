"""A real SLURM and a real Grid Engine of one node each, from Debian's packages, with all their files in one folder."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE_SECONDS = 1200
GRID_ENGINE = Path("/usr/share/gridengine")

SLURM_CONF = """\
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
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


def output_of(*command: object, check: bool = True) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=check).stdout.strip()


def wait_for(condition: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit("FAILED: waited in vain")
        time.sleep(0.5)
    return result


class Slurm:
    @contextmanager
    def running(self, folder: Path) -> Iterator[None]:
        """Start it, and point this process's commands at it."""
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
        output_of("mungekey", "--create", f"--keyfile={folder}/key")
        munge_files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        with ExitStack() as started:
            _start(started, "munged", "--foreground", f"--socket={folder}/munge.sock", *munge_files)
            wait_for((folder / "munge.sock").exists)
            _start(started, "slurmctld", "-D")
            _start(started, "slurmd", "-D", "-N", "localhost")
            wait_for(lambda: output_of("sinfo", "--noheader", "--format=%T") == "idle")
            started.callback(wait_for, lambda: not output_of("squeue", "--noheader"))
            started.callback(output_of, "scancel", "--partition=debug")
            yield

    def jobs(self, name: str) -> list[str]:
        """Those that wait or run."""
        return output_of("squeue", "--noheader", "--format=%i", f"--name={name}").split()

    def let_jobs_start(self, allowed: bool) -> None:
        output_of("scontrol", "update", "PartitionName=debug", f"State={'UP' if allowed else 'DOWN'}")

    def has_timed_out_a_worker(self) -> bool:
        return bool(output_of("squeue", "--noheader", "--name=distrec-worker", "--states=timeout"))


class GridEngine:
    @contextmanager
    def running(self, folder: Path) -> Iterator[None]:
        """Start it, and point this process's commands at it."""
        common = folder / "default" / "common"
        for part in (common, folder / "spooldb", folder / "qmaster", folder / "execd"):
            part.mkdir(parents=True)
        for part in ("bin", "lib", "util", "utilbin"):
            (folder / part).symlink_to(f"/var/lib/gridengine/{part}")
        bootstrap = (GRID_ENGINE / "default-bootstrap").read_text().replace("/var/spool/gridengine", str(folder))
        (common / "bootstrap").write_text(_with(bootstrap, admin_user="none"))
        (common / "act_qmaster").write_text("localhost\n")
        os.environ |= {"SGE_ROOT": str(folder), "SGE_CELL": "default", "SGE_ND": "1"}  # the last: no daemons
        output_of(GRID_ENGINE / "scripts/init_cluster", folder, "default", folder / "spooldb", "root")
        settings = (GRID_ENGINE / "default-configuration").read_text()
        (folder / "global").write_text(_with(settings, min_uid=0, min_gid=0, execd_spool_dir=folder / "execd"))
        with ExitStack() as started:
            _start(started, "sge_qmaster")
            wait_for(lambda: not subprocess.run(["qconf", "-sh"], capture_output=True).returncode)
            output_of("qconf", "-Mconf", folder / "global")
            output_of("qconf", "-as", "localhost")
            node = {"qname": "all.q", "hostlist": "localhost", "slots": 8, "load_thresholds": "NONE", "pe_list": "NONE"}
            (folder / "queue").write_text(_with(output_of("qconf", "-sq"), **node, priority=os.nice(0)))
            output_of("qconf", "-Aq", folder / "queue")
            (folder / "scheduler").write_text(_with(output_of("qconf", "-ssconf"), schedule_interval="0:0:2"))
            output_of("qconf", "-Msconf", folder / "scheduler")
            _start(started, "sge_execd")
            started.callback(wait_for, lambda: not output_of("qstat"))
            started.callback(output_of, "qdel", "-u", "root", check=False)
            yield

    def jobs(self, name: str) -> list[str]:
        """Those that wait or run."""
        return re.findall(rf"(\d+)</JB_job_number>\s*<JAT_prio>\S*\s*<JB_name>{name}<", output_of("qstat", "-xml"))

    def let_jobs_start(self, allowed: bool) -> None:
        output_of("qmod", "-e" if allowed else "-d", "all.q")

    def has_timed_out_a_worker(self) -> bool:
        return "h_rt" in output_of("qacct", "-j", "distrec-worker")


def _start(started: ExitStack, *command: str) -> None:
    daemon = started.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    started.callback(daemon.terminate)


def _with(settings: str, **changes: object) -> str:
    for name, value in changes.items():
        settings = re.sub(rf"(?m)^{name}\s.*$", f"{name} {value}", settings)
    return settings + "\n"
