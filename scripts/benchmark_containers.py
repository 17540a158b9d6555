"""What tar shards cost beside loose files, and how much of them is fetched from S3.

    python scripts/benchmark_containers.py [--scenes 10000] [--repeats 1]

The scenes are tiny and nearly blank and there is one model, so that reading weighs as much as it can. S3 is moto on
loopback.
"""

import argparse
import logging
import os
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import s3fs
from measuring import DISTREC, SCENES_PER_FOLDER, cost_of
from moto.server import ThreadedMotoServer
from PIL import Image

import distrec
from distrec.synth.shapes import pictures

SCENE_SIZE = 160, 120
SCALE = 0.3, 0.4


def write_scenes(folder: Path, count: int) -> None:
    """The same JPEG files in ``loose`` and, as WebDataset writes them, in ``shards``."""
    random = np.random.default_rng(0)
    (folder / "shards").mkdir()
    for start in range(0, count, SCENES_PER_FOLDER):
        loose = folder / "loose" / f"{start:07}"
        loose.mkdir(parents=True)
        with tarfile.open(folder / "shards" / f"{start:07}.tar", "w") as shard:
            for number in range(start, min(start + SCENES_PER_FOLDER, count)):
                path = loose / f"{number:07}.jpg"
                Image.fromarray(random.integers(126, 131, (*SCENE_SIZE[::-1], 3), np.uint8)).save(path, quality=95)
                shard.add(path, path.name)


def bytes_under(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.*"))


def downloads(folder: Path) -> list[int]:
    """The size of each answer to a run on the shards in S3."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    os.environ.update(
        AWS_ENDPOINT_URL="http://{}:{}".format(*server.get_host_and_port()),
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        NO_PROXY="127.0.0.1",
    )
    sizes, call = [], s3fs.S3FileSystem._call_s3

    async def counting(self: Any, method: str, *arguments: Any, **options: Any) -> Any:
        answer = await call(self, method, *arguments, **options)
        sizes.extend([answer["ContentLength"]] if method == "get_object" else [])
        return answer

    s3fs.S3FileSystem._call_s3 = counting
    bucket = s3fs.S3FileSystem()
    bucket.mkdir("scenes")
    bucket.put(str(folder / "shards"), "scenes/shards", recursive=True)
    assert not distrec.run(
        folder / "models", "s3://scenes/shards", folder / "s3", scale=SCALE, workers=2
    ).summary.failed
    server.stop()
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenes", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_scenes(folder, options.scenes)
        (folder / "models").mkdir()
        for name, picture in pictures("jigsaw", 1).items():
            Image.fromarray(picture).save(folder / "models" / f"{name}.png")

        def seconds(scenes: str, out: str, *more: str) -> float:
            arguments = folder / scenes, "-o", folder / out, "--scale={}:{}".format(*SCALE), "--workers=1", *more
            return cost_of(*DISTREC, "run", folder / "models", *arguments).cpu_seconds

        seconds("loose", "first", "--limit=1")  # compiles, and indexes the model
        for repeat in range(options.repeats):
            for shard in (folder / "shards").iterdir():
                shard.touch()  # so that no listing comes from the cache
            loose, packed = (seconds(scenes, f"{scenes}-{repeat}") for scenes in ("loose", "shards"))
            print(f"CPU: loose {loose:.1f} s, shards {packed:.1f} s, {packed / loose:.2f} times", flush=True)
        sizes, stored, files = downloads(folder), bytes_under(folder / "shards"), bytes_under(folder / "loose")
        print(f"S3: {sum(sizes) / stored:.2f} times the shards' {stored / 1e6:.1f} MB in {len(sizes)} requests", end="")
        print(f", and {sum(sizes) / files:.2f} times the {files / 1e6:.1f} MB of pictures in them")


if __name__ == "__main__":
    main()
