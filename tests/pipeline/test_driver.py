"""The driver's loop, on a wide cluster that is only pretended."""

import pickle
from concurrent.futures import Future
from types import SimpleNamespace

from distributed import KilledWorker

from distrec.inputs.scenes.listing import SceneRef
from distrec.pipeline.backlog import Backlog
from distrec.pipeline.driver import Driver
from distrec.pipeline.fan_outs import LONGEST_BATCH_SECONDS, UNITS_PER_THREAD, Batches
from distrec.pipeline.work import Job, Tally
from distrec.store.batches import scene_keys
from distrec.store.folders import open_folder

THREADS, SCENE_SECONDS = 64, 0.5


def test_the_window_is_bounded_and_the_scenes_of_lost_jobs_are_shared_out_again(tmp_path):
    scenes = [SceneRef(f"{number:05}", f"/{number}", None, "") for number in range(20_000)]
    state = SimpleNamespace(results="results", features="features", scene_count=len(scenes))
    units, done, collected, window = [], [], [], UNITS_PER_THREAD * THREADS

    def start(graph, key, sync):
        items, future = pickle.loads(graph[key].args[1])[1], Future()
        future.result = lambda: collected.append(key) or Future.result(future)
        assert len(units) - len(collected) < window
        units.append((key[0], len(items)))
        if window < len(units) <= 2 * window:
            future.set_exception(KilledWorker(key, None, 0))
        else:
            done.extend(ref for ref, _ in items)
            future.set_result(Tally(done=len(items), seconds=SCENE_SECONDS * len(items)))
        return future

    client = SimpleNamespace(get=start)
    cluster = SimpleNamespace(threads=THREADS, planned_threads=THREADS, client=client, tend=lambda seconds: None)
    backlog = Backlog(open_folder(tmp_path), state, scenes, scene_keys(scenes))
    Driver(Batches(Job(str(tmp_path), state, None), cluster), backlog, lambda progress: None).drive()
    assert sorted(done) == scenes
    assert sum(name == "isolate" for name, _ in units) >= THREADS
    assert max(size for _, size in units) <= LONGEST_BATCH_SECONDS / SCENE_SECONDS
