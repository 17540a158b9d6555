"""Models, scenes and the run in S3, against moto on loopback."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import distrec
from distrec.inputs.scenes.listing import list_scenes, read_scene, scene_size
from distrec.store.folders import open_folder
from distrec.store.groups import intact_groups, write_group
from tests.pipeline.conftest import SCENES, Sample, contents

SECRET = "dummy-secret-key"
PAGE_KEYS = 7  # moto's listings hold this many instead of S3's thousand


@pytest.fixture(scope="module")
def bucket(original):
    s3fs, moto = pytest.importorskip("s3fs"), pytest.importorskip("moto.server")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    variables = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patched:
        for name, value in variables.items():
            patched.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        files = s3fs.S3FileSystem(use_listings_cache=False)
        files.mkdir("runs")
        for folder in (original.models, original.scenes):
            files.put(str(folder), f"runs/{folder.name}", recursive=True)
        yield files
        files.rm("runs", recursive=True)  # moto's buckets outlive its server
        s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_a_run_is_made_repaired_and_holds_no_credentials(bucket, undisturbed, command):
    sample = Sample("s3://runs/models", "s3://runs/scenes", "s3://runs/first [1]")
    assert sample.run(workers=2).summary.done == SCENES
    assert contents(sample.out) == undisturbed

    stored = bucket.find("runs/first [1]")
    assert not any(SECRET.encode() in bucket.cat_file(file) for file in stored if file.endswith(".json"))
    chunk = next(file for file in stored if "/pose/c" in file)
    bucket.pipe_file(chunk, bytes(bucket.size(chunk)))
    with pytest.raises(distrec.DistrecError, match="damaged"):
        contents(sample.out)
    summary = sample.run().summary
    assert (summary.reused < SCENES, summary.extracted) == (True, 0)
    assert contents(sample.out) == undisturbed

    bucket.pipe_file("runs/first [1]/store.zarr/results/stale/batch/zarr.json", bytes(2000))
    assert "2.0 kB  results of other models" in command("clean", sample.out)[1]
    assert not [file for file in bucket.find("runs/first [1]") if "stale" in file]
    assert contents(sample.out) == undisturbed


@pytest.fixture
def fetched(monkeypatch):
    """The size of each object or part of one that is downloaded."""
    import s3fs

    sizes, call = [], s3fs.S3FileSystem._call_s3

    async def counting(self, method, *arguments, **options):
        answer = await call(self, method, *arguments, **options)
        sizes.extend([answer["ContentLength"]] if method == "get_object" else [])
        return answer

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counting)
    return sizes


def test_whole_groups_are_known_from_the_listing_and_a_lost_object_is_noticed(bucket, fetched):
    folder = open_folder("s3://runs/groups")
    for name in ("whole", "short"):
        write_group(folder, f"all/{name}", {"array": np.arange(1000)}, {})
    assert list(dict(intact_groups(folder, "all"))) == ["short", "whole"]
    assert len(fetched) == 2  # the markers
    bucket.rm_file("runs/groups/all/short/array/c.0")
    assert list(dict(intact_groups(folder, "all"))) == ["whole"]


def test_scenes_are_downloaded_about_once(bucket, fetched, tmp_path):
    pages = np.random.default_rng(0).integers(0, 256, (4, 400, 400, 3), np.uint8)
    tifffile.imwrite(tmp_path / "film.tif", pages, photometric="rgb", compression="zlib")
    Image.fromarray(pages[0]).save(tmp_path / "photo.jpg", quality=100)
    for file in tmp_path.iterdir():
        bucket.put_file(str(file), f"runs/once/{file.name}")
        fetched.clear()
        for ref in list_scenes(f"s3://runs/once/{file.name}"):
            assert read_scene(ref).shape[:2] == scene_size(ref)
        assert 1 <= sum(fetched) / file.stat().st_size < 1.2


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_awkward_keys_are_listed(bucket, original, scheme):
    for key in ("a//1.jpg", "2.jpg", "empty/"):
        bucket.call_s3(
            "put_object", Bucket="runs", Key=f"odd [1]/{key}", Body=(original.scenes / "0001.jpg").read_bytes()
        )
    scenes = list_scenes(f"{scheme}://runs/odd [1]")
    assert [(ref.name, read_scene(ref).shape[0]) for ref in scenes] == [("2.jpg", 300), ("a//1.jpg", 300)]
    assert list(list_scenes(f"{scheme}://runs/odd [1]/*.jpg")) == scenes[:1]


def test_workers_commit_to_the_bucket_themselves(bucket, undisturbed, client):
    sample = Sample("s3://runs/models", "s3://runs/scenes", "s3://runs/second")
    sample.run(client=client, workers=None, fan_out="batches")
    assert contents(sample.out) == undisturbed


def test_listings_of_several_pages(bucket, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", str(PAGE_KEYS))
    folder, names = open_folder("s3://runs/many"), [f"{number:02}" for number in range(3 * PAGE_KEYS)]
    folder.write_many({f"{name}/file": b"" for name in names})
    assert bucket.call_s3("list_objects_v2", Bucket="runs", Prefix="scenes/")["IsTruncated"]
    assert folder.children() == names
    assert (len(folder.files_under("")), len(list_scenes("s3://runs/scenes"))) == (len(names), SCENES)
    assert folder.read_many(["00/file", "00/absent"]) == [b"", None]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("s3://runs/scenes", "not a distrec run"),
        ("s3://absent/run", "bucket"),
        (f"s3://key:{SECRET}@runs/run", "credentials"),
    ],
)
def test_refusals(bucket, original, out, message):
    with pytest.raises(distrec.DistrecError, match=message) as refusal:
        replace(original, out=out).run()
    assert SECRET not in str(refusal.value)
