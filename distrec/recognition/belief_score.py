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
from distrec.core.arrays import Bools, Floats, offsets_of

USUAL_MARGIN = 30.0  # nats; about what a few cells of differing print give
SURE_MARGIN = 300.0  # nats; stands for that of a hypothesis without rivals


class Signs(NamedTuple):
    """(N,) measures of N hypotheses. Unless said otherwise, they leave out the cells that other instances hide."""

    support: Floats  # cells' worth of print that agrees
    coverage: Floats  # that, as a share of the print inside the frame, hidden or not
    agreeing: Floats  # share of the print that agrees
    against: Floats  # that disagrees
    off_colour: Floats  # share of the area in another colour
    sharpness: Floats  # how well the agreeing cells agree, 0 to 1
    tinted: Floats  # share of the support that needs coloured light
    votes: Floats  # summed weight of its features, less the share of the support that is hidden
    edges: Floats  # share of its contour that lies on edges
    bare_edges: Floats  # and beside print that disagrees: an object on top would hide both, a look-alike shows the edge
    margin: Floats  # nats by which it beats the best reading as another model
    solid: Bools  # its model has several views


def tests_of(signs: Signs) -> tuple[Floats, Floats, Floats]:
    """The (N, K) inputs of the three tests."""
    ones = np.ones(len(signs.support))
    strength = np.log(signs.support + 0.1)
    chance = ones, strength, np.log1p(signs.votes), signs.edges, signs.sharpness, signs.tinted
    look_alike = ones, signs.agreeing, signs.against, signs.off_colour, signs.bare_edges
    other_model = ones, np.minimum(signs.margin, SURE_MARGIN) / USUAL_MARGIN
    return np.array(chance).T, np.array(look_alike).T, np.array(other_model).T


# For each test, the weights of its inputs.
WEIGHTS = ((-9.2, 1.0, 4.0, 6.3, 6.4, 0.3), (2.0, 10.2, -5.7, -2.5, -4.7), (1.2, 2.8))


def log_odds_of(signs: Signs, weights: Sequence[Sequence[float]] = WEIGHTS) -> Floats:
    """That each hypothesis passes all three tests."""
    chance, look_alike, other_model = (
        np.logaddexp(0, -inputs @ some) for inputs, some in zip(tests_of(signs), weights, strict=True)
    )
    # Between its views a solid differs from each as much as a look-alike would, so it is spared that test.
    return -np.log(np.expm1(chance + look_alike * ~signs.solid + other_model))


def signs_of(hypotheses: Sequence[Hypothesis], margins: Floats, solid: Bools) -> Callable[[Bools], Signs]:
    """Return the function that measures hypotheses, given which of their cells, end to end, are not hidden."""
    cells = np.concatenate([np.zeros((0, EDGES + 1)), *(hypothesis.cells for hypothesis in hypotheses)])
    starts = offsets_of([len(hypothesis.place) for hypothesis in hypotheses])
    bare = cells[:, EDGES] * np.maximum(cells[:, AGAINST] / (cells[:, PRINTED] + 1e-9), cells[:, OFF_COLOUR])
    table = np.vstack([cells.T, bare, cells[:, SUPPORT] * quality_of(cells)])
    whole_print, whole_support = np.add.reduceat(table[[PRINTED, SUPPORT]], starts[:-1], axis=1) + 1e-9
    votes = np.array([hypothesis.feature_weights.sum() for hypothesis in hypotheses])

    def measure(shows: Bools) -> Signs:
        sums = np.add.reduceat(table * shows, starts[:-1], axis=1)
        support, (bare_edges, sharp_support) = sums[SUPPORT], sums[EDGES + 1 :]
        return Signs(
            support,
            support / whole_print,
            support / (sums[PRINTED] + 1e-9),
            sums[AGAINST] / (sums[PRINTED] + 1e-9),
            sums[OFF_COLOUR] / (sums[AREA] + 1e-9),
            sharp_support / (support + 1e-9),
            sums[TINTED] / (support + 1e-9),
            votes * support / whole_support,
            sums[EDGES] / CONTOUR_POINTS,
            bare_edges / CONTOUR_POINTS,
            margins,
            solid,
        )

    return measure
