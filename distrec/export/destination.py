"""Writing output without harming what is already there.

Output is written aside and moved into place once it is complete. A ledger notes the size and time of each file
written, so that a later export may replace exactly the files that are distrec's own and that nobody has edited since.
"""

import hashlib
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from distrec.core.cache import cache_folder
from distrec.core.errors import DistrecError

STAGE_PREFIX = ".distrec-partial-"
STANDARD_OUTPUT = ("-", "/dev/stdout")


@contextmanager
def output_file(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` if the block ends well."""
    with _explained(path):
        target = _resolved(path)
        # A single file's ledger is kept out of the user's way; if it is lost, the file merely needs --overwrite.
        ledger = cache_folder() / "exports" / hashlib.sha256(bytes(target)).hexdigest()[:32]
        if os.fspath(path).endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise DistrecError(f"{path} is not a file, and this format is written as one file: give a file name")
        if target.exists():
            untouched = ledger.exists() and ledger.read_bytes() == _stamp(target).encode()
            if target.stat().st_size and not untouched and not overwrite:
                raise _would_lose(path)
        with _stage(target.parent) as stage:
            yield stage / target.name
            (stage / target.name).replace(target)
        with suppress(OSError):
            ledger.parent.mkdir(exist_ok=True)
            ledger.write_text(_stamp(target))


class OutputFolder:
    """The files of one export, gathered in `stage` until all are there."""

    def __init__(self, target: Path, stage: Path, ledger: Path, overwrite: bool) -> None:
        self._target, self._stage, self._ledger, self._overwrite = target, stage, ledger, overwrite
        self._subfolders: set[str] = set()
        self._protected: set[str] = set()
        self._earlier: set[str] = set()
        for name, stamp in _entries(ledger):
            if (target / name).is_file():
                if not overwrite and _stamp(target / name) != stamp:
                    raise _would_lose(target / name)
                self._earlier.add(name)

    def folder(self, name: str) -> None:
        """Make a subfolder, even if it stays empty."""
        if name not in self._subfolders:
            (self._stage / name).mkdir(parents=True, exist_ok=True)
            self._subfolders.add(name)

    def file(self, name: str) -> Path:
        """Where to write the file that will have this relative name. Safe to call from threads."""
        self.folder(name.rpartition("/")[0])
        if not self._overwrite and name not in self._earlier and os.path.lexists(f"{self._target}/{name}"):
            raise _would_lose(self._target / name)
        return self._stage / name

    def discard(self, name: str) -> None:
        """Remove a file that another program has made from the earlier export, once that is replaced."""
        self._earlier.add(name)

    def would_drop(self, prefix: str) -> bool:
        """Whether the earlier export has a file that starts so, whose loss the user has not agreed to."""
        return not self._overwrite and any(name.startswith(prefix) for name in self._earlier)

    def protect(self, scene_url: str) -> None:
        """Keep a scene that lies in the folder from being replaced or removed, even under `overwrite`."""
        path = os.path.realpath(scene_url)
        if path.startswith(f"{self._target}{os.sep}"):
            self._protected.add(Path(path).relative_to(self._target).as_posix())

    def publish(self) -> None:
        """Move the files into place, and remove what is left of the earlier export."""
        for name in self._protected:
            if (self._stage / name).exists():
                raise DistrecError(f"the export would replace the scene {self._target / name}: choose another -o")
        for name in self._subfolders:
            (self._target / name).mkdir(parents=True, exist_ok=True)
        draft = self._stage.with_name("ledger")
        with draft.open("w", encoding="utf-8") as lines:
            for folder in sorted(self._subfolders):
                files = (file for file in os.scandir(self._stage / folder) if file.is_file())
                lines.writelines(f"{_stamp(file)}\t{posixpath.join(folder, file.name)}\n" for file in files)
        for name in self._earlier - self._protected:
            (self._target / name).unlink(missing_ok=True)
        draft.replace(self._ledger)
        for name, _ in _entries(self._ledger):
            (self._stage / name).replace(self._target / name)


@contextmanager
def output_folder(path: str | os.PathLike[str], kind: str, overwrite: bool = False) -> Iterator[OutputFolder]:
    """Give a folder whose files land in `path` if the block ends well, in place of the last export of this `kind`."""
    with _explained(path):
        target = _resolved(path)
        if target.exists() and not target.is_dir():
            raise DistrecError(f"{path} is a file, and this format is written as a folder: give a folder name")
        with _stage(target) as stage:
            folder = OutputFolder(target, stage / "files", target / f".distrec-{kind}", overwrite)
            yield folder
            folder.publish()


def _entries(ledger: Path) -> Iterator[tuple[str, str]]:
    """Each file's relative name and stamp."""
    with suppress(FileNotFoundError), ledger.open(encoding="utf-8") as lines:
        for line in lines:
            stamp, _, name = line.rstrip("\n").partition("\t")
            if not name.startswith("/") and ".." not in name.split("/"):  # a damaged ledger must not reach outside
                yield name, stamp


def _stamp(file: Path | os.DirEntry[str]) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _resolved(path: str | os.PathLike[str]) -> Path:
    if "://" in os.fspath(path):
        raise DistrecError(f"{path}: output goes to a local path; copy it from there")
    if os.fspath(path) in STANDARD_OUTPUT:
        raise DistrecError(f"{path}: output cannot go to a pipe; give a name to write to")
    return Path(path).expanduser().resolve()


def _would_lose(path: str | os.PathLike[str]) -> DistrecError:
    return DistrecError(
        f"{path} exists, and was edited or written by something else: choose another -o, or pass --overwrite"
    )


@contextmanager
def _stage(folder: Path) -> Iterator[Path]:
    """A scratch folder inside `folder`, so that moving a file out of it is a rename."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=STAGE_PREFIX, dir=folder))
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DistrecError(f"cannot write {path}: {error.strerror or error}") from error
