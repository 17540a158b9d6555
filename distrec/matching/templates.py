"""All that Stage 1 derives from a reference's picture. It is made when a scene first needs it."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.poses import apply
from distrec.features.levels import build_levels
from distrec.geometry.nms import leading_warps
from distrec.geometry.warps import SIMILARITY, similarity_warps
from distrec.library.edge_templates import ON_CONTOUR, SIZES_PX, WEIGHT, EdgeTemplates, edge_templates
from distrec.library.patches import Patch, patches_of
from distrec.library.references import MASK, Picture, Reference
from distrec.matching.refine import Stage, refine

KEPT = 1024  # references' templates in one process, of about 150 kB each
SUMMED_TEMPLATE = 4  # the finest that mostly holds all of a reference's edges
MIN_INNER_EDGES = 0.25  # fraction of its edges, below which a reference is plain
TRIED_TURNS = 72
SELF_MATCH = Stage(size_px=23.0, points=64, steps=0, freedoms=SIMILARITY)
CONFUSABLE = 0.5  # fraction of its own agreement that a reference keeps when turned, from which the sweep may err so
DISTINCT_TURN = 0.11  # see `leaders_of`: about 14 degrees


class Templates(NamedTuple):
    """Of one reference."""

    edges: EdgeTemplates
    patches: tuple[Patch, ...]
    hull: Floats  # (K, 2) convex, in units
    turns: Array  # (R,) complex unit: 1, then the turns that look much the same on a coarse level
    inner_edges: float  # fraction of its edges that lie inside the contour
    edge_length: float  # of all, in units
    slenderness: float  # length over width


@lru_cache(maxsize=KEPT)
def templates_of(reference: Reference) -> Templates:
    picture, hull = reference.picture(), apply(reference.from_picture, reference.shape.hull)
    edges = edge_templates(picture, reference.cut_out)
    turns = _confusable_turns(picture, edges, reference.symmetry)
    summed = min(SUMMED_TEMPLATE, len(edges.counts) - 1)
    weights, on_contour = edges.points[summed, [WEIGHT, ON_CONTOUR]].astype(float)
    length = weights.sum() + 1
    inner_edges, sides = weights @ (1 - on_contour) / length, cv2.minAreaRect(hull.astype(np.float32))[1]
    patches, slenderness = patches_of(picture, hull), max(sides) / (min(sides) + 1e-3)
    return Templates(edges, patches, hull, turns, inner_edges, length / SIZES_PX[summed], slenderness)


def _confusable_turns(picture: Picture, edges: EdgeTemplates, symmetry: int) -> Array:
    if symmetry == 0:
        return np.ones(1, complex)
    small = picture.resized(SELF_MATCH.size_px)
    levels = build_levels(np.ascontiguousarray(small.planes[..., :MASK]), 0, 0)
    rotors = np.exp(2j * math.pi * np.arange(TRIED_TURNS) / TRIED_TURNS)
    warps = similarity_warps(np.full(TRIED_TURNS, complex(*small.origin)), small.size_px * rotors)
    agreement = refine(levels, edges, warps, SELF_MATCH)
    agreement[TRIED_TURNS // 2] = agreement[0]  # the field has no polarity, so the sweep often errs by half a turn
    order = np.append(0, 1 + np.argsort(-agreement[1:], kind="stable"))
    order = order[agreement[order] >= min(CONFUSABLE * agreement[0], agreement[0])]
    leaders = leading_warps(warps[order], symmetry, DISTINCT_TURN)
    return rotors[order[leaders == np.arange(len(order))]]
