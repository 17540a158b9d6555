"""A cluster file: which job queue to use, and what to ask of it."""

import re
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from distrec.core.errors import DistrecError
from distrec.inputs.documents import checked_keys, read_document
from distrec.pipeline.queues import QUEUES

DRIVER_DEFAULTS = {"cores": 2, "memory": "8GB"}  # enough to list millions of scenes; the rest is as for workers
LEAST_MEMORY_BYTES = 100e6  # less is a slip of the unit: Python does not start in it


@dataclass(frozen=True)
class Resources:
    """What one job asks for."""

    cores: int
    memory: str
    walltime: str  # as the queue spells it
    queue: str | None = None
    account: str | None = None
    directives: tuple[str, ...] = ()  # more lines of the header, without their prefix


@dataclass(frozen=True)
class ClusterFile:
    system: str
    jobs: tuple[int, int]  # of workers: at least, at most
    worker: Resources
    driver: Resources
    processes: int  # in each job of workers
    interface: str | None  # of the network between the jobs
    prologue: tuple[str, ...]  # lines of shell that every job runs first
    python: str
    tls_folder: Path  # seen by all nodes

    @property
    def driver_seconds(self) -> int:
        """The driver's wall time, as its queue reads it; 0 is no limit."""
        days, _, time = self.driver.walltime.rpartition("-")
        fields = list(map(int, time.split(":")))
        units: tuple[int, ...]
        if days:
            units = (3600, 60, 1)
        elif self.system == "lsf" and len(fields) < 3:
            units = (3600, 60)[-len(fields) :]
        elif self.system == "slurm" and len(fields) == 1:
            units = (60,)
        else:
            units = (3600, 60, 1)[-len(fields) :]
        return 86400 * int(days or 0) + sum(field * unit for field, unit in zip(fields, units, strict=False))


_RESOURCE_KEYS = tuple(field.name for field in fields(Resources))
_KEYS = ("system", "jobs", *_RESOURCE_KEYS, "processes", "interface", "prologue", "python", "tls_folder", "driver")


def read_cluster_file(path: str) -> ClusterFile:
    values = _Section(read_document(path, _KEYS), path)
    system = values.text("system").lower()
    if system not in QUEUES:
        raise values.refusal("system", f"one of {', '.join(QUEUES)}")
    worker = values.resources()
    processes = values.count("processes") if "processes" in values else worker.cores
    if worker.cores % processes:
        raise values.refusal("processes", f"a number that divides the {worker.cores} cores")
    if system == "sge" and worker.cores > 1 and not any("-pe" in line.split() for line in worker.directives):
        raise DistrecError(
            f"{path}: Grid Engine gives a job one core unless it names a parallel environment; "
            f"add a line such as '-pe smp {worker.cores}' to directives"
        )
    where = f"{path}, driver"
    driver = checked_keys(values.get("driver"), _RESOURCE_KEYS, where)
    return ClusterFile(
        system=system,
        jobs=values.jobs(),
        worker=worker,
        driver=_Section({**values, **DRIVER_DEFAULTS, **driver}, where).resources(),
        processes=processes,
        interface=values.optional_text("interface"),
        prologue=values.lines("prologue"),
        python=str(Path(values.optional_text("python") or sys.executable).expanduser()),
        tls_folder=Path(values.optional_text("tls_folder") or "~/.cache/distrec").expanduser().absolute(),
    )


class _Section(dict[str, Any]):
    """Keys and values, with a reader for each kind of value. A key without a value is not there."""

    def __init__(self, values: dict[str, Any], where: str) -> None:
        super().__init__({key: value for key, value in values.items() if value is not None and value != ""})
        self._where = where

    def __missing__(self, key: str) -> Any:
        raise DistrecError(f"{self._where}: the key {key!r} is missing")

    def refusal(self, key: str, expected: str) -> DistrecError:
        return DistrecError(f"{self._where}: {key} must be {expected}, not {self[key]!r}")

    def resources(self) -> Resources:
        return Resources(
            self.count("cores"),
            self.memory("memory"),
            self.matching("walltime", r"(\d+-)?\d+(:\d+){0,2}", "a time such as 04:00:00"),
            self.optional_text("queue"),
            self.optional_text("account"),
            self.lines("directives"),
        )

    def text(self, key: str) -> str:
        if type(self[key]) not in (str, int) or len(str(self[key]).strip().splitlines()) != 1:
            raise self.refusal(key, "one line of text")
        return str(self[key]).strip()

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if key in self else None

    def matching(self, key: str, pattern: str, expected: str) -> str:
        if not re.fullmatch(pattern, str(self[key]).strip(), re.ASCII):
            raise self.refusal(key, expected)
        return str(self[key]).strip()

    def count(self, key: str) -> int:
        return int(self.matching(key, r"0*[1-9]\d*", "a whole number from 1"))

    def jobs(self) -> tuple[int, int]:
        expected = "a number from 1, or MIN:MAX"
        least, _, most = self.matching("jobs", r"\d+(:\d+)?", expected).partition(":")
        if int(most or least) < max(int(least), 1):
            raise self.refusal("jobs", expected)
        return int(least), int(most or least)

    def memory(self, key: str) -> str:
        expected = "a size with its unit, such as 16GB"
        text = self.matching(key, r"\d+(\.\d+)? *(?i:[MGT](i?B)?)", expected)
        if parse_bytes(text) < LEAST_MEMORY_BYTES:
            raise self.refusal(key, expected)
        return text

    def lines(self, key: str) -> tuple[str, ...]:
        given = self.get(key, [])
        texts = given if isinstance(given, list) else [given]
        if not all(isinstance(text, str) for text in texts):
            raise self.refusal(key, "a list of lines, each in quotes if it holds ': '")
        return tuple(line for text in texts for line in text.splitlines())
