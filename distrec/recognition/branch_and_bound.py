"""The exhaustive search of one component of the reduced space (Li and Hornegger, section 2.2), by branch and bound."""

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.recognition.energy import FORBIDDEN, Energy
from distrec.recognition.reduction import ABSENT, OPEN, PRESENT


@kernel
def search(energy: Energy, members: Ints, margins: Floats, states: Array, budget: int) -> tuple[int, bool]:
    """Decide the open `members`, which are listed best first, in `states`.

    `margins` holds what each saves beside the instances that are present. The first answer reached is the greedy one;
    past `budget` nodes the best so far stands. Returns the nodes visited, and whether the answer is proven.
    """
    count = len(members)
    best_states, saved = np.zeros(count, np.int8), np.zeros(count + 1)
    tries = np.zeros(count + 1, np.int8)
    best, depth, nodes = -np.inf, 0, 0
    while depth >= 0 and (nodes < budget or best == -np.inf):
        if depth == count:
            if saved[depth] > best:
                best = saved[depth]
                for k in range(count):
                    best_states[k] = states[members[k]]
            depth -= 1
            continue
        one = members[depth]
        if states[one] == PRESENT:
            _spread(energy, one, -1.0, margins)
        states[one] = OPEN
        is_spent = tries[depth] == 2
        if best > -np.inf and not is_spent:  # a bound at each step to the first answer would take quadratic time
            is_spent = saved[depth] + _bound(energy, members[depth:], margins, states) <= best + 1e-9
        if is_spent:
            tries[depth] = 0
            depth -= 1
            continue
        nodes += 1
        is_present = (margins[one] > 0) == (tries[depth] == 0)
        tries[depth] += 1
        states[one] = PRESENT if is_present else ABSENT
        saved[depth + 1] = saved[depth] + margins[one] * is_present
        if is_present:
            _spread(energy, one, 1.0, margins)
        depth += 1
    for k in range(count):
        states[members[k]] = best_states[k]
    return nodes, depth < 0


@inline_kernel
def _spread(energy: Energy, one: int, sign: float, margins: Floats) -> None:
    for k in range(energy.offsets[one], energy.offsets[one + 1]):
        margins[energy.neighbours[k]] += sign * energy.couplings[k]


@inline_kernel
def _bound(energy: Energy, members: Ints, margins: Floats, states: Array) -> float:
    """The most that open members can add: each its margin, and half of what the others could add to that."""
    bound = 0.0
    for one in members:
        most = margins[one]
        for k in range(energy.offsets[one + 1] - 1, energy.offsets[one] - 1, -1):
            if energy.couplings[k] <= 0 or margins[one] < -FORBIDDEN / 2:
                break
            other = energy.neighbours[k]
            most += 0.5 * energy.couplings[k] * (states[other] == OPEN and margins[other] > -FORBIDDEN / 2)
        bound += max(most, 0.0)
    return bound
