"""References whose edges nearly coincide. Where one is found the others are tried, as no index can tell them apart."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.features.gradient import squared_gradient
from distrec.library.references import MASK, Picture

SIZE_PX = 28.0  # per unit, at which edges are compared
RADII, ANGLES = 24, 96  # of the polar grid
REACH = 1.15  # units from the centroid that it covers
HARMONICS = 8  # of each radius, whose magnitudes no turn changes and which therefore pick the pairs to compare
MAX_TWINS = 64  # of one reference
MIN_LIKENESS = 0.86  # correlation of two references' edge strength
CLOSE_LIKENESS = 0.95  # from which two may differ in no more than a digit or a hole
BLOCK = 256  # references whose neighbours are sought at once, which bounds memory


class Twins(NamedTuple):
    """For each of R references its twins, most alike first."""

    offsets: Ints  # (R + 1,) int64
    reference: Ints  # (T,) int64
    rotor: Array  # (T,) complex128: the turn that takes the twin's frame to the reference's
    likeness: Floats  # (T,) float64

    def of(self, reference: int) -> slice:
        return slice(*self.offsets[reference : reference + 2].tolist())


def signature_of(picture: Picture) -> Array:
    """(RADII, ANGLES / 2 + 1) complex64 spectrum of the edge strength along circles, of unit length."""
    small = picture.resized(SIZE_PX)
    edges = [
        np.sqrt(squared_gradient(small.planes[..., planes])[:, 2]) for planes in (np.s_[:MASK], np.s_[MASK : MASK + 1])
    ]
    near = cv2.dilate(small.planes[..., MASK].copy(), np.ones((3, 3))) > 0
    strength = np.maximum(*(one / (one.max() + 1) for one in (edges[0] * near, edges[1])))
    centre = (small.origin - 0.5).tolist()
    polar = cv2.warpPolar(
        np.sqrt(strength), (RADII, ANGLES), centre, REACH * SIZE_PX, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    ).T
    polar = (polar - polar.mean()) * np.sqrt(np.arange(RADII) + 0.5)[:, None]
    return np.fft.rfft(polar / (np.linalg.norm(polar) + 1e-9)).astype(np.complex64)


def find_twins(signatures: Sequence[Array], models: Ints) -> Twins:
    """Pair up references of different `models`."""
    spectra = np.array(signatures)
    sketches = abs(spectra[..., :HARMONICS]).reshape(len(spectra), -1)
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-9
    found = []
    for first in range(0, len(spectra), BLOCK):
        for one, nearness in enumerate(sketches[first : first + BLOCK] @ sketches.T, first):
            near = np.flatnonzero((nearness > MIN_LIKENESS) & (models != models[one]))
            near = near[np.argsort(-nearness[near], kind="stable")[:MAX_TWINS]]
            by_turn = 2 * np.fft.irfft((spectra[near].conj() * spectra[one]).sum(axis=1), 2 * ANGLES)
            likeness = by_turn.max(axis=1)
            kept = np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness > MIN_LIKENESS)]
            found.append((near[kept], np.exp(1j * np.pi * by_turn[kept].argmax(axis=1) / ANGLES), likeness[kept]))
    reference, rotor, likeness = map(np.concatenate, zip(*found, strict=True))
    return Twins(offsets_of([len(some[0]) for some in found]), reference, rotor, likeness.astype(np.float64))
