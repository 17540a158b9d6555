"""The probability that a surviving hypothesis is real.

It can be wrong in three ways, and a logistic test answers each: its print agrees by chance; the object is a look-alike
that the library lacks; it is another of the library's models. `scripts/calibrate_appearance.py` fits their weights.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, offsets_of
from distrec.matching.texture import Hypothesis
from distrec.matching.texture.evidence import (
    AGAINST,
    AREA,
    EDGES,
    EVIDENCE_SIZE,
    EXPECTED,
    OFF_COLOUR,
    PRINTED,
    SEEN,
    SUPPORT,
    quality_of,
)
from distrec.matching.texture.faces import CONTOUR_POINTS

SOLID_VIEWS = 3  # a model with fewer views is taken for flat, with a front and a back
SOLID_TOLL = 1.2  # nats; makes up for the two in three chance matches that the second test would have stopped
USUAL_OCTAVES = 1.6  # of a scale range up to which the fitted weights hold as they are
PLAIN_COLOUR = 0.04  # a spread of brightness or chroma over an object that uneven light alone gives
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
    votes: Floats  # summed weight of its features, less the share of the support that is hidden
    edges: Floats  # share of its contour that lies on edges
    bare_edges: Floats  # and beside print that disagrees: an object on top would hide both, a look-alike shows the edge
    shades: Floats  # correlation of the cells' brightness with the model's; a chance match of detail has little
    hues: Floats  # likewise of their chroma
    margin: Floats  # nats by which it beats the best reading as another model
    views: Ints  # of its model


def tests_of(signs: Signs) -> tuple[Floats, Floats, Floats]:
    """The (N, K) inputs of the three tests."""
    ones = np.ones(len(signs.support))
    strength = np.log(signs.support + 0.1)
    chance = ones, strength, np.log1p(signs.votes), signs.edges, signs.sharpness, signs.shades, signs.hues
    extent = np.log(signs.coverage + 0.01)
    look_alike = ones, extent, signs.agreeing, signs.against, signs.off_colour, signs.bare_edges
    other_model = ones, np.minimum(signs.margin, SURE_MARGIN) / USUAL_MARGIN
    return np.array(chance).T, np.array(look_alike).T, np.array(other_model).T


# For each test, the weights of its inputs.
WEIGHTS = ((-13.39, 0.96, 4.76, 10.67, 7.71, 1.3, 7.19), (2.57, 0.3, 9.37, -5.71, -2.34, -4.57), (-0.08, 2.95))


def log_odds_of(signs: Signs, weights: Sequence[Sequence[float]] = WEIGHTS, octaves: Floats | float = 1.0) -> Floats:
    """That each hypothesis passes all three tests, if it was sought over so many `octaves` of size."""
    odds = np.array([inputs @ some for inputs, some in zip(tests_of(signs), weights, strict=True)])
    # Between its views a solid differs from each as much as a look-alike would, so it is spared that test.
    solid = signs.views >= SOLID_VIEWS
    tries = signs.views * np.maximum(octaves / USUAL_OCTAVES, 1)  # that chance has had
    odds[0] -= np.log(tries) + SOLID_TOLL * solid
    odds[1, solid] = np.inf
    return -np.log(np.expm1(np.logaddexp(0, -odds).sum(axis=0)))


def signs_of(hypotheses: Sequence[Hypothesis], margins: Floats, views: Ints) -> Callable[[Bools], Signs]:
    """Return the function that measures hypotheses, given which of their cells, end to end, are not hidden."""
    cells = np.concatenate([np.zeros((0, EVIDENCE_SIZE)), *(hypothesis.cells for hypothesis in hypotheses)])
    starts = offsets_of([len(hypothesis.place) for hypothesis in hypotheses])
    bare = cells[:, EDGES] * np.maximum(cells[:, AGAINST] / (cells[:, PRINTED] + 1e-9), cells[:, OFF_COLOUR])
    table = np.vstack([cells.T[:EXPECTED], bare, cells[:, SUPPORT] * quality_of(cells)])
    whole_print, whole_support = np.add.reduceat(table[[PRINTED, SUPPORT]], starts[:-1], axis=1) + 1e-9
    expected, seen = cells.T[EXPECTED:SEEN], cells.T[SEEN:]
    moments = np.array([np.ones_like(seen), expected, seen, expected**2, seen**2, expected * seen]) * cells[:, AREA]
    votes = np.array([hypothesis.feature_weights.sum() for hypothesis in hypotheses])

    def measure(shows: Bools) -> Signs:
        sums = np.add.reduceat(table * shows, starts[:-1], axis=1)
        support, (bare_edges, sharp_support) = sums[SUPPORT], sums[EXPECTED:]
        shades, hues = _layout(np.add.reduceat(moments * shows, starts[:-1], axis=2))
        return Signs(
            support,
            support / whole_print,
            support / (sums[PRINTED] + 1e-9),
            sums[AGAINST] / (sums[PRINTED] + 1e-9),
            sums[OFF_COLOUR] / (sums[AREA] + 1e-9),
            sharp_support / (support + 1e-9),
            votes * support / whole_support,
            sums[EDGES] / CONTOUR_POINTS,
            bare_edges / CONTOUR_POINTS,
            shades,
            hues,
            margins,
            views,
        )

    return measure


def _layout(moments: Floats) -> Floats:
    """The (2, N) correlations of brightness and of chroma, from (6, 3, N) sums of moments of the three colour axes."""
    _, expected, seen, expected_squared, seen_squared, product = moments / (moments[0] + 1e-9)
    spreads = np.array([expected_squared - expected**2, seen_squared - seen**2, product - expected * seen])
    of_model, of_scene, shared = np.add.reduceat(spreads, [0, 1], axis=1)
    return shared / np.sqrt((of_model + PLAIN_COLOUR**2) * (of_scene + PLAIN_COLOUR**2))
