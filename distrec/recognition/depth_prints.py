"""What the comparison saw of a printed instance, as the depth step reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.poses import apply
from distrec.likelihood.candidates import VISIBLE, WEIGHT, Candidates

AGREES, DISAGREES = 0.5, -0.2  # agreement beyond which a cell says something
MIN_WEIGHT = 0.5  # of a cell that must be object


@dataclass(frozen=True, eq=False)
class Print:
    """How well the scene shows an instance's print, in C square cells."""

    agreement: Floats  # (C,) float64 from 1 where it surely shows, to -1 where it is surely hidden
    place: Ints  # (C, 2) column and row of each cell in its grid, from 0
    from_grid: Floats  # (3, 3) that grid, in which a cell is a unit square, to the scene
    fidelity: float  # 0 to 1: how closely the print agrees where it shows; lower for a solid seen from another side

    @cached_property
    def centres(self) -> Floats:
        """(C, 2) float64 x, y of the cells in the scene."""
        return np.ascontiguousarray(apply(self.from_grid, self.place + 0.5))


def prints_of(found: Candidates, is_printed: Bools) -> dict[int, Print]:
    """The prints of the instances that have one, by their number."""
    offsets, prints = found.cell_offsets, {}
    for n in np.flatnonzero(is_printed).tolist():
        cells = found.cells[offsets[n] : offsets[n + 1]].reshape(*found.grids[n], -1)
        rows, columns = np.nonzero(cells[..., WEIGHT] > MIN_WEIGHT)
        if len(rows):
            agreement = 2 * cells[rows, columns, VISIBLE].astype(float) - 1
            fidelity = float(found.measures["gradient_cosine_shown"][n])
            prints[n] = Print(agreement, np.column_stack([columns, rows]), found.from_cells[n], fidelity)
    return prints
