"""The reduction of Stage 2 (Li and Hornegger, section 2.2): decide what needs no search, and split up the rest."""

import numpy as np

from distrec.core.arrays import Array, Ints
from distrec.core.kernels import kernel
from distrec.recognition.energy import Energy

ABSENT, PRESENT, OPEN = 0, 1, 2


@kernel
def reduce(energy: Energy) -> tuple[Array, Ints]:
    """Return each candidate's state, and for the open ones the number of their component; -1 for the others.

    A candidate is present if it saves something however its open neighbours are decided, and absent if it never does.
    """
    count = len(energy.gains)
    states = np.full(count, OPEN, np.int8)
    changed = True
    while changed:
        changed = False
        for one in range(count):
            if states[one] != OPEN:
                continue
            least = most = energy.gains[one]
            for k in range(energy.offsets[one], energy.offsets[one + 1]):
                state, coupling = states[energy.neighbours[k]], energy.couplings[k]
                least += coupling if state == PRESENT or (state == OPEN and coupling < 0) else 0.0
                most += coupling if state == PRESENT or (state == OPEN and coupling > 0) else 0.0
            if least > 0 or most <= 0:
                states[one] = PRESENT if least > 0 else ABSENT
                changed = True
    components, stack = np.full(count, -1), np.empty(count, np.int64)
    for first in range(count):
        if states[first] != OPEN or components[first] >= 0:
            continue
        components[first], stack[0], waiting = first, first, 1
        while waiting:
            waiting -= 1
            one = stack[waiting]
            for other in energy.neighbours[energy.offsets[one] : energy.offsets[one + 1]]:
                if states[other] == OPEN and components[other] < 0:
                    components[other], stack[waiting] = first, other
                    waiting += 1
    return states, components
