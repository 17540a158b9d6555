"""The cheapest boundary between two sets of pixels, as a minimum cut (Boykov and Jolly, 2001)."""

import numpy as np

from distrec.core.arrays import Bools, Floats

MAX_CAPACITY = 2000  # capacities are whole numbers; a million links of this much still sum within 32 bits
_OUTSIDE, _INSIDE = 0, 1


def cheapest_region(inside: Bools, outside: Bools, cost: Floats) -> Bools:
    """The region that holds `inside` but nothing of `outside`, and whose boundary has the least `cost`, in (0, 1]."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    undecided = ~inside & ~outside
    count = 2 + np.count_nonzero(undecided)
    nodes = np.where(outside, _OUTSIDE, _INSIDE).astype(np.int32)
    nodes[undecided] = np.arange(2, count)
    links = []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        free = undecided[here] | undecided[there]
        capacity = 1 + np.sqrt(cost[here][free] * cost[there][free]) * MAX_CAPACITY
        links.append(np.stack([nodes[here][free], nodes[there][free], capacity.astype(np.int32)]))
    first, second, capacities = np.hstack(links)
    graph = coo_array((np.tile(capacities, 2), (np.r_[first, second], np.r_[second, first])), (count, count)).tocsr()
    residual = graph - maximum_flow(graph, _INSIDE, _OUTSIDE).flow
    reached = np.zeros(count, bool)
    reached[breadth_first_order(residual > 0, _INSIDE, return_predecessors=False)] = True
    return reached[nodes]
