"""What ``import distrec`` offers."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.params import Params, default_params
from distrec.core.settings import Cues, Search
from distrec.core.threads import limit_threads
from distrec.inputs.containers.sampling import DEFAULT_DPI, DEFAULT_EVERY_S, Sampling
from distrec.inputs.files import absolute, printable
from distrec.inputs.images import as_pixels
from distrec.inputs.models.folder import load_models, models_fingerprint
from distrec.inputs.models.pictures import model_from_picture
from distrec.inputs.scenes.listing import list_scenes
from distrec.inputs.urls import public
from distrec.pipeline.libraries import matcher_of, prepare_library
from distrec.pipeline.placement import FanOutName, Placement
from distrec.pipeline.runs import FinishedRun, Request, execute
from distrec.recognition.matcher import Matcher
from distrec.results.calibration import Calibration, units_of
from distrec.results.detections import Detections, check_min_score
from distrec.store.folders import open_folder
from distrec.store.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

Location = str | os.PathLike[str]
Range = tuple[float, float]
Region = tuple[int, int, int, int]


class Library:
    """The objects to look for. Make one with `load` or `from_pictures`, and keep it: it holds its index."""

    def __init__(self, models: Iterable[Model], fingerprint: str | None = None) -> None:
        self.models = tuple(sorted(models, key=lambda model: model.name))
        if not self.models:
            raise DistrecError("a library needs at least one model")
        if len(set(self.names)) < len(self.models):
            raise DistrecError("two models have the same name")
        self.fingerprint = fingerprint or digest_of(*map(_fingerprint_of, self.models))
        self._last_used: Matcher | None = None

    @classmethod
    def load(cls, folder: Location) -> Self:
        """Load a folder or URL with one picture per model, or one subfolder of views per model."""
        return cls(load_models(folder), models_fingerprint(folder))

    @classmethod
    def from_pictures(cls, pictures: Mapping[str, Any]) -> Self:
        """Make a model of each value, named by its key.

        A value is a picture of the object, or a list of its views. A picture is an array (grey, RGB or RGBA), a path,
        the bytes of an image file or a PIL image.

        >>> Library.from_pictures({"washer": "washer.png", "nut": ["nut-flat.png", "nut-side.png"]})
        """
        return cls(model_from_picture(name, picture) for name, picture in pictures.items())

    @property
    def names(self) -> tuple[str, ...]:
        """The models' names, sorted."""
        return tuple(model.name for model in self.models)

    def __len__(self) -> int:
        return len(self.models)

    def __repr__(self) -> str:
        return f"<Library of {len(self)} models>"

    def matcher(self, search: Search) -> Matcher:
        """The library indexed for a search: by this call, or by an earlier one in any of the user's processes."""
        anywhere, last_used = replace(search, region=None), self._last_used  # a region changes nothing in the index
        if last_used is None or replace(last_used.search, region=None) != anywhere:
            last_used = matcher_of(prepare_library(self.fingerprint, lambda: self.models, anywhere))
        if last_used.search != search:
            last_used = replace(last_used, search=search)
        self._last_used = last_used
        return last_used


def recognize(
    image: Any,
    library: Library,
    *,
    scale: Range | None = None,
    angle: Range | None = None,
    mirror: bool = False,
    cues: Cues = "auto",
    region: Region | None = None,
    params: Params | Location | None = None,
    min_score: float | None = None,
) -> Detections:
    """Find the library's objects in one image.

    The first call with a library and options indexes it; later ones are quick, and may come from several threads.

    Parameters
    ----------
    image
        An array (grey or RGB), a path or URL, the bytes of an image file, or a PIL image.
    library
        From `Library.load` or `Library.from_pictures`.
    scale
        (min, max) of the size in the image over that in the model's picture; by default any. A narrow one is faster.
    angle
        (min, max) of the turn in degrees, counter-clockwise; by default any.
    mirror
        Also find objects that lie flipped over.
    cues
        With ``"outline"`` only the shape counts; with ``"appearance"`` only printed models are sought.
    region
        x, y, width and height of the part to search. Positions stay those of the whole image.
    params
        What `distrec learn` fitted, or its file.
    min_score
        The threshold for all models, from 0.05 to 1; by default each has its own, or else 0.5.

    Returns
    -------
    Detections
        A sequence of `Instance`, best first.
    """
    if not isinstance(library, Library):
        raise DistrecError(f"expected a library from distrec.Library.load(folder), not {library!r:.80}")
    check_min_score(min_score)
    pixels = as_pixels(image)
    if not isinstance(image, str | os.PathLike):
        pixels = pixels.copy()  # `draw` needs them after a camera has filled the caller's buffer again
    matcher = library.matcher(_search(scale, angle, mirror, cues, region, params))
    name = printable(absolute(image)).rpartition("/")[2] if isinstance(image, str | os.PathLike) else ""
    return Detections(matcher.find(pixels), matcher.catalogue, min_score, scene=name, pixels=pixels)


def run(
    models: Library | Location,
    scenes: Location | Iterable[Location],
    out: Location,
    *,
    scale: Range | None = None,
    angle: Range | None = None,
    mirror: bool = False,
    cues: Cues = "auto",
    region: Region | None = None,
    params: Params | Location | None = None,
    min_score: float | None = None,
    pixel_size_mm: float | None = None,
    calibration: Calibration | Location | None = None,
    every: float = DEFAULT_EVERY_S,
    dpi: float = DEFAULT_DPI,
    limit: int | None = None,
    forget_others: bool = False,
    workers: int | None = None,
    cluster: Location | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    fan_out: FanOutName = "auto",
    dashboard: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> FinishedRun:
    """Find the models in many scenes, and store features, results and tables in `out`.

    Calling it again does only what is missing. A scene that cannot be read fails alone, and raises nothing.

    Parameters
    ----------
    models
        A library, or the folder or URL to load it from.
    scenes
        Pictures, archives, PDFs, videos, folders, patterns, list files or URLs.
    scale, angle
        (min, max) of the size in the scene over that in the model's picture, and of degrees counter-clockwise.
    mirror
        Also find objects that lie flipped over.
    cues
        With ``"outline"`` only the shape counts; with ``"appearance"`` only printed models are sought.
    region
        x, y, width and height of the part of each scene to search.
    params
        What `distrec learn` fitted, or its file.
    min_score
        The threshold for all models; by default each has its own, or else 0.5.
    pixel_size_mm
        Adds positions in millimetres to the table.
    calibration
        Instead of that, an OpenCV file with a plane's homography and the lens's distortion.
    every
        Seconds between the frames that are taken from a video; 0 takes all.
    dpi
        The resolution at which PDF pages are drawn. A scanned page keeps its own.
    limit
        Do only the first scenes, and draw what was found in ``out/preview``.
    forget_others
        Drop the scenes that the run has and this call leaves out. By default they stay in its tables.
    workers
        Threads on this machine; by default, all its cores. In a long run, each hands its scenes to a child process.
    cluster, scheduler, client
        Instead of threads, one of: ``"local"`` or a cluster file, a Dask scheduler's address, or a Dask client.
    fan_out
        Whether a cluster's scheduler places every (scene, model) pair, or batches of scenes. Without a cluster,
        ``"pairs"`` starts no child processes.
    dashboard
        Serve Dask's dashboard, and log its address to the ``distrec`` logger.
    on_progress
        Called a few times a second.
    """
    check_min_score(min_score)
    units = units_of(pixel_size_mm, calibration)
    if limit is not None and limit < 1:
        raise DistrecError(f"the limit must be at least 1, not {limit}")
    search = _search(scale, angle, mirror, cues, region, params)
    placement = Placement(workers, cluster, scheduler, client, fan_out, dashboard)
    folder = open_folder(out)
    if isinstance(models, Library):
        fingerprint, load, excluded = models.fingerprint, lambda: models.models, [folder.url]
    else:
        fingerprint, load, excluded = (
            models_fingerprint(models),
            lambda: load_models(models),
            [folder.url, os.fspath(models)],
        )
    refs = list_scenes(scenes, exclude=excluded, sampling=Sampling(every, dpi))
    location = "" if isinstance(models, Library) else public(absolute(models))
    request = Request(fingerprint, load, refs, search, min_score, units, limit, forget_others, location)

    restore_threads = limit_threads()
    try:
        return execute(request, folder, placement, on_progress)
    finally:
        restore_threads()


def _search(
    scale: Range | None,
    angle: Range | None,
    mirror: bool,
    cues: Cues,
    region: Region | None,
    params: Params | Location | None,
) -> Search:
    """Bring the options to one form, since ``(1, 2)`` and ``[1.0, 2.0]`` must name the same results."""
    if isinstance(params, str | os.PathLike):
        from distrec.learn.files import load_params

        params = load_params(params)
    return Search(
        _numbers("scale", scale, float, 2),
        _numbers("angle", angle, float, 2),
        bool(mirror),
        cues,
        _numbers("region", region, int, 4),
        params or default_params(),
    )


def _numbers(option: str, values: Sequence[float] | None, kind: type, count: int) -> Any:
    if values is None:
        return None
    if np.shape(values) != (count,) or np.asarray(values).dtype.kind not in "iuf":
        raise DistrecError(f"{option} must be {count} numbers, not {values!r}")
    return tuple(map(kind, values))


def _fingerprint_of(model: Model) -> object:
    """Describe a model that has no file."""
    views = []
    for view in model.views:
        arrays = (view.pixels, view.mask, *view.shape.rings)
        hashes = [(array.shape, hashlib.sha256(array.tobytes()).hexdigest()) for array in arrays]
        views.append((hashes, view.zoom, view.full_frame, view.cut_out, view.counter_example, view.points))
    settings = model.scale, model.min_score, model.angle, model.mirror, model.cues, model.symmetry, model.calibration
    return model.name, *settings, views
