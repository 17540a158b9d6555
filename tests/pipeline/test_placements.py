"""Every way of running gives the same results."""

import logging
import platform
import re
import shutil
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from dask.callbacks import Callback
from distributed import Client, get_task_stream

import distrec
from distrec.pipeline import budget, clusters, fan_outs, launch, tasks
from tests.pipeline.conftest import SCENES, contents, loopback_cluster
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


@pytest.mark.parametrize("fan_out", ["pairs", "batches"])
def test_threads(sample, undisturbed, fan_out):
    sample.run(workers=3, fan_out=fan_out)
    assert contents(sample.out) == undisturbed


def test_each_screened_pair_is_one_task(sample, monkeypatch):
    names, screened, shortlist = Counter(), [], tasks.shortlist
    monkeypatch.setattr(tasks, "shortlist", lambda scene: screened.extend(shortlist(scene)) or shortlist(scene))
    with Callback(pretask=lambda key, *_: names.update([key[0]])):
        sample.run()
    assert (names["extract"], names["match"], names["recognize"]) == (SCENES, len(screened), SCENES)
    assert len(screened) > SCENES


def test_the_pairs_of_a_lone_scene_run_side_by_side(sample, monkeypatch):
    both_at_work, match, calls = threading.Barrier(2, timeout=60), tasks.match, iter(range(99))

    def match_in_company(*arguments):
        if next(calls) < 2:
            both_at_work.wait()
        return match(*arguments)

    monkeypatch.setattr(tasks, "match", match_in_company)
    assert sample.run(workers=2, limit=1).summary.done == 1
    assert next(calls) >= 2


def test_scenes_that_exceed_the_pixel_budget_take_turns(sample, undisturbed, monkeypatch):
    monkeypatch.setattr(budget, "LEAST_PIXELS", 1.5 * 400 * 300)
    monkeypatch.setattr(budget, "PIXELS_PER_THREAD", 0)
    events, extract, recognize = [], tasks.extract, tasks.recognize
    monkeypatch.setattr(tasks, "extract", lambda *arguments: events.append("in") or extract(*arguments))
    monkeypatch.setattr(tasks, "recognize", lambda *arguments: events.append("out") or recognize(*arguments))
    sample.run(workers=4)
    assert events == ["in", "out"] * SCENES
    assert contents(sample.out) == undisturbed


@pytest.mark.parametrize(
    ("fan_out", "seen"), [("auto", {"extract", "shortlist", "match", "recognize"}), ("batches", {"batch"})]
)
def test_the_users_own_client(sample, undisturbed, client, fan_out, seen):
    with get_task_stream(client) as stream:
        sample.run(client=client, workers=None, fan_out=fan_out)
    assert {task["key"][0] for task in stream.data} == seen
    assert contents(sample.out) == undisturbed
    assert client.status == "running"
    wait_until(lambda: not client.cluster.scheduler.tasks)


def test_batches_start_in_the_order_of_their_scenes(sample, monkeypatch):
    started, extract = [], tasks.extract
    monkeypatch.setattr(tasks, "extract", lambda job, item: started.append(item.ref.name) or extract(job, item))
    for name, value in (("UNITS_PER_THREAD", SCENES), ("FIRST_BATCH_SCENES", 1), ("GRAPH_BATCHES", 4)):
        monkeypatch.setattr(fan_outs, name, value)
    with loopback_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        sample.run(client=client, workers=None, fan_out="batches")
    assert started == sorted(scene.name for scene in sample.scenes.iterdir())


def test_a_wide_cluster_gets_batches_and_says_so(sample, client, monkeypatch, caplog):
    monkeypatch.setattr(launch, "MOST_PAIR_THREADS", 1)
    with caplog.at_level(logging.INFO, "distrec"), get_task_stream(client) as stream:
        sample.run(client=client, workers=None)
    assert {task["key"][0] for task in stream.data} == {"batch"}
    assert "in batches" in caplog.text


@pytest.mark.parametrize(("shortest", "goes_on_in_batches"), [(60.0, True), (0.0, False)])
def test_pairs_give_way_to_batches_if_their_tasks_are_short(
    sample, undisturbed, client, monkeypatch, caplog, shortest, goes_on_in_batches
):
    monkeypatch.setattr(fan_outs, "UNITS_PER_THREAD", 1)
    monkeypatch.setattr(fan_outs, "TIMED_SCENES", 1)
    monkeypatch.setattr(fan_outs, "SHORTEST_TASK_SECONDS", shortest)
    monkeypatch.setattr(fan_outs.Pairs, "window", lambda _: 1)
    with caplog.at_level(logging.INFO, "distrec"), get_task_stream(client) as stream:
        sample.run(client=client, workers=None)
    names = {task["key"][0] for task in stream.data}
    assert "match" in names
    assert ("batch" in names) == ("Going on in batches" in caplog.text) == goes_on_in_batches
    assert contents(sample.out) == undisturbed


def test_a_scheduler_by_address(sample, undisturbed, client):
    sample.run(scheduler=client.scheduler.address, workers=None)
    assert contents(sample.out) == undisturbed


def test_an_adaptive_cluster_without_a_worker_is_given_a_reason_to_start_one(sample, undisturbed):
    with loopback_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        with Client(cluster, set_as_default=False) as client:
            sample.run(client=client, workers=None, fan_out="batches")
    assert contents(sample.out) == undisturbed


def test_a_worker_on_another_python_is_refused_before_it_gets_any_bytecode():
    asked = []
    client = SimpleNamespace(scheduler=SimpleNamespace(address=""), status="running", nthreads=lambda: {"node": 1})
    client.run = lambda function, **_: asked.append(function) or {"node": "3.9.2"}
    with pytest.raises(distrec.DistrecError, match=rf"node has Python 3\.9\.2.* has {platform.python_version()}"):
        clusters.Cluster(client).tend(None)
    assert asked == [platform.python_version]


def test_a_worker_of_another_version_is_refused(sample, tmp_path):
    other = shutil.copytree(Path(distrec.__file__).parent, tmp_path / "other" / "distrec")
    (other / "version.py").write_text('__version__ = "0.0.1"\n')
    with DaskCluster(tmp_path, environment() | {"PYTHONPATH": str(other.parent), "PYTHONSAFEPATH": "1"}) as cluster:
        refused = distrec_command(*sample.command("--scheduler", cluster.address))
    assert refused.returncode == 2
    assert re.search(rf"worker .* version 0\.0\.1.* driver has {re.escape(distrec.__version__)}", refused.stderr)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_dashboard_of_a_threaded_run_shows_a_bar_for_each_task(sample, undisturbed, tmp_path):
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright
    bars = """() => [...(window.Bokeh?.documents[0]?.all_models ?? [])]
        .flatMap(model => model.data && "show-name" in model.data ? [...model.data["show-name"]] : [])"""
    gate = Gate(tmp_path, "0009.jpg")
    command = sample.command("--dashboard", "--workers=2")
    with (
        Process(tmp_path / "log", "distrec", *command, env=gate.environment) as driver,
        sync_playwright() as playwright,
    ):
        assert gate.holder() == driver.pid
        assert listening_hosts(driver.pid) == {"127.0.0.1"}
        assert not any(talks_to_strangers(address.port) for address in listeners(driver.pid))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(re.search(r"Dashboard: (\S+)", driver.output)[1])
        wait_until(lambda: {"extract", "match", "recognize"} <= set(page.evaluate(bars)))
        page.close()
        gate.open()
        assert driver.finish() == 0
    assert contents(sample.out) == undisturbed
