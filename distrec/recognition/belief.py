"""Stage 2 of the appearance cue: let hypotheses compete for the scene's evidence, and say how sure each survivor is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.matching.texture import AppearanceIndex, Hypothesis, PrintScene
from distrec.matching.texture.evidence import AGAINST, AREA, EDGES, OFF_COLOUR, PRINTED, SUPPORT, TINTED, quality_of
from distrec.recognition.belief_network import Network, log_odds_given_others, most_probable, network_of, rivals_of
from distrec.recognition.belief_overlaps import Overlaps, overlaps_of, touching
from distrec.recognition.belief_score import SOLID_VIEWS, Signs, log_odds_of, signs_of

# The network's log likelihood ratios, in nats for one unit of each column of evidence.
CELL_WEIGHTS = {
    SUPPORT: 12.0,  # a cell of sharp print has about this many independent samples
    AGAINST: -1.0,  # little, as something unknown may lie on the object
    OFF_COLOUR: -1.0,  # likewise; plain cells count too
    TINTED: -4.0,  # of two objects that differ only in colour, the one that needs no coloured light wins
    EDGES: 4.0,
}
FEATURE_WEIGHT = 4.0  # a vote of full weight
PRIOR = -12.0  # an instance

SWEEPS = 12
SHARED_SUPPORT = 0.4  # two hypotheses are one object if this share of the weaker one's support is also the other's
INTERLOCKED = (0.4, 0.7)  # or if this share of each one's lies inside the other: for one model, and for two
NEAREST_SOLIDS = 0.4  # two views of a solid are sides of one if their centres are nearer than this share of both sizes,
EXACT_VIEW = 0.7  # unless the print of both agrees this well, as it does only from the model's own viewpoint
SCORING_ROUNDS = 3  # each lets the instances believed so far excuse what they hide, so each reaches a layer deeper
MIN_LOG_ODDS = -4.0  # lower than any score that is stored


@dataclass(frozen=True, eq=False)
class Belief:
    """An instance that the best state holds."""

    hypothesis: Hypothesis
    log_odds: float  # that it is real
    coverage: float  # share of its print inside the frame that was found

    @property
    def pose(self) -> Floats:
        """(3, 3) model picture to scene."""
        return self.hypothesis.pose

    @property
    def fit_error(self) -> float:
        """Root mean square distance of the print that was found from a flat object's, in scene pixels."""
        return self.hypothesis.fit_error


def infer(
    index: AppearanceIndex,
    scene: PrintScene,
    hypotheses: Sequence[Hypothesis],
    model_of_entry: Sequence[int] | Ints,
    sweeps: int = SWEEPS,
) -> list[Belief]:
    """Return one belief for each object, surest first. With no `sweeps` this is the feed-forward answer."""
    if not hypotheses:
        return []
    survivors, signs = contest(hypotheses, np.asarray(model_of_entry), sweeps)
    faces = index.faces.entry.searchsorted([hypotheses[n].entry for n in survivors.tolist()])
    least, greatest = np.minimum(index.faces.sizes[faces], max(scene.pixels.shape)).T
    log_odds = log_odds_of(signs, octaves=np.log2(greatest / least))
    return [
        Belief(hypotheses[survivors[n]], float(log_odds[n]), float(signs.coverage[n]))
        for n in np.argsort(-log_odds, kind="stable")
        if log_odds[n] >= MIN_LOG_ODDS
    ]


def contest(hypotheses: Sequence[Hypothesis], model_of_entry: Ints, sweeps: int = SWEEPS) -> tuple[Ints, Signs]:
    """Find the most probable state. Returns the hypotheses that exist in it, and what speaks for each."""
    owner, cell, other = overlaps = overlaps_of(hypotheses)
    cells = np.concatenate([hypothesis.cells for hypothesis in hypotheses])
    models = model_of_entry[[hypothesis.entry for hypothesis in hypotheses]]
    views = np.bincount(model_of_entry)[models]
    cells[views[owner] >= SOLID_VIEWS, OFF_COLOUR] = 0  # between a solid's views, its patches of colour shift
    weight = cells[:, list(CELL_WEIGHTS)] @ list(CELL_WEIGHTS.values())
    rivals = _same_print(overlaps, cells, models)
    if views.max() > 1:
        rivals = np.concatenate([rivals, _same_solid(hypotheses, models, owner, cells)])
    network = _network(hypotheses, overlaps, weight, rivals)
    seed = [hypothesis.entry for hypothesis in hypotheses]  # not from floats, whose last bits vary with BLAS's threads
    exists = most_probable(network, np.random.default_rng(seed), sweeps)

    survivors = exists.nonzero()[0]
    chosen = [hypotheses[n] for n in survivors.tolist()]
    margins = np.array([_margin(network, exists, models, n) for n in survivors.tolist()])
    measure = signs_of(chosen, margins, views[survivors])
    # A cell shows another instance if that fits it better, or if it does not fit at all.
    lost = exists[owner[cell]] & (weight[cell] < np.maximum(weight[other], 0))
    cell, hider = cell[lost], owner[other[lost]]
    believed, hidden = np.zeros(len(exists), bool), np.zeros(0, np.int64)
    for _ in range(SCORING_ROUNDS):
        shows = np.ones(len(cells), bool)
        shows[hidden] = False
        signs = measure(shows[exists[owner]])
        believed[survivors] = log_odds_of(signs) > 0
        hidden, before = cell[believed[hider]], hidden
        if np.array_equal(hidden, before):
            break
    return survivors, signs


def _margin(network: Network, exists: Bools, models: Ints, hypothesis: int) -> float:
    """By how much a survivor beats the best reading of its object as another model, in nats."""
    rivals = [rival for rival in rivals_of(network, hypothesis).tolist() if models[rival] != models[hypothesis]]
    if not rivals:
        return np.inf
    without = exists.copy()
    without[hypothesis] = False
    odds = [log_odds_given_others(network, without, reading) for reading in (hypothesis, *rivals)]
    return odds[0] - max(odds[1:])


def _same_print(overlaps: Overlaps, cells: Floats, models: Ints) -> Ints:
    """(P, 2) the hypotheses that explain the same print, or that would each have to lie on top of the other."""
    owner, cell, other = overlaps
    keys, pair = np.unique(owner[cell] * len(owner) + owner[other], return_inverse=True)
    first, second = np.divmod(keys, len(owner))
    support = cells[cell, SUPPORT]
    whole = np.bincount(owner, cells[:, SUPPORT])[first]
    shared = np.bincount(pair, np.minimum(support, cells[cell, PRINTED] * quality_of(cells)[other]))
    least = np.where(models[first] == models[second], *INTERLOCKED)
    on_top = np.bincount(pair, support * cells[other, AREA]) > least * whole
    interlocked = on_top & np.isin(second * len(owner) + first, keys[on_top])
    return np.column_stack([first, second])[interlocked | (shared > SHARED_SUPPORT * whole)]


def _same_solid(hypotheses: Sequence[Hypothesis], models: Ints, owner: Ints, cells: Floats) -> Ints:
    """(P, 2) the hypotheses that are different views of one solid, which share little print: a box's two sides."""
    entries, sizes = np.transpose([(hypothesis.entry, hypothesis.size) for hypothesis in hypotheses])
    centres, reach = np.array([hypothesis.centre for hypothesis in hypotheses]), NEAREST_SOLIDS * sizes
    first, second = (pairs := touching(centres - reach[:, None], centres + reach[:, None])).T
    near = np.hypot(*(centres[first] - centres[second]).T) < reach[first] + reach[second]
    exact = np.bincount(owner, cells[:, SUPPORT] * (quality_of(cells) - EXACT_VIEW)) > 0
    views = (models[first] == models[second]) & (entries[first] != entries[second])
    return pairs[near & views & ~(exact[first] & exact[second])]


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
    feature_weights = FEATURE_WEIGHT * np.concatenate([hypothesis.feature_weights for hypothesis in hypotheses])
    return network_of(
        np.full(len(hypotheses), PRIOR),
        np.concatenate([voters, owner[claiming]]),
        np.concatenate([feature_slots, len(points) + sites, len(points) + cell[linked]]),
        np.concatenate([feature_weights, weight[claiming]]),
        rivals,
    )
