"""``import distrec``, and a run's store as plain Zarr."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from PIL import Image

import distrec
from distrec.core.arrays import unnest
from distrec.core.settings import Search
from distrec.inputs.scenes.listing import read_scene
from distrec.pipeline import libraries
from distrec.store.batches import scene_key
from tests.pipeline.conftest import SCALE, SCENES, contents

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def library(original):
    return distrec.Library.load(original.models)


def described(detections):
    return [(found.model, found.score, found.x, found.y, found.angle_deg, found.visible) for found in detections]


def stored(store, group, ref):
    """A scene's arrays, read as docs/store.md says."""
    for batch in store[store.attrs[group]].group_values():
        if scene_key(ref).hex() in batch.attrs["scenes"]:
            row, lengths = batch.attrs["scenes"].index(scene_key(ref).hex()), batch["lengths"][:].clip(0)
            starts, stops = lengths[:row].sum(axis=0), lengths[: row + 1].sum(axis=0)
            return {name: batch[name][a:b] for name, a, b in zip(batch.attrs["arrays"], starts, stops, strict=True)}


def test_a_path_an_array_and_a_pil_image_give_what_a_run_gives(original, undisturbed, library):
    run = distrec.open_run(original.out)
    path, pixels = original.scenes / "0002.jpg", read_scene(run["0002.jpg"].ref)
    expected = described(run.detections("0002.jpg"))
    assert expected
    for image in (path, str(path), pixels, np.asfortranarray(pixels), Image.fromarray(pixels)):
        assert described(distrec.recognize(image, library, scale=SCALE)) == expected


def test_detections_count_by_name_and_keep_their_own_pixels(original, library):
    pixels = np.array(Image.open(original.scenes / "0002.jpg"))
    detections = distrec.recognize(pixels, library, scale=SCALE)
    drawn, models = detections.draw(), [found.model for found in detections]
    pixels[:] = 0
    np.testing.assert_array_equal(detections.draw(), drawn)
    assert [detections.count(name) for name in library.names] == [models.count(name) for name in library.names]
    assert models[0] in detections and detections[0] in detections
    with pytest.raises(distrec.DistrecError, match="no model called 'wahser'"):
        detections.count("wahser")


def test_a_whole_turn_may_be_given_from_either_end(original, library):
    any_angle, backwards = (
        distrec.recognize(original.scenes / "0002.jpg", library, scale=SCALE, angle=angle)
        for angle in (None, (180, -180))
    )
    assert described(backwards) == described(any_angle) != []


def test_a_library_from_pictures_serves_a_run(sample, undisturbed):
    library = distrec.Library.from_pictures({file.stem: Image.open(file) for file in sample.models.iterdir()})
    reports = []
    distrec.run(library, sample.scenes, sample.out, scale=list(SCALE), on_progress=reports.append)
    assert contents(sample.out) == undisturbed
    assert (reports[0].done, reports[-1].done, reports[-1].total) == (0, SCENES, SCENES)


def test_a_library_is_indexed_once_even_if_its_files_are_copied(sample, undisturbed, monkeypatch):
    monkeypatch.setattr(libraries, "_loaded", {})
    monkeypatch.setattr(libraries.Matcher, "build", lambda *_: pytest.fail("indexed again"))
    sample.run()
    assert contents(sample.out) == undisturbed


def test_a_worker_loads_the_library_once_for_all_its_threads(library, monkeypatch):
    indexed = libraries.prepare_library(library.fingerprint, lambda: library.models, Search(SCALE))
    monkeypatch.setattr(libraries, "_loaded", {})
    with ThreadPoolExecutor(4) as threads:
        matchers = list(threads.map(libraries.matcher_of, [indexed] * 8))
    assert all(matcher is matchers[0] for matcher in matchers)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"scale": 2}, "scale must be 2 numbers"), ({"cues": "colour"}, "cues must be"), ({"library": "models"}, "load")],
)
def test_wrong_arguments(library, options, message):
    with pytest.raises(distrec.DistrecError, match=message):
        distrec.recognize(np.zeros((9, 9), np.uint8), **{"library": library} | options)


def first_example(page):
    """Run a page's first block of Python, and return its variables."""
    variables = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1], variables)
    return variables


def test_plain_zarr_reads_the_results_as_the_manual_says(original, undisturbed, monkeypatch):
    monkeypatch.chdir(original.out.parent)
    example, record = first_example("store.md"), distrec.open_run(original.out)["0001.jpg"]
    assert len(record.findings.pose)
    np.testing.assert_equal(example["poses"], record.findings.pose)
    np.testing.assert_equal(stored(example["store"], "results", record.ref), record.findings._asdict())


def test_the_manuals_example(sample, undisturbed, monkeypatch):
    monkeypatch.chdir(sample.out.parent)
    first_example("cli.md")
    assert contents(sample.out) == undisturbed


def test_the_stored_features_and_the_pixels_give_the_stored_findings(original, undisturbed, library):
    store, matcher = zarr.open(original.out / "store.zarr", mode="r"), library.matcher(Search(SCALE))
    run = distrec.open_run(original.out)
    record = run["0007.jpg"]
    width, height = record.findings.size
    features = {part: unnest(part, stored(store, "features", record.ref)) for part in matcher.parts(width, height)}
    scene, screened = matcher.screen(features, read_scene(record.ref))
    findings = matcher.recognize(scene, [matcher.match(scene, screened[model]) for model in sorted(screened)])
    assert len(findings.score)
    np.testing.assert_equal(tuple(findings), tuple(record.findings))


def test_a_run_holds_only_numbers_and_text(sample, library):
    indexed = libraries.prepare_library(library.fingerprint, lambda: library.models, Search(SCALE))
    libraries.publish_library(indexed, sample.run().folder)
    store = zarr.open(sample.out / "store.zarr", mode="r")
    arrays = {path: node for path, node in store.members(max_depth=None) if isinstance(node, zarr.Array)}
    assert {path.partition("/")[0] for path in arrays} == {
        "catalogues",
        "features",
        "libraries",
        "pictures",
        "results",
        "scenes",
    }
    assert {array.dtype.kind for array in arrays.values()} <= set("biufcT")
    for file in filter(lambda file: file.is_file() and file.suffix != ".csv", sample.out.rglob("*")):
        if file.suffix == ".json" or file.parent.name == "models":
            json.loads(file.read_text())
        else:
            chunk_of = file.parent.relative_to(sample.out).as_posix().removeprefix("store.zarr/")
            assert chunk_of in arrays or file.name in ("README", "lock")


def test_moving_the_region_indexes_nothing_again(original, monkeypatch):
    library, scene = distrec.Library.load(original.models), min(original.scenes.iterdir())
    everywhere = distrec.recognize(scene, library, scale=(0.6, 0.9))
    assert len(everywhere) >= 2
    monkeypatch.setattr("distrec.api.prepare_library", None)
    assert len(distrec.recognize(scene, library, scale=(0.6, 0.9), region=(0, 0, 5, 5))) == 0
    assert len(distrec.recognize(scene, library, scale=(0.6, 0.9), region=(0, 0, 400, 300))) == len(everywhere)
