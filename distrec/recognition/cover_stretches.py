"""The stretches of an outline that are missing, though no known instance or the frame hides them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Ints
from distrec.core.kernels import kernel
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import FLANK, Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines, contains

MISSING, EXPLAINED, SHOWN = -1, 0, 1  # a sample's state; EXPLAINED is under a known instance or off the frame

PLAIN_REACH, PRINT_REACH = 2, 6  # samples to either side that vote on whether the outline shows; print fakes edges
CLEAR_EVIDENCE = 0.6  # of an edge that print is unlikely to fake
MIN_STRETCH = 3  # samples; shorter gaps are glints and misfits
SEAM_SHARE = 0.4  # most change across a covered outline, over the distance of that colour from the instance's own
SEAMLESS_MAJORITY = 0.55  # of a stretch must be so; a seam shows that the outline is there, in another colour
SEAMLESS_ENOUGH = 5.5  # samples, in a longer stretch: the cover's own edge may run along the rest of it


class Gaps(NamedTuple):
    """Where the outline of one shape is missing."""

    shape: int
    known: Ints  # int64 the instances that lie on it
    stretches: Ints  # (S, 4) int64 shape, ring, first sample in the ring, samples; they may wrap around the ring
    states: Ints  # (K,) int8 of the samples of all shapes


def find_gaps(
    outlines: Outlines, edges: Edges, colours: Colours, above: Ints, width: int, height: int
) -> Iterator[Gaps]:
    """Yield the gaps of each shape that has some; `above` holds pairs upper, lower, sorted by the lower."""
    numbers = np.arange(len(outlines.unit) + 1)
    uppers, first_upper = above[:, 0].copy(), np.searchsorted(above[:, 1], numbers)
    votes, states = np.empty((2, len(outlines.samples)), np.int8)
    stretches = np.empty((len(votes) // MIN_STRETCH, 4), np.int64)
    _vote(outlines, edges, colours, uppers, first_upper, width, height, votes)
    count = _list_stretches(outlines.first_ring, outlines.first_sample, edges, colours, votes, states, stretches)
    for shape, (first, end) in enumerate(pairwise(np.searchsorted(stretches[:count, 0], numbers).tolist())):
        if first < end:
            yield Gaps(shape, uppers[first_upper[shape] : first_upper[shape + 1]], stretches[first:end], states)


@kernel
def _vote(
    outlines: Outlines,
    edges: Edges,
    colours: Colours,
    uppers: Ints,
    first_upper: Ints,
    width: int,
    height: int,
    votes: Ints,
) -> None:
    unit, first_ring, first_sample, samples = outlines[:4]
    (evidence, inner, _), (usual, tolerance, limit, _) = edges, colours
    for shape in range(len(unit)):
        flank = FLANK * unit[shape]
        for k in range(first_sample[first_ring[shape]], first_sample[first_ring[shape + 1]]):
            x, y = samples[k, 0] - flank * samples[k, 2], samples[k, 1] - flank * samples[k, 3]
            # An edge vouches for the outline unless its colour is foreign; without one, the colour must be exact.
            on_edge = evidence[k] > (0 if tolerance[shape] else CLEAR_EVIDENCE)
            allowed = limit[shape] if on_edge else tolerance[shape]
            votes[k] = SHOWN if colour_distance(inner, k, usual, shape) < allowed else MISSING
            if not (2 * flank <= x < width - 2 * flank and 2 * flank <= y < height - 2 * flank):
                votes[k] = EXPLAINED
            for upper in range(first_upper[shape], first_upper[shape + 1]):
                if contains(outlines, uppers[upper], x, y):
                    votes[k] = EXPLAINED


@kernel
def _list_stretches(
    first_ring: Ints, first_sample: Ints, edges: Edges, colours: Colours, votes: Ints, states: Ints, stretches: Ints
) -> int:
    (evidence, inner, outer), (usual, tolerance, _, _), listed = edges, colours, 0
    for shape in range(len(usual)):
        reach = PLAIN_REACH if tolerance[shape] else PRINT_REACH
        for ring in range(first_ring[shape], first_ring[shape + 1]):
            first, count = first_sample[ring], first_sample[ring + 1] - first_sample[ring]
            origin = 0  # outside any stretch, if there is such a place
            for k in range(count):
                total = 0
                for j in range(k - reach, k + reach + 1):
                    total += votes[first + (j if 0 <= j < count else j % count)]
                states[first + k] = EXPLAINED if votes[first + k] == EXPLAINED else SHOWN if total > 0 else MISSING
                origin = origin if states[first + k] == MISSING else k
            length = seamless = 0
            for end in range(origin + 1, origin + count + 1):
                k = first + (end if end < count else end - count)
                if states[k] == MISSING and end < origin + count:
                    scale = colour_distance(inner, k, usual, shape) if tolerance[shape] else np.inf
                    length += 1
                    seamless += (
                        evidence[k] <= CLEAR_EVIDENCE and colour_distance(inner, k, outer, k) < SEAM_SHARE * scale
                    )
                    continue
                if length >= MIN_STRETCH and seamless > min(SEAMLESS_MAJORITY * length, SEAMLESS_ENOUGH):
                    stretches[listed, 0], stretches[listed, 1] = shape, ring
                    stretches[listed, 2], stretches[listed, 3] = end - length, length
                    listed += 1
                length = seamless = 0
    return listed
