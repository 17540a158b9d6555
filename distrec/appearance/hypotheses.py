"""Stage 1 of the appearance cue: turn a model's votes into object hypotheses, each with its dense evidence."""

from dataclasses import dataclass

import numpy as np

from distrec.appearance.dense import align, sizes_if_allowed
from distrec.appearance.evidence import CellEvidence, contour_edges, weigh_cells
from distrec.appearance.index import AppearanceIndex
from distrec.appearance.outlines import flat_warp, rolled_warp
from distrec.appearance.templates import CELL_PX, TEMPLATE_SIZES_PX, Cells, U, V
from distrec.appearance.votes import FACE, POINT, WEIGHT, PrintScene, Votes
from distrec.appearance.warps import FACE_X, FACE_Y, FIRM_XX, FIRM_YY, FLAT, SCENE_X, SCENE_Y, WARP_SIZE, refit
from distrec.core.arrays import Floats, Ints
from distrec.core.poses import apply

LEAST_AGREEMENT = 2.0  # cells' worth of agreeing print below which a pose is given up
STEPS = 4
RATIO_MAX = 1.7
ROLL_K = 1.1
SAME_POSE = 0.12  # face units: two poses whose corners lie this near lead to the same alignment
VOTE_TOLERANCE = 0.06  # face units between a vote's point and where a hypothesis puts it
ENLARGEMENT = 1.3  # a template may be this much larger than the instance that it is compared with

_CORNERS = np.array([[-0.4, -0.4], [0.4, -0.4], [0.4, 0.4], [-0.4, 0.4]])


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One value of H: this view lies at this pose. It has C cells and K features."""

    entry: int
    pose: Floats  # (3, 3) model picture to scene
    fit_error: float  # root mean square distance of the agreeing print from where the pose puts it, in scene pixels
    cells: CellEvidence
    place: Ints  # (C, 2) int32 column and row of each cell in its grid
    from_grid: Floats  # (3, 3) that grid, in which a cell is a unit square, to the scene
    features: Ints  # (K,) int64 numbers of the scene's points that voted for it
    feature_weights: Floats  # (K,) 0 to 1
    extra: dict


def match(index: AppearanceIndex, scene: PrintScene, entry: int, votes: Votes) -> list[Hypothesis]:
    """Align each screened pose with the finest template that it allows, and keep those that hold up."""
    hypotheses = []
    corners = _corners(votes.warps)
    sizes = np.hypot(*(corners[:, 2] - corners[:, 0]).T) / np.hypot(*(_CORNERS[2] - _CORNERS[0]))
    by_x = np.argsort(corners[:, 0, 0])
    lefts = corners[by_x, 0, 0]
    waiting = np.ones(len(sizes), bool)
    for n, size in enumerate(sizes.tolist()):
        if not waiting[n]:
            continue
        faces, warps = votes.faces[n : n + 1], votes.warps[n : n + 1].copy()
        hypothesis = _examine(index, scene, faces, warps, size, votes.table)
        if hypothesis is None:
            continue
        hypotheses.append(hypothesis)
        if n + 1 < len(sizes):
            found, reach = _corners(warps)[0], SAME_POSE * size
            near = by_x[slice(*np.searchsorted(lefts, (found[0, 0] - 2 * reach, found[0, 0] + 2 * reach)))]
            same = ((corners[near] - found) ** 2).sum(axis=(1, 2)) < len(_CORNERS) * reach**2
            waiting[near[same & (votes.faces[near] == faces[0])]] = False
    return hypotheses


def verify(index: AppearanceIndex, scene: PrintScene, entry: int, pose: Floats) -> Hypothesis:
    """The dense check at a pose that was found otherwise. The hypothesis keeps that pose, however little agrees."""
    first, stop = np.searchsorted(index.faces.entry, (entry, entry + 1))
    face = int(stop - 1 if np.linalg.det(pose) < 0 else first)
    homography = pose @ np.linalg.inv(index.faces.from_picture[face])
    warps = np.zeros((1, WARP_SIZE))
    warps[0, :9] = homography.ravel() / homography[2, 2]
    given = warps[0].copy()
    template = _template_for(np.sqrt(abs(np.linalg.det(homography / homography[2, 2]))))
    pairs = align(index, scene.pyramid, np.array([face]), warps, template, steps=3).pairs
    return _hypothesis(index, scene, face, warps[0], template, pairs, given, np.empty((0, POINT + 1)), 0.0)


def _corners(warps: Floats) -> Floats:
    moved = _CORNERS @ warps[:, :9].reshape(-1, 3, 3).transpose(0, 2, 1)[:, :2] + warps[:, None, 2:9:3]
    return moved[..., :2] / moved[..., 2:]


def _template_for(size: float) -> int:
    return sum(size * ENLARGEMENT >= size_px for size_px in TEMPLATE_SIZES_PX[1:])


def _examine(
    index: AppearanceIndex, scene: PrintScene, faces: Ints, warps: Floats, size: float, votes: Floats
) -> Hypothesis | None:
    finest = _template_for(size)
    pairs, starts, agreement = align(index, scene.pyramid, faces, warps, finest, steps=STEPS)
    if agreement[0] < LEAST_AGREEMENT:
        return None
    flat, misfit = flat_warp(warps[0], pairs, TEMPLATE_SIZES_PX[finest])
    return _hypothesis(index, scene, int(faces[0]), warps[0], finest, pairs, flat, votes, misfit)


def _hypothesis(
    index: AppearanceIndex,
    scene: PrintScene,
    face: int,
    warp: Floats,
    template: int,
    pairs: Floats,
    flat: Floats,
    votes: Floats,
    misfit: float,
) -> Hypothesis:
    slot, size_px = face * len(TEMPLATE_SIZES_PX) + template, TEMPLATE_SIZES_PX[template]
    first, stop = index.faces.cell_starts[slot : slot + 2]
    cells = Cells(*(array[first:stop] for array in index.cells))
    contour, homography, outline = index.faces.contour[face], flat[:9].reshape(3, 3), flat
    edges = contour_edges(scene, cells, contour, warp, size_px)
    more = dict(misfit=misfit)
    if misfit > 0.25:
        rolled, ratio, roll = rolled_warp(flat, pairs, contour)
        if ratio < RATIO_MAX and abs(roll) > 6:
            rolled_edges = contour_edges(scene, cells, contour, rolled, size_px)
            if ratio * (edges.sum() / (rolled_edges.sum() + 1e-9)) ** 2 < ROLL_K:
                outline, edges = rolled, rolled_edges
    if misfit and not sizes_if_allowed(index, np.array([face]), outline[None])[0]:
        return None
    more["rolled"] = float(outline is not flat)
    evidence, extra = weigh_cells(scene, cells, edges, warp, size_px, pairs)
    extra |= more

    seen_at = pairs[:, SCENE_X : SCENE_Y + 1]
    misses = ((apply(homography, pairs[:, FACE_X : FACE_Y + 1]) - seen_at) ** 2).sum(axis=1)
    fit_error = float(np.sqrt(misses @ evidence.support / (evidence.support.sum() + 1e-9)))

    pitch = CELL_PX / size_px
    left, top = cells.facts[0, U : V + 1] - (cells.place[0] + 0.5) * pitch
    from_grid = homography @ np.array([[pitch, 0, left], [0, pitch, top], [0, 0, 1]])

    size = np.sqrt(abs(np.linalg.det(homography)))
    near = votes[slice(*np.searchsorted(votes[:, SCENE_X], (seen_at[:, 0].min(), seen_at[:, 0].max())))]
    off = apply(homography, near[:, FACE_X : FACE_Y + 1]) - near[:, SCENE_X : SCENE_Y + 1]
    agreeing = near[((off**2).sum(axis=1) < (VOTE_TOLERANCE * size) ** 2) & (near[:, FACE] == face)]
    pose = outline[:9].reshape(3, 3) @ index.faces.from_picture[face]
    return Hypothesis(
        int(index.faces.entry[face]),
        pose / pose[2, 2],
        fit_error,
        evidence,
        cells.place,
        from_grid,
        agreeing[:, POINT].astype(np.int64),
        agreeing[:, WEIGHT],
        extra
        | dict(
            size=size,
            template=template,
            fit=fit_error / size,
            bend=np.abs(warp[9:]).sum(),
            persp=np.hypot(*homography[2, :2]),
        ),
    )
