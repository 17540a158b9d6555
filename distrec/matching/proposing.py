"""A scene as Stage 1 needs it, the screen of all models at once, and each reference's share of its result."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Features, Ints, Pixels, runs_of
from distrec.core.params import Params
from distrec.features.levels import Levels, build_levels, level_showing
from distrec.features.pyramid import Pyramid, pyramid_of
from distrec.geometry.nms import leading_warps
from distrec.library.references import Reference
from distrec.matching.cascade import best_turns
from distrec.matching.contour import proposals as contour
from distrec.matching.contour import screen as contour_screen
from distrec.matching.contour.edge_map import build_edge_map
from distrec.matching.final_fit import FINEST_PX
from distrec.matching.hypotheses import BY_CONTOUR, Hypotheses, joined
from distrec.matching.indexes import Indexes
from distrec.matching.limits import is_allowed
from distrec.matching.sweep import SWEPT_SIZE_PX
from distrec.matching.templates import templates_of
from distrec.matching.texture import proposals as texture
from distrec.matching.texture import screen as texture_screen

CLEAR_SCENE = 0.45  # fraction of its edges that the contour index explains, from which it needs no help with drawings
SAME_POSE = 0.08  # units; see `leaders_of`


class Scene(NamedTuple):
    """A scene. Until they are reported, all poses are in the coordinates of the region that is searched."""

    pixels: Pixels  # of all of it
    levels: Levels  # of the region, as is the next
    pyramid: Pyramid | None  # for the texture proposer


class Screened(NamedTuple):
    """What the screen leaves of one reference."""

    labels: contour_screen.Shortlist | None = None
    voted: texture_screen.Voted | None = None
    swept: bool = False  # whether its pair task sweeps the scene


def screen(indexes: Indexes, features: Features, pixels: Pixels) -> tuple[Scene, dict[int, Screened]]:
    """Prepare a scene, and look its sites and keypoints up among all references. The result is by their numbers."""
    height, width = pixels.shape[:2]
    smallest, largest = indexes.size_range
    first, last = level_showing(smallest, FINEST_PX), level_showing(min(largest, max(width, height)), SWEPT_SIZE_PX)
    scene = Scene(pixels, build_levels(pixels, first, last), None)
    screened: dict[int, Screened] = {}
    explained = 0.0
    if contours := indexes.contours:
        edges, sites = build_edge_map(features, width, height)
        labels, explained = contour_screen.screen(contours.tree, contours.templates, edges, sites)
        owners = contours.templates.reference[labels.template]
        order = np.argsort(owners, kind="stable")
        for start, stop in pairwise(runs_of(owners[order]).tolist()):
            screened[int(owners[order[start]])] = Screened(labels.take(order[start:stop]))
    if textures := indexes.textures:
        pyramid = pyramid_of(pixels, textures.dense_levels(width, height))
        scene = scene._replace(pyramid=pyramid)
        keypoints = {part: features[part] for part in textures.parts(width, height)}
        for number, voted in texture_screen.screen(textures, keypoints, pyramid).items():
            screened[number] = screened.get(number, Screened())._replace(voted=voted)
    for number in (indexes.always_swept if explained >= CLEAR_SCENE else indexes.swept).tolist():
        screened[number] = screened.get(number, Screened())._replace(swept=True)
    return scene, screened


def indexed_hypotheses(
    indexes: Indexes, scene: Scene, reference: Reference, screened: Screened, params: Params
) -> Hypotheses:
    """What the two indexes propose for one reference, each pose once."""
    templates, parts = templates_of(reference), []
    if screened.voted and indexes.textures and scene.pyramid:
        parts.append(texture.propose(indexes.textures, scene.pyramid, screened.voted))
    if screened.labels:
        by_contour = contour.propose(reference, screened.labels, params)
        if reference.contour_symmetry != reference.symmetry:  # only what is inside tells the angle
            by_contour = Hypotheses.flat(
                best_turns(scene.levels, reference, templates, by_contour.warps)[0], BY_CONTOUR
            )
        parts.append(by_contour)
    hypotheses = joined(parts)
    return distinct(reference, hypotheses.take(is_allowed(reference, templates.edges.radius, hypotheses.outlines, 3)))[
        0
    ]


def distinct(reference: Reference, hypotheses: Hypotheses) -> tuple[Hypotheses, Ints]:
    """NMS among hypotheses, best first. Returns those kept, with the proposers and votes of all they stand for."""
    if len(hypotheses.votes) < 2:
        return hypotheses, np.arange(len(hypotheses.votes))
    leaders = leading_warps(hypotheses.outlines, reference.symmetry, SAME_POSE)
    proposers, votes, aligned = hypotheses.proposers.copy(), hypotheses.votes.copy(), hypotheses.aligned.copy()
    np.bitwise_or.at(proposers, leaders, hypotheses.proposers)
    np.maximum.at(votes, leaders, hypotheses.votes)
    np.maximum.at(aligned, leaders, hypotheses.aligned)
    kept = np.flatnonzero(leaders == np.arange(len(leaders)))
    return hypotheses._replace(proposers=proposers, votes=votes, aligned=aligned).take(kept), kept
