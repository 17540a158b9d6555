"""Stage 2 of the appearance cue: let hypotheses compete for the scene's evidence, and say how sure each survivor is."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from distrec.appearance import AppearanceIndex, Hypothesis, PrintScene
from distrec.appearance.evidence import CellEvidence
from distrec.core.arrays import Array, Bools, Floats, Ints
from distrec.recognition.belief_network import Network, log_odds_given_others, most_probable, network_of, rivals_of
from distrec.recognition.belief_overlaps import Overlaps, overlaps_of

# The network's log likelihood ratios, in nats.
SUPPORT = 12.0  # a cell of sharp print that agrees
AGAINST = 1.0  # one that disagrees; little, as something unknown may lie on it
OFF_COLOUR = 1.0  # a cell of another colour, plain ones included
EDGE = 4.0  # a contour point on an edge
FEATURE = 4.0  # a vote of full weight
PRIOR = -12.0  # an instance

SWEEPS = 3
SHARED_SUPPORT = 0.4  # two hypotheses are one object if this share of the weaker one's support is also the other's
SHARED_AREA = 0.5  # and so are two views of a model that share this much of the smaller one
LEAST_LOG_ODDS = -3.0


@dataclass(frozen=True, eq=False)
class Belief:
    """An instance that the best state holds."""

    hypothesis: Hypothesis
    log_odds: float  # that it is real
    coverage: float  # share of its print that was found
    contradiction: float  # share that disagrees, of the print that neither the frame nor another instance hides
    stats: dict

    @property
    def pose(self) -> Floats:
        """(3, 3) model picture to scene."""
        return self.hypothesis.pose

    @property
    def fit_error(self) -> float:
        """Root mean square distance of the print that was found from where the pose puts it, in scene pixels."""
        return self.hypothesis.fit_error


def infer(
    index: AppearanceIndex,
    scene: PrintScene,
    hypotheses: Sequence[Hypothesis],
    model_of_entry: Sequence[int] | Mapping[int, int] | Ints,
    sweeps: int = SWEEPS,
) -> list[Belief]:
    """Return one belief for each object, surest first. With no `sweeps` this is the feed-forward answer."""
    if not hypotheses:
        return []
    overlaps = overlaps_of(hypotheses)
    cells = CellEvidence(*map(np.concatenate, zip(*(hypothesis.cells for hypothesis in hypotheses), strict=True)))
    weight = SUPPORT * cells.support - AGAINST * cells.against - OFF_COLOUR * cells.off_colour + EDGE * cells.edges
    models = np.array([model_of_entry[hypothesis.entry] for hypothesis in hypotheses])
    network = _network(hypotheses, overlaps, weight, _rivals(hypotheses, models, overlaps, cells))
    exists = most_probable(network, np.random.default_rng(zlib.crc32(scene.pixels[::16, ::16].tobytes())), sweeps)

    shows = np.ones(len(weight))
    hidden = exists[overlaps.owner[overlaps.other]] & (weight[overlaps.other] > weight[overlaps.cell])
    shows[overlaps.cell[hidden]] = 0
    totals = CellEvidence(*(np.bincount(overlaps.owner, values * shows) for values in cells))
    beliefs = []
    for n in np.flatnonzero(exists).tolist():
        h = hypotheses[n]
        stats = {k: float(v[n]) for k, v in totals._asdict().items()} | h.extra
        stats |= dict(
            all_worth=h.cells.worth.sum(),
            all_area=h.cells.area.sum(),
            n=len(h.place),
            votes=h.feature_weights.sum(),
            nvotes=len(h.features),
            all_edges=h.cells.edges.sum(),
            margin=_margin(network, exists, models, n),
        )
        support, worth = totals.support[n], totals.worth[n] + 1e-9
        log_odds = 3 * np.log((support + 0.5 * stats["votes"] + 0.1) / 5.5)
        beliefs.append(
            Belief(
                h,
                float(log_odds),
                float(support / (stats["all_worth"] + 1e-9)),
                float(totals.against[n] / worth),
                stats,
            )
        )
    return sorted(
        (belief for belief in beliefs if belief.log_odds >= LEAST_LOG_ODDS), key=lambda belief: -belief.log_odds
    )


def _margin(network: Network, exists: Bools, models: Array, hypothesis: int) -> float:
    """By how much a survivor beats the best reading of its object as another model, in nats."""
    rivals = [rival for rival in rivals_of(network, hypothesis).tolist() if models[rival] != models[hypothesis]]
    if not rivals:
        return np.inf
    without = exists.copy()
    without[hypothesis] = False
    odds = [log_odds_given_others(network, without, reading) for reading in (hypothesis, *rivals)]
    return odds[0] - max(odds[1:])


def _rivals(hypotheses: Sequence[Hypothesis], models: Array, overlaps: Overlaps, cells: CellEvidence) -> Ints:
    """(P, 2) the hypotheses that are readings of the same object."""
    owner, cell, other = overlaps
    keys, pair = np.unique(owner[cell] * len(models) + owner[other], return_inverse=True)
    first, second = np.divmod(keys, len(models))
    quality = cells.support / (cells.worth + 1e-9)
    shared_support = np.bincount(pair, np.minimum(cells.support[cell], cells.worth[cell] * quality[other]))
    same = shared_support > SHARED_SUPPORT * np.bincount(owner, cells.support)[first]
    entries = np.array([hypothesis.entry for hypothesis in hypotheses])
    inside = np.bincount(pair) > SHARED_AREA * np.bincount(owner)[first]
    same |= inside & (models[first] == models[second]) & (entries[first] != entries[second])
    keys = np.unique((np.minimum(first, second) * len(models) + np.maximum(first, second))[same])
    return np.column_stack(np.divmod(keys, len(models)))


def _network(hypotheses: Sequence[Hypothesis], overlaps: Overlaps, weight: Floats, rivals: Ints) -> Network:
    """The sites of S are the cells of the finest grid at each spot; every hypothesis that covers one claims it."""
    owner, cell, other = overlaps
    grids = np.array([hypothesis.from_grid for hypothesis in hypotheses])
    rank = np.argsort(np.argsort(abs(np.linalg.det(grids)), kind="stable"))[owner]
    is_site = np.ones(len(owner), bool)
    is_site[cell[rank[other] < rank[cell]]] = False
    sites, linked = np.flatnonzero(is_site), is_site[cell]
    claiming = np.concatenate([sites, other[linked]])
    points, feature_slots = np.unique(
        np.concatenate([hypothesis.features for hypothesis in hypotheses]), return_inverse=True
    )
    voters = np.repeat(np.arange(len(hypotheses)), [len(hypothesis.features) for hypothesis in hypotheses])
    return network_of(
        np.full(len(hypotheses), PRIOR),
        np.concatenate([voters, owner[claiming]]),
        np.concatenate([feature_slots, len(points) + sites, len(points) + cell[linked]]),
        np.concatenate([*(FEATURE * hypothesis.feature_weights for hypothesis in hypotheses), weight[claiming]]),
        rivals,
    )
