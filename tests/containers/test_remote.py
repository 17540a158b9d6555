"""Containers in S3, against moto on loopback, and on a web server there."""

import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from distrec.inputs.containers import sources
from distrec.inputs.scenes.listing import list_scenes, read_scene, scene_size
from tests.containers.writers import encoded, filmed, outcomes, packed, shard

NOISE = np.random.default_rng(0).integers(0, 256, (40, 96, 96, 3), np.uint8)
MEMBERS = {f"{number}.png": encoded(pixels) for number, pixels in enumerate(NOISE)}
WRITERS = {
    "a.tar": lambda path: path.write_bytes(shard(MEMBERS)),
    "a.tgz": lambda path: path.write_bytes(gzip.compress(shard(MEMBERS), 1)),
    "a.zip": lambda path: packed(path, MEMBERS),
    "a.mp4": lambda path: filmed(path, list(NOISE)),
    "a.pdf": lambda path: Image.fromarray(NOISE[0]).save(path, save_all=True, append_images=[Image.new("L", (9, 9))]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_container_is_downloaded_once(bucket, fetched, tmp_path, name):
    WRITERS[name](tmp_path / name)
    bucket.put_file(str(tmp_path / name), f"runs/{name}-folder/{name}")
    local, refs = outcomes(tmp_path), list_scenes(f"s3://runs/{name}-folder")
    assert [ref.name for ref in refs] == list(local)
    for ref in refs:
        assert scene_size(ref) and np.array_equal(read_scene(ref), local[ref.name])
    assert sum(fetched) < 1.01 * (tmp_path / name).stat().st_size


def test_a_tar_too_large_to_keep_is_listed_from_its_headers(bucket, fetched, monkeypatch):
    data = shard(MEMBERS)
    bucket.pipe_file("runs/large.tar", data)
    monkeypatch.setattr(sources, "KEPT_BYTES", len(data) // 2)
    refs = list_scenes("s3://runs/large.tar")
    assert sum(fetched) < 0.1 * len(data)
    assert np.array_equal(list(map(read_scene, refs)), NOISE)
    assert sum(fetched) < 1.1 * len(data)


def test_a_web_server_that_sends_only_whole_files(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    packed(tmp_path / "a.zip", {"day 1/0.png": MEMBERS["0.png"]})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            found = outcomes(f"http://127.0.0.1:{server.server_port}/a.zip?token=hunter2")
        finally:
            server.shutdown()
    assert np.array_equal(found["a.zip#day 1/0.png"], NOISE[0])
