"""What unknown objects hide of a printed instance.

Print also disagrees with the model's where a package was redesigned or an object is curved. So a patch of disagreeing
print counts as covered only if the outline is missing beside it, and shows elsewhere.
"""

import cv2
import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import kernel
from distrec.core.poses import apply
from distrec.recognition.cover_grid import FIRST_COVER, NEIGHBOURS, OWN, Grid, read_grid
from distrec.recognition.cover_stretches import EXPLAINED, MISSING, SHOWN, Gaps
from distrec.recognition.depth_edges import FLANK
from distrec.recognition.depth_outlines import Outlines, contains
from distrec.recognition.depth_prints import AGREES, DISAGREES, Print

MIN_FIDELITY = 0.72  # of the print that agrees; with less, the viewpoint or the light may explain the rest
SURELY_COVERED = -0.4  # agreement of a patch that starts a flood; one that a cover only grazes has more
MIN_DOUBT = 1.5  # disagreement summed over a group of patches; one or two may be a glint
MIN_MISSING = 5  # samples of outline beside such a group
MIN_SHOWN = 0.75  # share of the other samples in sight that must show; else the outline fits too loosely to tell
CELL_UNITS = 3.0  # of the flood


def print_covers(pixels: Pixels, outlines: Outlines, seen: Print, gaps: Gaps) -> list[Floats]:
    """Return the rings for the instance that has this print and these gaps."""
    if seen.fidelity < MIN_FIDELITY or gaps.stretches[:, 3].max() < MIN_MISSING:
        return []
    agreement, centres = seen.agreement.copy(), seen.centres
    _excuse_hidden(outlines, gaps.known, centres, agreement)
    if agreement[agreement < DISAGREES].sum() > -MIN_DOUBT:
        return []
    (columns, rows), patches = seen.place.max(axis=0) + 1, (seen.place[:, 1], seen.place[:, 0])
    chart = np.zeros((rows, columns))
    chart[patches] = agreement
    count, components = cv2.connectedComponents((chart < DISAGREES).view(np.uint8), ltype=cv2.CV_16U)
    group = np.asarray(components, np.uint16)  # 0 for a patch in none

    span = slice(*outlines.first_sample[outlines.first_ring[gaps.shape : gaps.shape + 2]])
    samples, states = outlines.samples[span], gaps.states[span]
    rim = samples[:, :2] - FLANK * outlines.unit[gaps.shape] * samples[:, 2:]
    column, row = apply(np.linalg.inv(seen.from_grid), rim).clip(0, (columns - 1, rows - 1)).astype(np.int64).T
    inside, beside = group[row, column], np.asarray(cv2.dilate(group, NEIGHBOURS), np.uint16)[row, column]
    shown, missing = states == SHOWN, (states == MISSING) & (chart[row, column] < AGREES)

    real = np.bincount(beside, missing, count) >= MIN_MISSING  # by group
    real &= np.bincount(group.ravel(), chart.ravel()) < -MIN_DOUBT
    real[0] = False
    others = states[~real[beside]]
    if not real.any() or (others == SHOWN).sum() <= MIN_SHOWN * (others != EXPLAINED).sum():
        return []

    grid = Grid.over(outlines, gaps.shape, CELL_UNITS)
    covered = real[group[patches]] & (agreement < SURELY_COVERED)
    grid.seed(np.concatenate([centres[covered], rim[missing & real[beside]]]), FIRST_COVER)
    grid.seed(np.concatenate([centres[agreement > AGREES], rim[shown & (inside == 0)]]), OWN)
    read_grid(pixels, outlines, gaps.shape, gaps.known, grid)
    grid.flood()
    return grid.rings_around(grid.labels == FIRST_COVER)


@kernel
def _excuse_hidden(outlines: Outlines, known: Ints, centres: Floats, agreement: Floats) -> None:
    for upper in known:
        for patch in range(len(centres)):
            if contains(outlines, upper, centres[patch, 0], centres[patch, 1]):
                agreement[patch] = 0
