"""The driver's loop, on a wide cluster that is only pretended."""

import pickle
from concurrent.futures import Future
from types import SimpleNamespace

from distributed import KilledWorker

from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.backlog import MOST_LOSSES, Backlog
from distrec.pipeline.driver import Driver
from distrec.pipeline.fan_outs import LONGEST_BATCH_SECONDS, UNITS_PER_THREAD, Batches
from distrec.pipeline.work import Item, Job, Tally
from distrec.store.batches import scene_keys
from distrec.store.folders import open_folder
from distrec.store.under_way import UnderWay, left_under_way

THREADS, SCENE_SECONDS = 64, 0.5


def test_the_window_is_bounded_and_the_scenes_of_lost_jobs_are_shared_out_again(tmp_path):
    scenes = [SceneRef(f"{number:05}", f"/{number}", None, "") for number in range(20_000)]
    state = SimpleNamespace(results="results", features="features", scene_count=len(scenes))
    units, done, collected, window = [], [], [], UNITS_PER_THREAD * THREADS

    def start(packed, key):
        items, future = pickle.loads(packed)[1], Future()
        future.result = lambda: collected.append(key) or Future.result(future)
        assert len(units) - len(collected) < window
        units.append((key[0], len(items)))
        if window < len(units) <= 2 * window:
            future.set_exception(KilledWorker(key, None, 0))
        else:
            done.extend(ref for ref, _ in items)
            future.set_result(Tally(done=len(items), seconds=SCENE_SECONDS * len(items)))
        return future

    client = SimpleNamespace(map=lambda call, functions, packed, key, **_: map(start, packed, key))
    cluster = SimpleNamespace(threads=THREADS, planned_threads=THREADS, client=client, tend=lambda seconds: None)
    backlog = Backlog(open_folder(tmp_path), state, scenes, scene_keys(scenes))
    Driver(Batches(Job(str(tmp_path), state, None), cluster), backlog, lambda progress: None).drive()
    assert sorted(done) == scenes
    assert sum(name == "isolate" for name, _ in units) >= THREADS
    assert max(size for _, size in units) <= LONGEST_BATCH_SECONDS / SCENE_SECONDS


def test_a_scene_that_takes_even_its_isolation_down_is_found_by_halving(tmp_path):
    scenes = [SceneRef(f"{number:04}", f"/{number}", None, "") for number in range(1024)]
    backlog = Backlog(open_folder(tmp_path), SimpleNamespace(results="r", features="f"), scenes, scene_keys(scenes))
    backlog.put_back(backlog.take(1024), were_isolated=False)
    children, done, given_up = 0, [], []
    while backlog:
        children, items = children + 1, backlog.take_suspects(1024)
        if Item(scenes[700]) in items:
            given_up += backlog.put_back(items, were_isolated=True)
        else:
            done += items
    assert (given_up, len(set(done))) == ([Item(scenes[700])], 1023)
    assert children == 2 * 10 + MOST_LOSSES


def test_a_start_that_crashes_remembers_the_suspects_of_the_one_before(tmp_path):
    first, second = (SceneRef(name, f"/{name}", None, "") for name in "ab")
    run = open_folder(tmp_path)
    run.write(".distrec/README", b"")
    under_way = UnderWay(run, [first])
    with under_way.noting(second):
        assert set(scene_keys([first, second])) <= set(left_under_way(run))
    under_way.tried([first])
    assert not set(scene_keys([first, second])) & set(left_under_way(run))
    under_way.close()
