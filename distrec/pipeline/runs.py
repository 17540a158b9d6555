"""One run from start to finish: see what is missing, do it, and write the tables."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from distrec.core.arrays import Array
from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.features.extraction import EXTRACTION_VERSION
from distrec.inputs.scenes.listing import READING_VERSION
from distrec.inputs.scenes.refs import SceneList, SceneRef
from distrec.pipeline.backlog import Backlog
from distrec.pipeline.coverage import Coverage, coverage_of
from distrec.pipeline.driver import Driver
from distrec.pipeline.launch import launched
from distrec.pipeline.libraries import LibraryRef, matcher_of, prepare_library
from distrec.pipeline.placement import Placement
from distrec.pipeline.preview import PREVIEW, write_preview
from distrec.pipeline.work import Job, Tally
from distrec.recognition.matcher import MATCHING_VERSION
from distrec.results.calibration import Calibration, Units
from distrec.store.batches import scene_keys
from distrec.store.catalogues import write_catalogue
from distrec.store.folders import Folder
from distrec.store.groups import is_intact
from distrec.store.layout import (
    DETECTIONS_TABLE,
    SCENES_TABLE,
    State,
    check_usable,
    in_store,
    only_driver,
    read_state,
    write_parents,
    write_state,
)
from distrec.store.listings import listing_name, write_listing
from distrec.store.own_files import OwnFiles
from distrec.store.progress import Progress, clear_heartbeat, write_heartbeat
from distrec.store.reader import Run
from distrec.store.sources import Source, write_pictures, write_source
from distrec.store.tables import instance_counts, write_tables
from distrec.version import __version__

log = logging.getLogger(__name__)

TABLES = (DETECTIONS_TABLE, SCENES_TABLE)


@dataclass(frozen=True)
class Request:
    """What to find in which scenes, and how to report it."""

    models_fingerprint: str
    load_models: Callable[[], Sequence[Model]]  # not called if the library is in the cache
    scenes: SceneList
    search: Search
    min_score: float | None
    units: Units
    limit: int | None  # do only this many of the scenes, and draw what is found
    forget_others: bool  # the run keeps no scenes but those that are done now
    models_location: str = ""  # their folder or URL without secrets, if they have one


@dataclass(frozen=True)
class Summary:
    """What a call of `run` did. All but `instances` count scenes."""

    done: int  # now or earlier
    failed: int
    reused: int  # were done already
    extracted: int  # needed features that were not stored
    instances: dict[str, int]  # by model


class FinishedRun(Run):
    """The scenes that a call asked for, each of which is done or has failed."""

    summary: Summary
    tables: tuple[str, ...]  # where their rows are, from the run's folder: the instances', and the scenes'


def execute(
    request: Request, folder: Folder, placement: Placement, on_progress: Callable[[Progress], None]
) -> FinishedRun:
    check_usable(folder)
    library = prepare_library(request.models_fingerprint, request.load_models, request.search)
    with only_driver(folder), OwnFiles(folder) as out:
        earlier = read_state(folder)
        coverage = coverage_of(request.scenes, request.limit, request.forget_others, folder, earlier)
        keys = scene_keys(coverage.asked)
        state = _stored_state(request, folder, coverage.asked, keys, library)
        whole = _whole_state(folder, state, coverage, earlier)
        out.clear(PREVIEW)
        if whole and whole != earlier:
            for table in TABLES:
                out.make_way(table)  # it describes other scenes, models or settings
            write_state(folder, whole)
        try:
            backlog, tally = Backlog(folder, state, coverage.asked, keys), Tally()
            write_heartbeat(folder, Progress(state.scene_count, backlog.already_done, 0, running=True))
            if backlog:
                job = Job(folder.url, replace(state, search={}), library)  # every task carries it, so it must be small
                with launched(job, placement, backlog) as fan_out:
                    tally = Driver(fan_out, backlog, on_progress).drive()
            run, subfolder = FinishedRun(folder, state), "" if whole else f"{PREVIEW}/"
            if whole and coverage.left_out:
                write_tables(Run(folder, whole), out)
                instances = instance_counts(run)
            else:
                instances = write_tables(run, out, subfolder)
            if request.limit:
                write_preview(run, coverage.asked, out)
        finally:
            with suppress(DistrecError):  # it would hide the error that matters
                clear_heartbeat(folder)
    reused = backlog.already_done
    run.summary = Summary(reused + tally.done, tally.failed, reused, tally.extracted, instances)
    run.tables = tuple(out.diverted.get(subfolder + table, subfolder + table) for table in TABLES)
    return run


def _stored_state(
    request: Request, folder: Folder, scenes: Sequence[SceneRef], keys: Array, library: LibraryRef
) -> State:
    """The state of a run of just these scenes, after storing all that it refers to."""
    search = json.loads(json.dumps(asdict(request.search)))  # as it will read back
    extraction = f"{EXTRACTION_VERSION}-{READING_VERSION}"
    matching = digest_of(request.models_fingerprint, search, extraction, MATCHING_VERSION)
    state = State(
        listing=_stored_listing(folder, scenes, keys),
        catalogue=f"catalogues/{matching}",
        features=f"features/{extraction}",
        results=f"results/{matching}",
        scene_count=len(scenes),
        min_score=request.min_score,
        pixel_size_mm=None if isinstance(request.units, Calibration) else request.units,
        calibration=request.units.to_json() if isinstance(request.units, Calibration) else None,
        search=search,
        distrec_version=__version__,
    )
    write_parents(folder, "catalogues", state.features, state.results)
    if not is_intact(folder, in_store(state.catalogue)):
        write_catalogue(folder, in_store(state.catalogue), matcher_of(library).catalogue)
    write_pictures(folder, state, matcher_of(library).indexes.references)
    if request.models_location:
        write_source(folder, state, Source(request.models_location, request.models_fingerprint))
    return state


def _stored_listing(folder: Folder, scenes: Sequence[SceneRef], keys: Array) -> str:
    path = f"scenes/{listing_name(scenes, keys)}"
    write_parents(folder, path)
    write_listing(folder, in_store(path), scenes)
    return path


def _whole_state(folder: Folder, state: State, coverage: Coverage, earlier: State | None) -> State | None:
    """What the run's state becomes; None if the call is a trial that leaves it alone."""
    if not coverage.left_out or earlier is None:
        return state
    others = f"The run's {coverage.left_out:,} other scenes" if coverage.left_out > 1 else "The run's other scene"
    if _settings_of(state) != _settings_of(earlier):
        log.info(
            "%s had other models or settings, so this is a trial: the run's tables stay as they are, and its own go "
            "to %s/. With --forget-others, it replaces the run.",
            others,
            PREVIEW,
        )
        return None
    log.info("%s will stay in the tables, unless you pass --forget-others.", others)
    listing = _stored_listing(folder, coverage.held, scene_keys(coverage.held))
    return replace(state, listing=listing, scene_count=len(coverage.held))


def _settings_of(state: State) -> tuple[object, ...]:
    return state.results, state.min_score, state.units
