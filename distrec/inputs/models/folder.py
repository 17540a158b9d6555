"""A folder of models: one file each, or one subfolder of views each, and an optional ``models.yaml``."""

import difflib
import hashlib
import os
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.models import Model, View
from distrec.core.poses import apply
from distrec.inputs import files, images
from distrec.inputs.label_files import find_label_files
from distrec.inputs.models import crops
from distrec.inputs.models import settings as model_settings
from distrec.inputs.models.dxf import render_dxf
from distrec.inputs.models.patches import make_view
from distrec.inputs.models.pictures import view_from_channels
from distrec.inputs.models.pieces import without_holes
from distrec.inputs.models.settings import ModelSettings, ViewSettings
from distrec.inputs.models.svg import render_svg
from distrec.inputs.urls import is_remote

DRAWING_SUFFIXES = {".svg", ".dxf"}
SUFFIXES = images.SUFFIXES | DRAWING_SUFFIXES


class Plan(NamedTuple):
    """What one model is made from."""

    name: str
    views: list[tuple[str, ViewSettings]]  # the URL of each, and how to read it
    settings: ModelSettings


def load_models(folder: files.Location) -> tuple[Model, ...]:
    """Load the models in a folder or under a URL, or those of a ``models.yaml`` or one model's file, sorted by name.

    A DistrecError names every model that cannot be used.
    """
    models, faults = [], []
    for name, sources, own in plans_of(folder):
        try:
            views = tuple(
                replace(_view(name, number, url, reading), counter_example=reading.counter_example)
                for number, (url, reading) in enumerate(sources)
            )
            settings = own.scale, own.min_score, own.angle, own.mirror, own.cues, own.symmetry, own.calibration
            models.append(Model(name, views, *settings))
        except DistrecError as error:
            faults.append(str(error))
    if faults:
        raise DistrecError("\n".join(faults))
    return tuple(models)


def models_fingerprint(folder: files.Location) -> str:
    """Hash the models' names, settings and bytes, without decoding anything. Where the folder lies plays no part."""
    plans = plans_of(folder)
    urls = sorted({url for plan in plans for url, _ in plan.views})
    hashes = dict(
        zip(urls, files.each(lambda url: hashlib.sha256(files.read_bytes(url)).hexdigest(), urls), strict=True)
    )
    described = [(plan.name, plan.settings, [hashes[url] for url, _ in plan.views]) for plan in plans]
    return hashlib.sha256(repr(described).encode()).hexdigest()


def plans_of(models: files.Location) -> list[Plan]:
    """The files and settings of each model, sorted by name."""
    location = files.absolute(models)
    place = files.find(location)
    if place is None:
        raise DistrecError(f"{files.printable(location)}: no such folder of models")
    folder = location if place.is_folder else files.parent_of(location)
    settings_url, found = _contents(place)
    settings = model_settings.read_settings(settings_url) if settings_url else {}
    settings = {_normalised(name): each for name, each in settings.items()}
    given = [view for each in settings.values() for view in (each.reading, *each.views)]
    sources = {files.join(folder, view.picture) for view in given if view.picture}
    own = _by_name(folder, sorted(each.url for each in found))
    # A picture that other models are cut from is no model itself, unless it has an entry too.
    own = {name: urls for name, urls in own.items() if name in settings or sources.isdisjoint(urls)}
    plans = []
    for name in sorted(own.keys() | settings.keys()):
        entry = settings.get(name, ModelSettings())
        views = _sources(folder, own.get(name, []), entry, f"{settings_url}: model {name!r}")
        if entry.reading.points and views and sum(view is entry.reading for _, view in views) != 1:
            raise DistrecError(f"{settings_url}: model {name!r}: give the points under views, for each its own")
        if not views:
            near = difflib.get_close_matches(name, own, n=1)
            hint = (
                f"did you mean {near[0]!r}?"
                if near
                else "name a file or subfolder, without its suffix, or give a picture"
            )
            raise DistrecError(f"{settings_url}: unknown model {name!r}; {hint}")
        plans.append(Plan(name, views, entry))
    if not plans:
        raise DistrecError(
            f"{files.printable(folder)}: no models; expected pictures, SVG or DXF drawings, or folders of them"
        )
    return plans


def _contents(place: files.Entry) -> tuple[str | None, list[files.Entry]]:
    """The settings file and the models' own files. A settings file that is named alone gives just its own pictures."""
    if not place.is_folder:
        return (place.url, []) if files.suffix_of(place.url) in (".yaml", ".yml") else (None, [place])
    settings_url = _settings_file(place.url)
    if not settings_url and not is_remote(place.url) and (labelled := find_label_files(Path(place.url))):
        folder, (kind, paths) = files.printable(place.url), labelled[0]
        raise DistrecError(
            f"{folder} holds pictures with {kind} labels, such as {paths[0].name}, and not one picture per object. "
            f"Make models of them with: distrec teach {folder} --labels {folder} -o NEW_FOLDER. "
            "If these pictures are the models, put a models.yaml beside them; it may be empty"
        )
    return settings_url, [each for each in files.walk(place.url, SUFFIXES) if not each.is_folder]


def _sources(folder: str, own: list[str], entry: ModelSettings, where: str) -> list[tuple[str, ViewSettings]]:
    """A model's views: those of its `own` files that no listed view is cut from, and then the listed ones."""
    picture = entry.reading.picture
    if picture and own and files.join(folder, picture) not in own:
        raise DistrecError(f"{where} has a picture here and also {own[0]}; keep one")
    if picture:
        return [(files.join(folder, view.picture or picture), view) for view in entry.views or (entry.reading,)]
    listed = []
    for view in entry.views:
        if not view.picture and len(own) != 1:
            raise DistrecError(f"{where} has {len(own) or 'no'} files of its own, so its views need a picture")
        listed.append((files.join(folder, view.picture) if view.picture else own[0], view))
    cut = {url for url, _ in listed}
    return [(url, entry.reading) for url in own if url not in cut] + listed


def _settings_file(folder: str) -> str | None:
    with files.blaming(folder):
        entries = files.children(folder, lambda name: name.rpartition("/")[2].lower() in model_settings.FILE_NAMES)
    urls = sorted(entry.url for entry in entries if not entry.is_folder)
    if len(urls) > 1:
        raise DistrecError(f"{' and '.join(urls)}: keep only one")
    return urls[0] if urls else None


def _by_name(folder: str, urls: list[str]) -> dict[str, list[str]]:
    views = defaultdict(list)
    owners: dict[str, str] = {}
    for url in urls:
        owner, in_subfolder, _ = url[len(folder.rstrip("/")) + 1 :].partition("/")
        name = _normalised(files.printable(owner if in_subfolder else os.path.splitext(owner)[0]))  # noqa: PTH122
        if owners.setdefault(name, owner) != owner:
            raise DistrecError(
                f"{folder}: {owners[name]} and {owner} would both be the model {name!r}; "
                "rename one, or put both in a subfolder as views of it"
            )
        views[name].append(url)
    return views


def _normalised(name: str) -> str:
    """macOS stores an accent apart from its letter, and editors do not."""
    return unicodedata.normalize("NFC", name)


def _view(name: str, number: int, url: str, settings: ViewSettings) -> View:
    with files.blaming(url):
        if files.suffix_of(url) in DRAWING_SUFFIXES:
            return _drawn_view(url, settings)
        if settings.pixels_per_unit or settings.layers:
            raise ValueError("pixels_per_unit and layers are for drawings; for a picture, give a scale")
        channels = images.as_channels(url)
        if settings.polygon:
            channels = crops.cut_along(channels, settings.polygon)
        elif settings.box:
            channels = crops.cropped(channels, settings.box)
        label = files.printable(url)
        if settings.picture or settings.box or settings.polygon:
            label += f" (model {name!r}, view {number})" if number else f" (model {name!r})"
        view = view_from_channels(label, channels, settings.background, settings.holes)
        left, top = crops.origin_of(settings.box, settings.polygon)
        return replace(view, points=tuple((point, x - left, y - top) for point, x, y in settings.points))


def _drawn_view(url: str, settings: ViewSettings) -> View:
    if settings.box or settings.polygon:
        raise ValueError("a box or polygon can be cut from a picture, but not from a drawing")
    if files.suffix_of(url) == ".dxf":
        rendering = render_dxf(files.read_bytes(url), settings.pixels_per_unit, settings.layers)
    elif settings.layers:
        raise ValueError("layers can be chosen in a DXF drawing only")
    else:
        rendering = render_svg(files.read_bytes(url), settings.pixels_per_unit)
    size, patch, cover, colours, to_picture = rendering
    view = make_view(size, colours, patch, cover if settings.holes else without_holes(cover), patch)
    places = {name: apply(to_picture, np.array([x, y])).tolist() for name, x, y in settings.points}
    return replace(view, cut_out=True, points=tuple((name, x, y) for name, (x, y) in places.items()))
