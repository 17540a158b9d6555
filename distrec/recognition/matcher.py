"""A library indexed for one search, and the three steps that find it in a scene: screen, match and recognize."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, Features, Ints, Pixels, nest, runs_of, unnest
from distrec.core.findings import Catalogue, Findings, catalogue_from_arrays, catalogue_to_arrays
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.features.extraction import crop, extract, within
from distrec.library.describe import Description, describe
from distrec.library.indexes import Indexes, build_indexes
from distrec.matching import texture as appearance
from distrec.matching.contour import matching
from distrec.matching.contour.edge_map import build_edge_map
from distrec.matching.contour.matching import Matches
from distrec.matching.contour.screen import Shortlist, screen
from distrec.matching.texture import Hypothesis, Votes
from distrec.recognition.joint import Scene, recognize_jointly
from distrec.recognition.reporting import to_findings

MATCHING_VERSION = 1  # part of the stored results' key: raise it when the same features give other results


class Screened(NamedTuple):
    """What the screen leaves of one model."""

    labels: Shortlist | None
    votes: dict[int, Votes]  # by catalogue entry


@dataclass(frozen=True, eq=False)
class Matcher:
    """It is immutable, and safe to share between threads."""

    catalogue: Catalogue
    search: Search
    indexes: Indexes

    @classmethod
    def build(cls, models: Sequence[Model], search: Search, description: Description | None = None) -> "Matcher":
        """Index the models; `description` saves the work of describing them again."""
        description = description or describe(models, search)
        return cls(description.catalogue, search, build_indexes(models, search, description))

    def to_arrays(self) -> Arrays:
        """The stored form: numbers only."""
        arrays, entries = catalogue_to_arrays(self.catalogue)
        plain = json.dumps({"entries": entries, "search": asdict(self.search)}).encode()
        return nest("catalogue", arrays) | self.indexes.to_arrays() | {"json": np.frombuffer(plain, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Matcher":
        """Undo `to_arrays`."""
        arrays = {name: np.require(array, requirements=["C", "W"]) for name, array in arrays.items()}
        plain = json.loads(arrays["json"].tobytes())
        catalogue = catalogue_from_arrays(unnest("catalogue", arrays), plain["entries"])
        return cls(catalogue, Search.from_json(plain["search"]), Indexes.from_arrays(arrays))

    @cached_property
    def model_names(self) -> tuple[str, ...]:
        return tuple(entry.model for entry in self.catalogue if entry.view == 0)

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the features that a scene of this size needs."""
        region = self.search.region
        if region:
            x, y, most_width, most_height = region
            outside = x >= width or y >= height
            width, height = (1, 1) if outside else (min(most_width, width - x), min(most_height, height - y))
        return tuple(within(part, region) for part in self.indexes.parts(width, height))

    def screen(self, features: Features, pixels: Pixels) -> tuple[Scene, dict[int, Screened]]:
        """Prepare a scene, and shortlist the models that may be in it, by their number."""
        outlines, prints, _, model_of = self.indexes
        window = crop(pixels, self.search.region)
        height, width = window.shape[:2]
        features = {part: features[within(part, self.search.region)] for part in self.indexes.parts(width, height)}
        edges = print_scene = None
        screened: dict[int, Screened] = {}
        if outlines:
            edges, sites = build_edge_map(features, width, height)
            labels = screen(outlines.tree, outlines.templates, edges, sites)
            for model, some in _split(labels, model_of[outlines.templates.entry[labels.template]]).items():
                screened[model] = Screened(some, {})
        if prints:
            print_scene, votes = appearance.screen(prints, features, window)
            for entry in sorted(votes):
                screened.setdefault(int(model_of[entry]), Screened(None, {})).votes[entry] = votes[entry]
        return Scene(pixels, window, edges, print_scene), screened

    def match(self, scene: Scene, model: int, screened: Screened) -> list[Matches | Hypothesis]:
        """Stage 1 for one model: the instances that each cue proposes."""
        outlines, prints = self.indexes[:2]
        proposed: list[Matches | Hypothesis] = []
        if outlines and scene.edges and screened.labels:
            proposed.append(matching.match(scene.edges, outlines.templates, screened.labels, self.search.params))
        if prints and scene.prints:
            for entry, votes in screened.votes.items():
                proposed += appearance.match(prints, scene.prints, entry, votes)
        return proposed

    def recognize(self, scene: Scene, proposals: Sequence[list[Matches | Hypothesis]]) -> Findings:
        """Stage 2, from the proposals of all shortlisted models in their order."""
        flat = [proposal for some in proposals for proposal in some]
        verdict = recognize_jointly(self.indexes, scene, flat, self.search.params)
        return to_findings(verdict, self.catalogue, scene.pixels, self.search.region)

    def propose(self, pixels: Pixels) -> tuple[Scene, list[list[Matches | Hypothesis]]]:
        """All steps before Stage 2, on the calling thread."""
        scene, screened = self.screen(extract(pixels, self.parts(pixels.shape[1], pixels.shape[0])), pixels)
        return scene, [self.match(scene, model, screened[model]) for model in sorted(screened)]

    def find(self, pixels: Pixels) -> Findings:
        """All steps, on the calling thread."""
        return self.recognize(*self.propose(pixels))


def _split(labels: Shortlist, models: Ints) -> dict[int, Shortlist]:
    order = np.argsort(models, kind="stable")
    labels, models = labels.take(order), models[order]
    starts = runs_of(models).tolist()
    return {int(models[a]): labels.take(slice(a, b)) for a, b in pairwise(starts)}
