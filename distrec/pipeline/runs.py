"""One run from start to finish: see what is missing, do it, and write the tables."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.features.extraction import EXTRACTION_VERSION
from distrec.inputs.scenes.listing import SceneRef
from distrec.pipeline.backlog import Backlog
from distrec.pipeline.driver import Driver
from distrec.pipeline.libraries import LibraryRef, matcher_of, prepare_library
from distrec.pipeline.placement import Placement, placed
from distrec.pipeline.work import Job, Tally
from distrec.recognition.matcher import MATCHING_VERSION
from distrec.store.batches import scene_keys
from distrec.store.catalogues import write_catalogue
from distrec.store.folders import Folder
from distrec.store.groups import is_intact
from distrec.store.layout import State, check_usable, in_store, only_driver, read_state, write_parents, write_state
from distrec.store.listings import listing_name, write_listing
from distrec.store.progress import Progress, clear_heartbeat, write_heartbeat
from distrec.store.reader import Run
from distrec.store.tables import remove_tables, write_tables
from distrec.version import __version__


@dataclass(frozen=True)
class Request:
    """What to find in which scenes, and how to report it."""

    models_fingerprint: str
    load_models: Callable[[], Sequence[Model]]  # not called if the library is in the cache
    scenes: Sequence[SceneRef]
    search: Search
    min_score: float | None
    pixel_size_mm: float | None


@dataclass(frozen=True)
class Summary:
    """What a call of `run` did. All but `instances` count scenes."""

    done: int  # now or earlier
    failed: int
    reused: int  # were done already
    extracted: int  # needed features that were not stored
    instances: dict[str, int]  # by model, in the whole run


class FinishedRun(Run):
    """A run in which every scene is done or has failed."""

    summary: Summary


def execute(
    request: Request, folder: Folder, placement: Placement, on_progress: Callable[[Progress], None]
) -> FinishedRun:
    check_usable(folder)
    library = prepare_library(request.models_fingerprint, request.load_models, request.search)
    keys = scene_keys(request.scenes)
    state = _state_of(request, listing_name(request.scenes, keys))
    with only_driver(folder):
        _make_current(folder, state, request.scenes, library)
        try:
            backlog, tally = Backlog(folder, state, request.scenes, keys), Tally()
            write_heartbeat(folder, Progress(state.scene_count, backlog.already_done, 0, running=True))
            if backlog:
                job = Job(folder.url, replace(state, search={}), library)  # every task carries it, so it must be small
                with placed(job, placement, backlog) as fan_out:
                    tally = Driver(fan_out, backlog, on_progress).drive()
            run = FinishedRun(folder, state)
            instances = write_tables(run)
        finally:
            with suppress(DistrecError):  # it would hide the error that matters
                clear_heartbeat(folder)
    reused = backlog.already_done
    run.summary = Summary(reused + tally.done, tally.failed, reused, tally.extracted, instances)
    return run


def _state_of(request: Request, listing: str) -> State:
    search = json.loads(json.dumps(asdict(request.search)))  # as it will read back
    matching = digest_of(request.models_fingerprint, search, EXTRACTION_VERSION, MATCHING_VERSION)
    return State(
        listing=f"scenes/{listing}",
        catalogue=f"catalogues/{matching}",
        features=f"features/{EXTRACTION_VERSION}",
        results=f"results/{matching}",
        scene_count=len(request.scenes),
        min_score=request.min_score,
        pixel_size_mm=request.pixel_size_mm,
        search=search,
        distrec_version=__version__,
    )


def _make_current(folder: Folder, state: State, scenes: Sequence[SceneRef], library: LibraryRef) -> None:
    """Store what the state refers to, and then the state."""
    write_parents(folder, state.listing, "catalogues", state.features, state.results)
    write_listing(folder, in_store(state.listing), scenes)
    if not is_intact(folder, in_store(state.catalogue)):
        write_catalogue(folder, in_store(state.catalogue), matcher_of(library).catalogue)
    if read_state(folder) != state:
        remove_tables(folder)  # they describe other scenes, models or settings
        write_state(folder, state)
