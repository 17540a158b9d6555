"""A library's matcher: indexed once, kept as arrays under a hash of its content, and loaded once per process."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from distrec.core.cache import cache_folder
from distrec.core.digests import build_name, digest_of
from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.core.threads import limit_threads
from distrec.pipeline.compiling import ensure_compiled
from distrec.pipeline.memory import keep_freed_memory
from distrec.recognition.matcher import Matcher
from distrec.store.folders import DiskFolder, Folder, open_folder
from distrec.store.groups import DamagedError, is_intact, read_group, remove_group, write_group
from distrec.store.layout import in_store, write_parents

log = logging.getLogger(__name__)

CACHE_BYTES = 2 << 30  # past this, the libraries used longest ago leave the user's cache
LOADED_LIBRARIES = 2  # in one process: a shared worker may serve two runs in turn
MANY_MODELS = 100  # indexing this many takes long enough to say so


@dataclass(frozen=True)
class LibraryRef:
    """What a task carries in place of the matcher."""

    name: str  # the hash of the models, the search and the build
    build: str  # of the distrec that indexed it
    url: str  # of the folder that holds it
    path: str


_loaded: dict[str, Matcher] = {}
_loading = threading.Lock()


def prepare_library(fingerprint: str, load_models: Callable[[], Sequence[Model]], search: Search) -> LibraryRef:
    """Load the matcher from the user's cache, or else index the models, and log the library's warnings."""
    name = digest_of(fingerprint, asdict(search), build_name())
    cache = DiskFolder(cache_folder() / "libraries")
    try:
        arrays, attributes = read_group(cache, name)
    except DamagedError:
        matcher, warnings = _index(load_models(), search)
        with suppress(DistrecError, OSError):  # a full cache must not stop a run
            write_group(cache, name, matcher.to_arrays(), {"warnings": warnings})
            _trim(cache)
    else:
        ensure_compiled()
        matcher, warnings = Matcher.from_arrays(arrays), attributes["warnings"]
        with suppress(OSError):
            os.utime(cache.path / name)
    for warning in warnings:
        log.warning(warning)
    with _loading:
        _remember(name, matcher)
    return LibraryRef(name, build_name(), cache.url, name)


def publish_library(library: LibraryRef, run: Folder) -> LibraryRef:
    """Put the matcher into the run's store, where other processes and machines can read it."""
    path = in_store(f"libraries/{library.name}")
    if not is_intact(run, path):
        write_parents(run, "libraries")
        write_group(run, path, matcher_of(library).to_arrays(), {})
    return replace(library, url=run.url, path=path)


def matcher_of(library: LibraryRef) -> Matcher:
    """The matcher, which the first task to ask for it in a process loads."""
    with _loading:
        if library.name not in _loaded:
            check_build("a worker", build_name(), library.build)
            try:
                arrays = read_group(open_folder(library.url), library.path).arrays
            except DamagedError:
                raise DistrecError(
                    f"a worker cannot read {library.url}/{library.path}: the run's folder must be on a disk that all "
                    "workers share, or in an object store"
                ) from None
            ensure_compiled()
            limit_threads()
            keep_freed_memory()
            _remember(library.name, Matcher.from_arrays(arrays))
        return _loaded[library.name]


def check_build(worker: str, workers_build: str, drivers_build: str) -> None:
    """Refuse a worker whose results might differ from the driver's."""
    if workers_build != drivers_build:
        raise DistrecError(
            f"{worker} has distrec version {workers_build}, but this driver has {drivers_build}: "
            "install the same version on all of them"
        )


def _index(models: Sequence[Model], search: Search) -> tuple[Matcher, list[str]]:
    from distrec.library.describe import describe

    ensure_compiled()
    if len(models) >= MANY_MODELS:
        log.info("Indexing %s models.", f"{len(models):,}")
    description = describe(models, search)
    return Matcher.build(models, search, description), description.warnings


def _remember(name: str, matcher: Matcher) -> None:
    _loaded.pop(name, None)
    _loaded[name] = matcher
    while len(_loaded) > LOADED_LIBRARIES:
        del _loaded[next(iter(_loaded))]


def _trim(cache: DiskFolder) -> None:
    newest, *others = sorted(cache.path.iterdir(), key=lambda library: -library.stat().st_mtime)
    total = 0
    for library in (newest, *others):
        total += sum(file.stat().st_size for file in library.glob("*/c*"))
        if total > CACHE_BYTES and library != newest:
            remove_group(cache, library.name)
