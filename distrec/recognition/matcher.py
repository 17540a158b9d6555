"""A library indexed for one search, and the three steps that find it in a scene: screen, match and recognize."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from distrec.core.arrays import Arrays, Features, Floats, Ints, Pixels, nest, unnest
from distrec.core.findings import Catalogue, Findings, catalogue_from_arrays, catalogue_to_arrays
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.features.extraction import crop, extract, within
from distrec.library.describe import Description, describe
from distrec.likelihood.candidates import Candidates, join_candidates
from distrec.matching.indexes import Indexes
from distrec.matching.proposing import Scene, Screened, screen
from distrec.recognition.calibration import Calibration
from distrec.recognition.duels import after_duels
from distrec.recognition.explanation import Explanation, explain, score_inputs
from distrec.recognition.reporting import to_findings
from distrec.recognition.rivals import twin_candidates
from distrec.recognition.score import odds_alone, odds_of_scene
from distrec.recognition.stage1 import candidates_of

MATCHING_VERSION = 4  # part of the stored results' key: raise it when the same features give other results


@dataclass(frozen=True, eq=False)
class Matcher:
    """It is immutable, and safe to share between threads."""

    catalogue: Catalogue
    search: Search
    indexes: Indexes
    calibration: Calibration

    @classmethod
    def build(cls, models: Sequence[Model], search: Search, description: Description | None = None) -> "Matcher":
        """Index the models; `description` saves the work of describing them again."""
        description = description or describe(models, search)
        calibration = Calibration.of(models, description.references)
        return cls(description.catalogue, search, Indexes.build(description), calibration)

    def to_arrays(self) -> Arrays:
        """The stored form: numbers only."""
        arrays, entries = catalogue_to_arrays(self.catalogue)
        plain = json.dumps({"entries": entries, "search": asdict(self.search)}).encode()
        arrays = nest("catalogue", arrays) | nest("calibration", self.calibration._asdict())
        return arrays | self.indexes.to_arrays() | {"json": np.frombuffer(plain, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Matcher":
        """Undo `to_arrays`."""
        arrays = {name: np.require(array, requirements=["C", "W"]) for name, array in arrays.items()}
        plain = json.loads(arrays["json"].tobytes())
        catalogue = catalogue_from_arrays(unnest("catalogue", arrays), plain["entries"])
        calibration = Calibration(**unnest("calibration", arrays))
        return cls(catalogue, Search.from_json(plain["search"]), Indexes.from_arrays(arrays, catalogue), calibration)

    @cached_property
    def model_names(self) -> tuple[str, ...]:
        return tuple(entry.model for entry in self.catalogue if entry.view == 0)

    @cached_property
    def models(self) -> Ints:
        """The number of each reference's model."""
        of_entries = np.cumsum([entry.view == 0 for entry in self.catalogue]) - 1
        return of_entries[[reference.entry for reference in self.indexes.references]]

    @cached_property
    def units(self) -> Floats:
        """Of each reference."""
        return np.array([reference.unit for reference in self.indexes.references])

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the features that a scene of this size needs."""
        region = self.search.region
        if region:
            x, y, most_width, most_height = region
            outside = x >= width or y >= height
            width, height = (1, 1) if outside else (min(most_width, width - x), min(most_height, height - y))
        return tuple(within(part, region) for part in self.indexes.parts(width, height))

    def screen(self, features: Features, pixels: Pixels) -> tuple[Scene, dict[int, dict[int, Screened]]]:
        """Prepare a scene, and shortlist the references that may be in it, by their model's number and their own."""
        window = crop(pixels, self.search.region)
        height, width = window.shape[:2]
        features = {part: features[within(part, self.search.region)] for part in self.indexes.parts(width, height)}
        scene, screened = screen(self.indexes, features, window)
        by_model: dict[int, dict[int, Screened]] = {}
        for number in sorted(screened):
            by_model.setdefault(int(self.models[number]), {})[number] = screened[number]
        return scene._replace(pixels=pixels), by_model

    def match(self, scene: Scene, screened: dict[int, Screened]) -> Candidates:
        """Stage 1 for one model."""
        params = self.search.params
        return join_candidates([candidates_of(self.indexes, scene, *one, params) for one in screened.items()])

    def explain(self, scene: Scene, proposals: Sequence[Candidates]) -> Explanation:
        """Solve the scene's energy, and again for twins that were not yet tried or told apart."""
        candidates = join_candidates(proposals)
        explanation = explain(candidates, odds_alone(candidates.measures))
        twins = twin_candidates(self.indexes, scene, explanation)
        if len(twins.reference):
            alone = np.append(explanation.alone, odds_alone(twins.measures))
            explanation = explain(join_candidates([candidates, twins]), alone)
        odds = after_duels(self.indexes, scene, explanation)
        return explanation if odds is None else explain(explanation.candidates, odds, explanation.overlaps)

    def log_odds(self, explanation: Explanation) -> Floats:
        """That each instance is real."""
        inputs = score_inputs(explanation, self.models, self.units)
        references = explanation.candidates.reference[explanation.instances]
        log_odds = odds_of_scene(inputs, self.models[references], self.search.params)
        return self.calibration.applied(log_odds, inputs, references)

    def recognize(self, scene: Scene, proposals: Sequence[Candidates]) -> Findings:
        """Stage 2, from the candidates of all shortlisted models in their order."""
        explanation = self.explain(scene, proposals)
        log_odds = self.log_odds(explanation)
        references, region = self.indexes.references, self.search.region
        return to_findings(explanation, log_odds, self.catalogue, references, self.models, scene.pixels, region)

    def propose(self, pixels: Pixels) -> tuple[Scene, list[Candidates]]:
        """All steps before Stage 2, on the calling thread."""
        scene, screened = self.screen(extract(pixels, self.parts(pixels.shape[1], pixels.shape[0])), pixels)
        return scene, [self.match(scene, screened[model]) for model in sorted(screened)]

    def find(self, pixels: Pixels) -> Findings:
        """All steps, on the calling thread."""
        return self.recognize(*self.propose(pixels))
