"""A damaged or full cache heals itself. Compiling is pretended, with files named and ended as Numba's are."""

import errno
import logging
import pickle
import tempfile
from types import SimpleNamespace

import pytest

import distrec
from distrec.core import cache
from distrec.pipeline import compiling

FILES = ("fit._a-9.py311.nbi", "fit._a-9.py311.1.nbc", "fit._b-20.py311.nbi", "fit._b-20.py311.1.nbc")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """`start` does what a new process does, and returns the files that it had to compile."""
    monkeypatch.setenv("DISTREC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(compiling, "_warm_up_masks", lambda: None)
    machine = SimpleNamespace()

    def start():
        root = cache.cache_folder.__wrapped__()
        machine.folder = root / "kernels" / "key" / "outline"
        compiled = []

        def warm_up(cores):
            machine.folder.mkdir(parents=True, exist_ok=True)
            compiled.extend(name for name in FILES if not (machine.folder / name).exists())
            for name in compiled:
                (machine.folder / name).write_bytes(pickle.dumps(name))

        monkeypatch.setattr(compiling, "cache_folder", lambda: root)
        monkeypatch.setattr(compiling, "warm_up", warm_up)
        monkeypatch.setattr(compiling, "_kernel_folders", lambda: {machine.folder})
        compiling.ensure_compiled.__wrapped__()
        return tuple(compiled)

    machine.start = start
    return machine


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING], ids=["command line", "Python"])
def test_only_the_first_run_on_a_machine_compiles_and_says_so(machine, caplog, level):
    caplog.set_level(level, "distrec")
    assert (machine.start(), machine.start()) == (FILES, ())
    assert caplog.text.count("Compiling") == 1


@pytest.mark.parametrize("name", FILES[:2])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:9], lambda data: data[:9] + b"?" + data[10:]])
def test_a_damaged_kernel_is_compiled_again_and_no_other(machine, name, damage):
    machine.start()
    (machine.folder / name).write_bytes(damage((machine.folder / name).read_bytes()))
    assert (machine.start(), machine.start()) == (FILES[:2], ())


def test_a_cache_in_which_every_file_is_empty_is_made_anew(machine):
    machine.start()
    for file in filter(lambda path: path.is_file(), machine.folder.parents[1].rglob("*")):
        file.write_bytes(b"")
    assert (machine.start(), machine.start()) == (FILES, ())


def test_a_kernel_that_gained_a_signature_is_no_damage(machine):
    machine.start()
    for name in (FILES[0], "fit._a-9.py311.2.nbc"):
        (machine.folder / name).write_bytes(pickle.dumps("two signatures"))
    assert (machine.start(), machine.start()) == ((), ())


def test_a_full_cache_serves_if_it_is_compiled_and_otherwise_has_a_stand_in(machine, tmp_path, monkeypatch):
    def no_room(folder, size):
        if size and folder == tmp_path / "cache":
            raise OSError(errno.EDQUOT, "Disk quota exceeded")

    machine.start()
    monkeypatch.setattr(cache, "_check_room", no_room)
    assert machine.start() == ()
    (machine.folder / FILES[1]).unlink()
    assert (machine.start(), machine.start()) == (FILES, ())
    stand_in = machine.folder.parents[2]
    assert (stand_in.parent, stand_in.name[:13]) == (tmp_path, "distrec-cache")
    stand_in.chmod(0o777)
    assert cache.cache_folder.__wrapped__() != stand_in


def test_the_real_kernels_are_sealed():
    compiling.ensure_compiled()
    folders = [folder for folder in compiling._kernel_folders() if any(folder.glob("*.nbc"))]
    assert len(folders) > 5 and all((folder / "checksums.json").exists() for folder in folders)


def test_a_disk_that_fills_while_compiling_is_named(tmp_path, monkeypatch):
    def fill(cores):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(compiling, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiling, "warm_up", fill)
    with pytest.raises(distrec.DistrecError, match=f"{tmp_path}.*No space left.*DISTREC_CACHE"):
        compiling.ensure_compiled.__wrapped__()
