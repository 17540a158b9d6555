"""Tar and zip files."""

import gzip
import io
import os
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from distrec.core.errors import DistrecError
from distrec.inputs import files
from distrec.inputs.containers import contents, sources, tars
from distrec.inputs.scenes.listing import list_scenes, read_scene, scene_size
from distrec.inputs.scenes.refs import parent_of_name
from tests.containers.writers import encoded, failures, filmed, numbered_frame, outcomes, packed, picture, shard

NAMES = ["z.png", "day 1/a.png", "Würfel #2/" + "long" * 30 + ".PNG"]
PICTURES = {name: encoded(picture(seed)) for seed, name in enumerate(NAMES)}


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tgz", "a.zip"])
def test_members_are_scenes_in_the_order_of_the_archive(tmp_path, caplog, name):
    packed(tmp_path / name, PICTURES | {"z.cls": b"7", "__MACOSX/z.png": b"", "._z.png": b""})
    refs = list_scenes(tmp_path)
    assert [ref.name for ref in refs] == [f"{name}#{member}" for member in NAMES]
    assert caplog.messages == ["passed over files of other kinds: 1 .cls"]
    for seed, ref in enumerate(refs):
        assert np.array_equal(read_scene(ref), picture(seed))
        assert (scene_size(ref), parent_of_name(ref)) == ((96, 64), f"{tmp_path}/")
    assert list(list_scenes([tmp_path / name, f"{tmp_path}/a.*"])) == list(refs)


def test_an_archive_without_pictures_says_what_it_holds(tmp_path):
    with pytest.raises(DistrecError, match=r"only 1 \.txt$"):
        list_scenes(packed(tmp_path / "a.zip", {"notes.txt": b"none"}))


def test_members_may_hold_scenes_themselves_two_archives_deep(tmp_path):
    stack = io.BytesIO()
    tifffile.imwrite(stack, np.stack([picture(0), picture(1)]), photometric="rgb")
    members = {
        "film.tif": stack.getvalue(),
        "scan.pdf": encoded(picture(), "PDF"),
        "clip.mp4": filmed(tmp_path / "clip.mp4", [numbered_frame(number) for number in range(12)]).read_bytes(),
        "inner.tar": shard({"a.png": PICTURES["z.png"], "deep.tar": shard(PICTURES)}),
    }
    found = outcomes(packed(tmp_path / "a.zip", members))
    assert [name.removeprefix("a.zip#") for name in found] == [
        *("film.tif#0", "film.tif#1", "scan.pdf", "clip.mp4#0", "clip.mp4#10", "inner.tar#a.png", "inner.tar#deep.tar")
    ]
    assert np.array_equal(found["a.zip#film.tif#1"], picture(1))
    assert list(failures(found)) == ["a.zip#inner.tar#deep.tar"]
    assert "only 2 deep" in found["a.zip#inner.tar#deep.tar"]


def test_links_and_replaced_members(tmp_path):
    (tmp_path / "a.png").write_bytes(PICTURES["z.png"])
    os.link(tmp_path / "a.png", tmp_path / "hard.png")
    (tmp_path / "soft.png").symlink_to("a.png")
    subprocess.run(["tar", "-cf", "a.tar", "./a.png", "./hard.png", "./soft.png"], cwd=tmp_path, check=True)
    (tmp_path / "a.png").write_bytes(encoded(picture(5)))
    subprocess.run(["tar", "-rf", "a.tar", "a.png"], cwd=tmp_path, check=True)
    found = outcomes(tmp_path / "a.tar")
    assert list(found) == ["a.tar#hard.png", "a.tar#soft.png", "a.tar#a.png"]
    assert np.array_equal(found["a.tar#hard.png"], picture(0)) and np.array_equal(found["a.tar#a.png"], picture(5))
    assert "link" in found["a.tar#soft.png"]


def test_a_damaged_header_or_picture_in_a_tar_costs_only_itself(tmp_path):
    data = bytearray(shard({"first.png": b"no picture"} | PICTURES))
    at = data.index(b"day 1/a.png")
    data[at : at + 5] = b"XXXXX"
    (tmp_path / "a.tar").write_bytes(data + shard({"joined.png": PICTURES["z.png"]}))
    found = outcomes(tmp_path)
    assert list(failures(found)) == ["a.tar#first.png", f"a.tar#byte {at - 1024}"]
    assert [name for name in found if name not in failures(found)] == [
        f"a.tar#{name}" for name in (NAMES[0], NAMES[2], "joined.png")
    ]


@pytest.mark.parametrize(("name", "compress"), [("a.tar", bytes), ("a.tgz", gzip.compress)])
def test_a_tar_that_breaks_off_keeps_its_whole_members(tmp_path, name, compress):
    data = compress(shard(PICTURES).rstrip(b"\0"))
    (tmp_path / name).write_bytes(data[:-600])
    found = outcomes(tmp_path)
    (cut, cause), (_, rest) = failures(found).items()
    assert (len(found), cut) == (4, f"{name}#{NAMES[2]}")
    assert "before this file does" in cause and "lost" in rest


def test_a_wrong_checksum_of_a_compressed_tar_is_a_failure(tmp_path):
    (tmp_path / "a.tgz").write_bytes(gzip.compress(shard(PICTURES))[:-8] + bytes(8))
    (cause,) = failures(outcomes(tmp_path)).values()
    assert "compression is damaged" in cause


def test_a_damaged_member_of_a_zip_costs_only_itself(tmp_path):
    data = bytearray(packed(tmp_path / "a.zip", PICTURES).read_bytes())
    data[data.index(b"day 1/a.png") + 500] ^= 1
    (tmp_path / "a.zip").write_bytes(data)
    packed(tmp_path / "b.zip", {"z.png": PICTURES["z.png"]}, "-P", "word")
    found = failures(outcomes(tmp_path))
    assert list(found) == ["a.zip#day 1/a.png", "b.zip#z.png"]
    assert "damaged" in found["a.zip#day 1/a.png"] and "encrypted" in found["b.zip#z.png"]


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.zip", "a.pdf", "a.mp4"])
@pytest.mark.parametrize("data", [b"", b"something else" * 100])
def test_a_container_that_cannot_be_opened_fails_by_name(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert f"{tmp_path / name}: it is truncated, or not a" in outcomes(tmp_path)[name]


def test_members_past_the_size_limit_are_refused_unread(tmp_path):
    huge = tarfile.TarInfo("huge.png")
    huge.size = 5 * 10**9
    with (tmp_path / "a.tar").open("wb") as file:
        file.write(huge.tobuf())
        file.seek(huge.size, os.SEEK_CUR)
        file.write(shard({"z.png": PICTURES["z.png"]}))
    (tmp_path / "b.tgz").write_bytes(gzip.compress(huge.tobuf() + bytes(1 << 20)))
    with zipfile.ZipFile(tmp_path / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, stated in (("huge.png", huge.size), ("understated.png", 100)):
            archive.writestr(name, bytes(1 << 20))
            archive.getinfo(name).file_size = stated
    found = outcomes(tmp_path)
    assert all("limit of 1 GB" in found[f"{name}#huge.png"] for name in ("a.tar", "b.tgz", "c.zip"))
    assert "damaged" in found["c.zip#understated.png"]
    assert set(found) - set(failures(found)) == {"a.tar#z.png"}


@pytest.mark.parametrize("name", ["a.tar", "a.tgz", "a.zip"])
def test_threads_read_an_archive_once_between_them(tmp_path, monkeypatch, name):
    noise = np.random.default_rng(0).integers(0, 256, (60, 100, 100, 3), np.uint8)
    path = packed(tmp_path / name, {f"{number}.bmp": encoded(noise[number], "BMP") for number in range(60)})
    refs, sizes, read = list_scenes(path), [], files.read_range

    def counting(*arguments):
        data = read(*arguments)
        sizes.append(len(data))
        return data

    monkeypatch.setattr(files, "read_range", counting)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(read_scene, refs)), noise)
    assert sum(sizes) < 1.2 * path.stat().st_size


def test_blocks_give_the_bytes_of_any_range_whatever_is_kept(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 16)
    monkeypatch.setattr(sources, "KEPT_BYTES", 400)
    random = np.random.default_rng(0)
    data = random.bytes(1000)
    for keeps_skipped in (False, True):
        blocks = sources.Blocks(object(), sources.in_memory(data).read, keeps_skipped)
        for start, length in random.integers(0, (1100, 600), (300, 2)).tolist():
            assert blocks.read(start, length) == data[start : start + length]


def test_a_slow_listing_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "SLOW_SECONDS", 0)
    monkeypatch.setattr(contents, "cache_folder", lambda: tmp_path)
    path = packed(tmp_path / "a.tar", PICTURES)
    first = list(list_scenes(path))
    with monkeypatch.context() as patched:
        patched.delattr(tars.Tar, "members")
        assert list(list_scenes(path)) == first
    (kept,) = (tmp_path / "listings").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert list(list_scenes(path)) == first
    assert len(list_scenes(packed(path, {"z.png": b""}))) == 1
