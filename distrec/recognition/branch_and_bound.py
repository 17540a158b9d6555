"""The exhaustive search of Stage 2 over the reduced label sets (Li and Hornegger, section 2.2).

It is branch and bound, from the greedy answer. A label is struck off when another label of its site saves at least as
much however the rest is decided; what remains falls into components that are searched apart. NULL never saves more
than a label, as both potentials are capped, so only sites that nothing claims stay NULL.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import bare_kernel, int64, kernel
from distrec.recognition.reduction import NULL, Conflicts

BUDGET = 150_000  # nodes times labels, per component; past it the best labelling so far stands, unproven
SURE, POSSIBLE, SETTLED = 0, 1, 2


class Solution(NamedTuple):
    """The MAP labelling."""

    owner: Ints  # (sites,) int64 each site's instance, or NULL
    searched: int  # configurations visited, partial ones included
    optimal: bool


class State(NamedTuple):
    """A partial labelling."""

    struck: Ints  # (L,) int64 the depth at which a label was struck off; 0 while it stands
    standing: Ints  # (G,) int64 labels that a group still has
    sums: Floats  # (N, 3, 3) float64 U, W, Q of an instance's labels: SURE, still POSSIBLE, SETTLED before the search


def search(conflicts: Conflicts, instances: int, budget: int = BUDGET) -> Solution:
    """Find the labelling of least energy."""
    groups = len(conflicts.offsets) - 1
    state = State(np.zeros(len(conflicts.instance), np.int64), np.diff(conflicts.offsets), np.zeros((instances, 3, 3)))
    component = _simplify(conflicts, state)
    state.sums[:, SETTLED] = state.sums[:, SURE]
    order = np.argsort(component, kind="stable")
    owner = np.full(groups + 1, NULL)
    searched, optimal = _search_components(conflicts, state, order, component[order], budget, owner)
    return Solution(owner[conflicts.group], searched, optimal)


@kernel
def _simplify(conflicts: Conflicts, state: State) -> Ints:
    """Strike off dominated labels. Returns each group's component, or -1 if it is decided."""
    groups, parent = np.empty(len(state.standing), np.int64), np.empty(len(state.sums), np.int64)
    for instance in range(len(parent)):
        parent[instance] = instance
    for group in range(len(groups)):
        groups[group] = group
        for label in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
            _add(conflicts, state, label, int64(POSSIBLE), 1.0)
            if state.standing[group] == 1:
                _add(conflicts, state, label, int64(SURE), 1.0)
    _strike_dominated(conflicts, state, groups, int64(1))
    for naming in range(2):  # first join the instances that share an open group, then read off their roots
        for group in range(len(groups)):
            groups[group] = -1
            for label in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
                if state.standing[group] > 1 and not state.struck[label]:
                    root = conflicts.instance[label]
                    while parent[root] != root:
                        parent[root] = parent[parent[root]]
                        root = parent[root]
                    if groups[group] < 0:
                        groups[group] = root
                    elif not naming:
                        parent[root] = groups[group]
    return groups


@kernel
def _search_components(
    conflicts: Conflicts, state: State, groups: Ints, component: Ints, budget: int, owner: Ints
) -> tuple[int, bool]:
    path = np.empty((len(state.struck) + 3, 2), np.int64)
    start, searched, optimal = 0, 0, True
    for end in range(1, len(groups) + 1):
        if end == len(groups) or component[end] != component[start]:
            nodes, finished = _branch_and_bound(conflicts, state, groups[start:end], budget, path, owner)
            start, searched, optimal = end, searched + nodes, optimal and finished
    return searched, optimal


@bare_kernel
def _branch_and_bound(
    conflicts: Conflicts, state: State, groups: Ints, budget: int, path: Ints, owner: Ints
) -> tuple[int, bool]:
    """Depth first: give the heaviest open group its most promising label, and later deny it that one."""
    labels = _decide_greedily(conflicts, state, groups)
    depth, nodes, best = 2, 0, -np.inf
    while nodes < 2 or nodes * labels < budget:
        nodes += 1
        bound, group, label = _bound(conflicts, state, groups)
        if group < 0 and bound > best:
            best = bound
            for decided in groups:
                for one in range(conflicts.offsets[decided], conflicts.offsets[decided + 1]):
                    if not state.struck[one]:
                        owner[decided] = conflicts.instance[one]
        if group >= 0 and bound > best + 1e-9 * abs(bound):
            depth += 1
            path[depth, 0], path[depth, 1] = group, label
            _keep_only(conflicts, state, group, label, depth)
        elif depth == 1:
            return nodes, True
        else:
            for undone in groups:
                for one in range(conflicts.offsets[undone], conflicts.offsets[undone + 1]):
                    if state.struck[one] == depth:
                        _set_struck(conflicts, state, undone, one, int64(0))
            depth -= 1
            if nodes > 1:  # else it was the greedy answer that was undone, which is no branch
                _set_struck(conflicts, state, path[depth + 1, 0], path[depth + 1, 1], depth)
        _strike_dominated(conflicts, state, groups, depth)
    return nodes, False


@bare_kernel
def _decide_greedily(conflicts: Conflicts, state: State, groups: Ints) -> int:
    """At depth 2, give each group in turn the label that can still save most. Returns the number of labels."""
    labels = 0
    for group in groups:
        labels += state.standing[group]
        _keep_only(conflicts, state, group, _best_label(conflicts, state, group, int64(POSSIBLE)), int64(2))
    return labels


@bare_kernel
def _best_label(conflicts: Conflicts, state: State, group: int, given: int) -> int:
    most, best = -np.inf, -1
    for label in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
        if not state.struck[label] and _saving(conflicts, state, label, given) > most:
            most, best = _saving(conflicts, state, label, given), label
    return best


@bare_kernel
def _keep_only(conflicts: Conflicts, state: State, group: int, label: int, depth: int) -> None:
    for other in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
        if other != label and not state.struck[other]:
            _set_struck(conflicts, state, group, other, depth)


@bare_kernel
def _bound(conflicts: Conflicts, state: State, groups: Ints) -> tuple[float, int, int]:
    """The most that any completion saves, up to a constant; and the heaviest open group with its best label, or -1.

    A decided label is valued on the chord of W Q from the settled sums to the sure ones, which is exact. An open one is
    valued on the chord from the sure sums to the possible ones, which W Q cannot exceed.
    """
    bound, heaviest, branch_group, branch_label = 0.0, -1.0, -1, -1
    for group in groups:
        best, best_label = -np.inf, -1
        for label in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
            if not state.struck[label]:
                sums, terms = state.sums[conflicts.instance[label]], conflicts.terms[label]
                other = POSSIBLE if state.standing[group] > 1 else SETTLED
                saved = (
                    terms[0]
                    + (terms[1] * (sums[SURE, 2] + sums[other, 2]) + terms[2] * (sums[SURE, 1] + sums[other, 1])) / 2
                )
                if saved > best:
                    best, best_label = saved, label
        bound += best
        if state.standing[group] > 1 and best > heaviest:
            heaviest, branch_group, branch_label = best, group, best_label
    return bound, branch_group, branch_label


@bare_kernel
def _strike_dominated(conflicts: Conflicts, state: State, groups: Ints, depth: int) -> None:
    changed = True
    while changed:
        changed = False
        for group in groups:
            if state.standing[group] == 1:
                continue
            keeper = _best_label(conflicts, state, group, int64(SURE))
            surest = _saving(conflicts, state, keeper, int64(SURE))
            for label in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
                if (
                    label != keeper
                    and not state.struck[label]
                    and _saving(conflicts, state, label, int64(POSSIBLE)) <= surest
                ):
                    _set_struck(conflicts, state, group, label, depth)
                    changed = True


@bare_kernel
def _saving(conflicts: Conflicts, state: State, label: int, given: int) -> float:
    """What an open label saves if its instance gets only its SURE labels besides (least), or all POSSIBLE (most)."""
    sums, terms = state.sums[conflicts.instance[label], given], conflicts.terms[label]
    return terms[0] + terms[1] * sums[2] + terms[2] * sums[1] + terms[1] * terms[2] * (1 if given == SURE else -1)


@bare_kernel
def _set_struck(conflicts: Conflicts, state: State, group: int, label: int, depth: int) -> None:
    """Strike a label off at `depth`, or restore it if that is 0, and keep the sums true."""
    if depth:
        state.struck[label] = depth
        state.standing[group] -= 1
    if state.standing[group] == 1:
        for last in range(conflicts.offsets[group], conflicts.offsets[group + 1]):
            if not state.struck[last]:
                _add(conflicts, state, last, int64(SURE), 1.0 if depth else -1.0)
    if not depth:
        state.struck[label] = 0
        state.standing[group] += 1
    _add(conflicts, state, label, int64(POSSIBLE), -1.0 if depth else 1.0)


@bare_kernel
def _add(conflicts: Conflicts, state: State, label: int, which: int, sign: float) -> None:
    for term in range(3):
        state.sums[conflicts.instance[label], which, term] += sign * conflicts.terms[label, term]
