"""A small set, and the results of an undisturbed run on it, which every other run must equal."""

import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import distrec
from distrec.cli import main
from distrec.pipeline import clusters
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES

SCENES = 10
SCALE = (0.6, 0.9)


@dataclass(frozen=True)
class Sample:
    models: Path
    scenes: Path
    out: Path

    def run(self, **options):
        return distrec.run(self.models, self.scenes, self.out, **{"scale": SCALE, "workers": 1} | options)

    def command(self, *options):
        return ["run", self.models, self.scenes, "-o", self.out, "--scale={}:{}".format(*SCALE), *options]


def contents(out):
    """All that a run holds of its scenes, bit for bit."""
    run = distrec.open_run(out)
    findings = {
        record.ref.name: record.findings and [(array.dtype, array.shape, array.tobytes()) for array in record.findings]
        for record in run
    }
    return findings, run.folder.read("detections.csv"), run.folder.read("scenes.csv")


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    style = replace(STYLES["plain"], size=(400, 300), objects=(2, 3), scale=SCALE)
    write_set(folder, pictures("jigsaw", 3), [style], SCENES)
    return Sample(folder / "models", folder / "scenes", folder / "run")


@pytest.fixture(scope="session")
def undisturbed(original):
    assert sum(original.run().summary.instances.values()) >= SCENES
    return contents(original.out)


@pytest.fixture
def sample(original, undisturbed, tmp_path):
    """A copy of the set that a test may change, with no run yet."""
    copies = (shutil.copytree(folder, tmp_path / folder.name) for folder in (original.models, original.scenes))
    return Sample(*copies, tmp_path / "run")


def loopback_cluster(workers):
    """In this process, with one thread for each worker."""
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, processes=False, scheduler_kwargs={"dashboard": False}, **loopback
    )


@pytest.fixture(scope="module")
def client():
    with loopback_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(clusters, "POLL_SECONDS", 0.05)


@pytest.fixture
def command(monkeypatch, capsys):
    """Call the command line in this process, and give its status, output and messages."""
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["distrec", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return call
