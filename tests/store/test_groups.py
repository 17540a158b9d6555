"""Groups are committed whole, read by plain Zarr, and never read when damaged."""

import numpy as np
import pytest
import zarr

from distrec.store import groups
from distrec.store.folders import DiskFolder
from distrec.store.groups import DamagedError, committed_groups, intact_groups, read_group, write_group

ARRAYS = {
    "empty": np.zeros((0, 3, 3)),
    "flags": np.array([True, False]),
    "scalar": np.array(2.5),
    "strided": np.arange(24, dtype=np.float32).reshape(4, 6).T,
    "text": np.array(["", "Würfel/名"], np.dtypes.StringDType()),
    "zeros": np.zeros((5, 2), np.int8),
}


@pytest.fixture
def folder(tmp_path):
    folder = DiskFolder(tmp_path)
    write_group(folder, "all/one", ARRAYS, {"note": 1})
    return folder


def test_distrec_and_zarr_read_back_what_was_written(folder):
    arrays, attributes = read_group(folder, "all/one")
    plain = zarr.open(folder.path / "all/one", mode="r")
    assert attributes["note"] == plain.attrs["note"] == 1
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
        np.testing.assert_array_equal(plain[name][...], array)
        assert arrays[name].flags.c_contiguous and arrays[name].flags.writeable and arrays[name].flags.aligned


def test_a_large_array_is_kept_in_several_chunks(folder, monkeypatch):
    monkeypatch.setattr(groups, "CHUNK_BYTES", 100)
    array = np.arange(202).reshape(101, 2)
    write_group(folder, "large", {"array": array}, {})
    assert len(list(folder.path.glob("large/array/c*"))) > 10
    np.testing.assert_array_equal(read_group(folder, "large").arrays["array"], array)
    np.testing.assert_array_equal(zarr.open(folder.path / "large", mode="r")["array"][...], array)


def test_the_loss_or_change_of_any_file_is_detected(folder):
    files = [file for file in (folder.path / "all/one").rglob("*") if file.is_file()]
    assert len(files) == 2 * len(ARRAYS)  # the group's marker, and no chunk for the empty array
    for file in files:
        whole = file.read_bytes()
        for damage in (file.unlink, lambda: file.write_bytes(b"\1" + whole[1:-1])):  # noqa: B023
            damage()
            with pytest.raises(DamagedError, match="all/one is damaged"):
                read_group(folder, "all/one")
        file.write_bytes(whole)


def test_only_committed_groups_are_listed_and_damaged_ones_are_removed(folder):
    for name in ("unmarked", "damaged"):
        write_group(folder, f"all/{name}", ARRAYS, {})
    folder.remove("all/unmarked/zarr.json")
    folder.remove("all/damaged/zeros/c.0.0")
    assert list(dict(committed_groups(folder, "all"))) == ["damaged", "one"]
    assert list(dict(intact_groups(folder, "all"))) == ["one"]
    assert folder.children("all") == ["one", "unmarked"]  # another process may still be writing that


def test_a_write_that_fails_keeps_the_old_file(tmp_path):
    folder = DiskFolder(tmp_path)
    folder.write("table", b"old")
    with pytest.raises(ZeroDivisionError), folder.writing("table") as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert (folder.children(), folder.read("table")) == (["table"], b"old")
