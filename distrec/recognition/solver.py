"""The MAP solution of a scene's energy: reduce, search each component, and sample those that are too large."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, runs_of
from distrec.recognition.branch_and_bound import search
from distrec.recognition.energy import Energy
from distrec.recognition.gibbs import anneal
from distrec.recognition.reduction import PRESENT, reduce

BUDGET = 400_000  # nodes times candidates, for one component


class Solution(NamedTuple):
    exists: Bools  # (N,)
    searched: int  # configurations visited, partial ones included
    optimal: bool  # whether that is proven


def solve(energy: Energy, budget: int = BUDGET) -> Solution:
    """Find the set of instances with the least energy."""
    states, components = reduce(energy)
    margins = energy.margins(states == PRESENT)
    order = np.lexsort((-margins, components))[np.count_nonzero(components < 0) :]
    searched, optimal = 0, True
    for start, stop in pairwise(runs_of(components[order]).tolist()):
        members = order[start:stop]
        nodes, is_proven = search(energy, members, margins, states, budget // len(members))
        if not is_proven:
            anneal(energy, members, states)
        searched += nodes
        optimal &= is_proven
    return Solution(states == PRESENT, searched, optimal)
