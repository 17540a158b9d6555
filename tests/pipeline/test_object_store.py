"""Models, scenes and the run in S3, against moto on loopback."""

import logging
from dataclasses import replace

import pytest

import distrec
from distrec.store.folders import open_folder
from tests.pipeline.conftest import SCENES, Sample, contents

SECRET = "dummy-secret-key"
PAGE_KEYS = 7  # moto's listings hold this many instead of S3's thousand, so that all of them run to several pages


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
        "MOTO_S3_DEFAULT_MAX_KEYS": str(PAGE_KEYS),
    }
    with pytest.MonkeyPatch.context() as patched:
        for name, value in variables.items():
            patched.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        files = s3fs.S3FileSystem(use_listings_cache=False)
        files.mkdir("runs")
        for folder in (original.models, original.scenes):
            files.put(str(folder), f"runs/{folder.name}", recursive=True)
        assert files.call_s3("list_objects_v2", Bucket="runs", Prefix="scenes/")["IsTruncated"]
        yield files
        s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_a_run_is_made_repaired_and_holds_no_credentials(bucket, undisturbed):
    sample = Sample("s3://runs/models", "s3://runs/scenes", "s3://runs/first [1]")
    assert sample.run(workers=2).summary.done == SCENES
    assert contents(sample.out) == undisturbed

    stored = bucket.find("runs/first [1]")
    assert not any(SECRET.encode() in bucket.cat_file(file) for file in stored if file.endswith(".json"))
    bucket.rm_file(next(file for file in stored if "/pose/c" in file))
    with pytest.raises(distrec.DistrecError, match="damaged"):
        contents(sample.out)
    summary = sample.run().summary
    assert (summary.reused < SCENES, summary.extracted) == (True, 0)
    assert contents(sample.out) == undisturbed


def test_workers_commit_to_the_bucket_themselves(bucket, undisturbed, client):
    sample = Sample("s3://runs/models", "s3://runs/scenes", "s3://runs/second")
    sample.run(client=client, workers=None, fan_out="batches")
    assert contents(sample.out) == undisturbed


def test_listings_of_several_pages(bucket):
    folder, names = open_folder("s3://runs/many"), [f"{number:02}" for number in range(3 * PAGE_KEYS)]
    folder.write_many({f"{name}/file": b"" for name in names})
    assert folder.children() == names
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
