"""Checksums of the compiled kernels in the cache. Numba has none, and crashes on a damaged file in every later run.

Each folder of kernels has a seal with its files' checksums. A ready mark says that all kernels of one installation are
compiled for one CPU type, and names their folders.
"""

import json
import pickle
import sys
import uuid
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from distrec.core.digests import digest_of

KERNELS = "kernels"
_SEAL = "checksums.json"
_INDEX, _CODE = ".nbi", ".nbc"  # Numba's files: one index for each kernel, and code for each signature


def ready_mark(cache_root: Path, cpu: str) -> Path:
    return cache_root / KERNELS / f"{_installation()}-{cpu}.ready"


def mark_ready(mark: Path, folders: Iterable[Path]) -> None:
    """Seal the folders as they are, and then write the mark."""
    used = [folder for folder in folders if folder.is_relative_to(mark.parent) and folder.exists()]
    for folder in used:
        _write(folder / _SEAL, {name: zlib.crc32(content) for name, content in _contents(folder).items()})
    _write(mark, sorted(folder.relative_to(mark.parent).as_posix() for folder in used))


def remove_damaged(cache_root: Path) -> bool:
    """Remove each kernel that this installation might load and must not. Return whether it is still compiled."""
    kernels = cache_root / KERNELS
    marks = list(kernels.glob(ready_mark(cache_root, "*").name))
    named = [_read(mark, list) for mark in marks]
    is_compiled = bool(named) and all(named)
    folders = (
        {kernels / folder for folders in named for folder in folders} if is_compiled else set(kernels.glob("*/*/"))
    )
    all_whole = [_mend(folder) for folder in folders]
    if is_compiled and all(all_whole):
        return True
    for mark in marks:
        mark.unlink(missing_ok=True)
    return False


def _mend(folder: Path) -> bool:
    """Remove the folder's damaged kernels, and seal those compiled since the last look. Return whether it was whole."""
    sealed, contents = _read(folder / _SEAL, dict), _contents(folder)
    checksums = {name: zlib.crc32(content) for name, content in contents.items()}
    added = checksums.keys() - sealed.keys()
    grown = {_kernel_of(name) + _INDEX for name in added}  # an index changes whenever its kernel gets a signature
    damaged = {_kernel_of(name) for name in sealed.keys() - grown if checksums.get(name) != sealed[name]}
    damaged |= {_kernel_of(name) for name in added | grown if not contents.get(name, b"").endswith(pickle.STOP)}
    for name in [name for name in checksums if _kernel_of(name) in damaged]:
        (folder / name).unlink(missing_ok=True)
        del checksums[name]
    if checksums != sealed:
        with suppress(OSError):  # on a full disk, the kernels that are there still serve
            _write(folder / _SEAL, checksums)
    return not damaged and folder.exists()


def _kernel_of(file_name: str) -> str:
    return file_name.rsplit(".", 2 if file_name.endswith(_CODE) else 1)[0]


def _contents(folder: Path) -> dict[str, bytes]:
    contents = {}
    for file in folder.glob("*.nb[ic]"):
        with suppress(OSError):  # it counts as lost
            contents[file.name] = file.read_bytes()
    return contents


@cache
def _installation() -> str:
    """Numba compiles again when a source file's place or time changes, even if its text does not."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest_of(
        sys.version, [(str(source), source.stat().st_mtime_ns, source.stat().st_size) for source in sources]
    )


def _read(file: Path, kind: type) -> Any:
    with suppress(OSError, ValueError, TypeError):
        return kind(json.loads(file.read_bytes()))
    return kind()


def _write(file: Path, value: object) -> None:
    draft = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        draft.write_text(json.dumps(value))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
