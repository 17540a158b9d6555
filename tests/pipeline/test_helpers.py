"""A long threaded run hands its scenes to child processes."""

import logging
import os
import signal
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from distrec.pipeline import helpers, memory, tasks
from distrec.pipeline.children import Child
from distrec.pipeline.helpers import Helpers
from distrec.pipeline.work import Failure, Tally
from tests.pipeline.conftest import SCENES, contents
from tests.pipeline.processes import listeners


@pytest.fixture
def at_once(monkeypatch):
    """Children are ready before the first scene. Lists them, and the scenes that this process does itself."""
    seen, create, extract = SimpleNamespace(children=[], own=[]), Helpers.__init__, tasks.extract

    def start(self, job, threads):
        create(self, job, threads)
        self._is_decided, seen.children = True, self._children
        for _ in range(threads):
            self._children.append(Child())
        for child in self._children:
            self._prepare(child)

    monkeypatch.setattr(Helpers, "__init__", start)
    monkeypatch.setattr(tasks, "extract", lambda job, item: seen.own.append(item.ref.name) or extract(job, item))
    return seen


def test_children_give_the_same_results_open_no_port_and_end_with_the_run(sample, undisturbed, at_once, monkeypatch):
    ports, do = [], Child.do
    monkeypatch.setattr(Child, "do", lambda child, item: ports.append(list(listeners(child.pid))) or do(child, item))
    sample.run(workers=2)
    assert contents(sample.out) == undisturbed
    assert ports == [[]] * SCENES and not at_once.own
    assert not any(psutil.pid_exists(child.pid) for child in at_once.children)


def test_no_scene_is_lost_to_a_child_that_is_killed_or_cannot_read_it(sample, undisturbed, at_once, monkeypatch):
    do = Child.do

    def troubled(child, item):
        if child in at_once.children and item.ref.name == "0002.jpg":
            return Failure("no such file")
        if child in at_once.children and item.ref.name == "0005.jpg":
            os.kill(child.pid, signal.SIGKILL)
        return do(child, item)

    monkeypatch.setattr(Child, "do", troubled)
    assert sample.run(workers=2).summary.failed == 0
    assert contents(sample.out) == undisturbed
    assert "0002.jpg" in at_once.own and "0005.jpg" not in at_once.own


@pytest.mark.parametrize(
    ("remaining", "busy", "room", "started"),
    [(100, 0.4, 99, 0), (200, 0.4, 99, 4), (200, 1.0, 99, 0), (900, 1.0, 99, 4), (900, 0.4, 5, 2)],
)
def test_children_start_once_if_they_repay_it_and_fit_in_memory(monkeypatch, remaining, busy, room, started):
    """Four threads do 20 scenes a second."""
    clock, made = SimpleNamespace(now=0.0), []
    times = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: 4 * busy * clock.now)
    monkeypatch.setattr(helpers, "time", times)
    monkeypatch.setattr(helpers, "Child", lambda: made.append(1) or SimpleNamespace(prepare=lambda job: None))
    monkeypatch.setattr(helpers, "room_for_copies", lambda: room)
    monkeypatch.setattr(helpers, "CPU_COUNT", 8)
    pool = Helpers(None, 4)
    for clock.now in (0.0, 1.0, 2.0, 3.0):
        pool.tend(remaining, Tally(done=int(20 * clock.now)))
    assert len(made) == started


@pytest.mark.parametrize(("options", "tended"), [({}, True), ({"fan_out": "pairs"}, False), ({"workers": 1}, False)])
def test_one_thread_and_pairs_stay_in_their_process(sample, monkeypatch, options, tended):
    calls = []
    monkeypatch.setattr(Helpers, "tend", lambda *arguments: calls.append(arguments))
    sample.run(**{"workers": 2, "limit": 1} | options)
    assert bool(calls) == tended


@pytest.mark.parametrize("file", ["job/memory.max", "memory/job/memory.limit_in_bytes", "memory.max"])
def test_the_limit_of_a_container_or_a_job_bounds_the_room(tmp_path, monkeypatch, file):
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1 << 50))
    limit = 4 * psutil.Process().memory_info().rss
    for name, text in (("own", "0::/job/step\n"), ("job/step/memory.max", "max\n"), (file, f"{limit}\n")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.room_for_copies() == pytest.approx(3, abs=0.2)


def test_a_child_that_cannot_load_the_library_is_named_and_done_without(
    sample, undisturbed, at_once, monkeypatch, caplog
):
    prepare = Child.prepare

    def misled(child, job):
        return prepare(child, replace(job, library=replace(job.library, path="gone")))

    monkeypatch.setattr(Child, "prepare", misled)
    with caplog.at_level(logging.INFO, "distrec"):
        sample.run(workers=2)
    assert "goes on without a child process" in caplog.text and len(at_once.own) == SCENES
    assert contents(sample.out) == undisturbed
