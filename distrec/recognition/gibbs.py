"""Gibbs sampling of which instances exist: P(H|S,F), equation (2) of Chen et al., with the sites' owners summed out.

Between two readings of an object lies the state with neither, which single draws seldom cross. So each candidate is
drawn in one block with up to two of its rivals.
"""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.recognition.energy import Energy
from distrec.recognition.reduction import PRESENT

BLOCK = 3
# Of the sweeps: simulated annealing, and a quench, since a large component always has a few unlucky draws.
TEMPERATURES = np.append(np.geomspace(3.0, 0.2, 24), [1e-3, 1e-3])


def anneal(energy: Energy, members: Ints, states: Array) -> None:
    """From the states of one component's `members`, move them to the best that the sampler visits."""
    noise = np.random.default_rng(0).random((len(TEMPERATURES), len(members), BLOCK))
    states[members] = sample(energy, members, states.copy(), TEMPERATURES, noise)[1]


@kernel
def sample(energy: Energy, members: Ints, states: Array, temperatures: Floats, noise: Floats) -> tuple[Floats, Array]:
    """Sweep once at each temperature, with (sweeps, members, BLOCK) uniform `noise`.

    Returns the fraction of sweeps after which each member existed, and the members' states with the least energy.
    """
    is_member = np.zeros(len(states), np.bool_)
    frequencies, best_states = np.zeros(len(members)), np.empty(len(members), np.int8)
    for k in range(len(members)):
        is_member[members[k]] = True
        best_states[k] = states[members[k]]
    block, savings = np.empty(BLOCK, np.int64), np.empty(1 << BLOCK)
    saved = best = 0.0
    for sweep in range(len(temperatures)):
        for k in range(len(members)):
            size = _choose_block(energy, members[k], is_member, noise[sweep, k], block)
            saved += _draw(energy, block[:size], states, temperatures[sweep], noise[sweep, k, 0], savings)
        for k in range(len(members)):
            frequencies[k] += (states[members[k]] == PRESENT) / len(temperatures)
            best_states[k] = states[members[k]] if saved > best + 1e-9 else best_states[k]
        best = max(best, saved)
    return frequencies, best_states


@inline_kernel
def _choose_block(energy: Energy, one: int, is_member: Array, noise: Floats, block: Ints) -> int:
    """A candidate and random ones of those that it conflicts with. The choice must not depend on the state."""
    first, rivals = energy.offsets[one], 0
    while first + rivals < energy.offsets[one + 1] and energy.couplings[first + rivals] < 0:
        rivals += 1
    block[0], size = one, 1
    for k in range(1, BLOCK * (rivals > 0)):
        other = energy.neighbours[first + int(noise[k] * rivals)]
        if is_member[other] and other != block[size - 1]:
            block[size] = other
            size += 1
    return size


@inline_kernel
def _draw(energy: Energy, block: Ints, states: Array, temperature: float, noise: float, savings: Floats) -> float:
    """Draw the block's states from their conditional. Returns by how much more the scene then saves."""
    before = 0
    for bit in range(len(block)):
        before |= (states[block[bit]] == PRESENT) << bit
    savings[0] = most = 0.0
    for choice in range(1, 1 << len(block)):  # each choice is an earlier one with its lowest bit added
        lowest = 0
        while not choice >> lowest & 1:
            lowest += 1
        for bit in range(len(block)):
            states[block[bit]] = choice >> bit & 1
        one = block[lowest]
        savings[choice] = savings[choice ^ 1 << lowest] + energy.gains[one]
        for k in range(energy.offsets[one], energy.offsets[one + 1]):
            savings[choice] += energy.couplings[k] * (states[energy.neighbours[k]] == PRESENT)
        most = max(most, savings[choice])
    total = 0.0
    for choice in range(1 << len(block)):
        total += math.exp((savings[choice] - most) / temperature)
    drawn, left = -1, noise * total
    while left >= 0 and drawn + 1 < 1 << len(block):
        drawn += 1
        left -= math.exp((savings[drawn] - most) / temperature)
    for bit in range(len(block)):
        states[block[bit]] = drawn >> bit & 1
    return savings[drawn] - savings[before]
