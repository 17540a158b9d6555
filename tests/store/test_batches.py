"""Batches, their index and the list of scenes."""

import numpy as np

from distrec.inputs.scenes.refs import SceneRef
from distrec.store import listings
from distrec.store.batches import BatchIndex, Place, read_batch, scene_key, scene_keys, write_batch
from distrec.store.folders import DiskFolder

REFS = [SceneRef(f"{number}.png", f"/scenes/{number}.png", None, "stamp") for number in range(600)]


def test_each_scene_gets_back_its_own_arrays(tmp_path):
    scenes = [{"a": np.ones((2, 3)), "b": np.arange(4)}, {}, {"a": np.ones((0, 3))}, {"b": np.arange(7, 9)}]
    write_batch(DiskFolder(tmp_path), "batch", list(zip(REFS, scenes, strict=False)), {})
    np.testing.assert_equal(read_batch(DiskFolder(tmp_path), "batch"), scenes)


def test_a_scenes_last_success_counts_or_else_its_last_failure():
    rng = np.random.default_rng(0)
    assert any(scene_key(ref).endswith(b"\0") for ref in REFS)  # which NumPy drops from its strings
    batches, attempts = [], {ref: [] for ref in REFS}
    for name in "abcdef":
        refs = [REFS[number] for number in rng.choice(len(REFS), 200, replace=False)]
        errors = {str(row): "bad" for row in range(len(refs)) if rng.random() < 0.4}
        batches.append((name, {"scenes": [scene_key(ref).hex() for ref in refs], "errors": errors}))
        for row, ref in enumerate(refs):
            attempts[ref].append((str(row) not in errors, Place(name, row)))
    ranked = [sorted(attempts[ref], reverse=True) for ref in REFS]

    index = BatchIndex(batches)
    done, failed = index.standing(scene_keys(REFS))
    assert index.places(scene_keys(REFS)) == [tuple(place for _, place in tries) for tries in ranked]
    assert done.tolist() == [bool(tries) and tries[0][0] for tries in ranked]
    assert failed.tolist() == [bool(tries) and not tries[0][0] for tries in ranked]


def test_a_listing_keeps_any_name_across_its_sections(tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "SECTION_SCENES", 2)
    names = ["100%41.png", "a b/名.tif#3", "latin-\udce9.png"]
    refs = [SceneRef(name, f"/{name}", page, "stamp") for name, page in zip(names, [None, 3, 0], strict=True)]
    folder = DiskFolder(tmp_path)
    listings.write_listing(folder, "listing", refs)
    assert [listings.read_section(folder, "listing", section) for section in (0, 1)] == [refs[:2], refs[2:]]
