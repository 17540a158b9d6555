"""Runs whose findings are built by hand, in a real store."""

import numpy as np
from PIL import Image

from distrec.inputs.scenes.listing import list_scenes
from distrec.store.batches import write_batch
from distrec.store.catalogues import write_catalogue
from distrec.store.folders import open_folder
from distrec.store.layout import State, in_store, write_state
from distrec.store.listings import write_listing
from distrec.store.reader import open_run
from tests.results.piles import CATALOGUE


def noise(width, height):
    return np.random.default_rng(0).integers(1, 256, (height, width, 3), np.uint8)


def stored_run(folder, outcomes, catalogue=CATALOGUE, min_score=None, pixel_size_mm=None):
    """`outcomes` maps a scene's name to its findings, to an error, or to None while it is pending.

    The run is ``folder/run``. Scenes that ``folder/scenes`` does not have yet are made of noise.
    """
    for name, outcome in outcomes.items():
        path = folder / "scenes" / name.partition("#")[0]
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(noise(*getattr(outcome, "size", (8, 8)))).save(path)
    refs, run = list_scenes([folder / "scenes"]), open_folder(folder / "run")
    tried = [(ref, outcomes[ref.name]) for ref in refs if outcomes[ref.name] is not None]
    errors = {row: outcome for row, (_, outcome) in enumerate(tried) if isinstance(outcome, str)}
    arrays = [(ref, {} if row in errors else outcome._asdict()) for row, (ref, outcome) in enumerate(tried)]
    write_listing(run, in_store("listing"), refs)
    write_catalogue(run, in_store("catalogue"), catalogue)
    write_batch(run, in_store("results/batch"), arrays, {"errors": errors})
    write_state(run, State("listing", "catalogue", "features", "results", len(refs), min_score, pixel_size_mm, {}, "0"))
    return open_run(folder / "run")
