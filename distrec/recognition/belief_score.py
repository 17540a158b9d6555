"""The probability that a surviving hypothesis is real.

It can be wrong in three ways, and a logistic test answers each: its print agrees by chance; the object is a look-alike
that the library lacks; it is another of the library's models. `scripts/calibrate_appearance.py` fits their weights.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distrec.appearance import Hypothesis
from distrec.appearance.evidence import AGAINST, AREA, EDGES, OFF_COLOUR, PRINTED, SUPPORT, TINTED, quality_of
from distrec.appearance.faces import CONTOUR_POINTS
from distrec.core.arrays import Bools, Floats, Ints, offsets_of

FOUND_SUPPORT = 0.2  # a cell with this much support marks the object as showing there
USUAL_MARGIN = 30.0  # nats


class Signs(NamedTuple):
    """(N,) measures of N hypotheses. Unless said otherwise, they leave out the cells that other instances hide."""

    support: Floats  # cells' worth of print that agrees
    coverage: Floats  # that, as a share of the print inside the frame, hidden or not
    agreeing: Floats  # share of the print that agrees
    against: Floats  # that disagrees
    off_colour: Floats  # share of the area in another colour
    inner_against: Floats  # the same two, between cells that agree: there an unknown object on top is no excuse
    inner_off_colour: Floats
    sharpness: Floats  # how well the agreeing cells agree, 0 to 1
    tinted: Floats  # share of the support that needs coloured light
    votes: Floats  # summed weight of its features
    edges: Floats  # share of its contour that lies on edges
    margin: Floats  # nats by which it beats the best reading as another model
    solid: Bools  # its model has several views


def tests_of(signs: Signs) -> tuple[Floats, Floats, Floats]:
    """The (N, K) inputs of the three tests."""
    ones = np.ones(len(signs.support))
    strength = np.log(signs.support + 0.1)
    chance = ones, strength, np.log1p(signs.votes), signs.edges, signs.agreeing, signs.sharpness, signs.tinted
    look_alike = (
        ones,
        signs.agreeing,
        signs.against,
        signs.off_colour,
        signs.inner_against,
        signs.inner_off_colour,
        signs.sharpness,
    )
    other_model = ones, np.minimum(signs.margin / USUAL_MARGIN, 10)
    return np.array(chance).T, np.array(look_alike).T, np.array(other_model).T


WEIGHTS = (
    (-6.0, 3.0, 1.0, 0.0, 0.0, 0.0, 0.0),
    (15.0, 0.0, -20.0, -20.0, 0.0, 0.0, 0.0),
    (0.5, 2.0),
)


def log_odds_of(signs: Signs, weights: Sequence[Sequence[float]] | None = None) -> Floats:
    """That each hypothesis passes all three tests."""
    chance, look_alike, other_model = (
        np.logaddexp(0, -inputs @ some) for inputs, some in zip(tests_of(signs), weights or WEIGHTS, strict=True)
    )
    # Between its views a solid differs from each as much as a look-alike would, so it is spared that test.
    return -np.log(np.expm1(chance + look_alike * ~signs.solid + other_model))


def signs_of(hypotheses: Sequence[Hypothesis], margins: Floats, solid: Bools) -> Callable[[Bools], Signs]:
    """Return the function that measures hypotheses, given which of their cells, end to end, are not hidden."""
    cells = np.concatenate([np.zeros((0, EDGES + 1)), *(hypothesis.cells for hypothesis in hypotheses)])
    place = np.concatenate([np.zeros((0, 2), np.int64), *(hypothesis.place for hypothesis in hypotheses)])
    starts = offsets_of([len(hypothesis.place) for hypothesis in hypotheses])
    inner = _enclosed(np.repeat(np.arange(len(hypotheses)), np.diff(starts)), place, cells[:, SUPPORT] > FOUND_SUPPORT)
    table = np.vstack([cells.T, cells.T * inner, cells[:, SUPPORT] * quality_of(cells)])
    whole_print = np.add.reduceat(table[PRINTED], starts[:-1]) + 1e-9
    votes = np.array([hypothesis.feature_weights.sum() for hypothesis in hypotheses])

    def measure(shows: Bools) -> Signs:
        sums = np.add.reduceat(table * shows, starts[:-1], axis=1)
        support, inner_sums = sums[SUPPORT], sums[EDGES + 1 :]
        return Signs(
            support,
            support / whole_print,
            support / (sums[PRINTED] + 1e-9),
            sums[AGAINST] / (sums[PRINTED] + 1e-9),
            sums[OFF_COLOUR] / (sums[AREA] + 1e-9),
            inner_sums[AGAINST] / (inner_sums[PRINTED] + 1e-9),
            inner_sums[OFF_COLOUR] / (inner_sums[AREA] + 1e-9),
            sums[-1] / (support + 1e-9),
            sums[TINTED] / (support + 1e-9),
            votes,
            sums[EDGES] / CONTOUR_POINTS,
            margins,
            solid,
        )

    return measure


def _enclosed(owner: Ints, place: Ints, found: Bools) -> Bools:
    """Which cells have found ones on both sides, along their row or along their column."""
    side, enclosed = place.max(initial=0) + 1, np.zeros(len(owner), bool)
    for along, line in ((place[:, 0], owner * side + place[:, 1]), (place[:, 1], owner * side + place[:, 0])):
        first, last = np.full((2, line.max(initial=0) + 1), [[side], [-1]])
        np.minimum.at(first, line[found], along[found])
        np.maximum.at(last, line[found], along[found])
        enclosed |= (first[line] <= along) & (along <= last[line])
    return enclosed
