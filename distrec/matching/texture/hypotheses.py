"""Stage 1 of the appearance cue: turn a model's votes into object hypotheses, each with its dense evidence."""

from dataclasses import dataclass

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.geometry.warps import BENDS, WARP_SIZE, homographies
from distrec.matching.texture.dense import Comparison, align, sizes_if_allowed
from distrec.matching.texture.edges import contour_edges
from distrec.matching.texture.evidence import EDGES, weigh_cells
from distrec.matching.texture.index import AppearanceIndex
from distrec.matching.texture.outlines import flat_warps, may_be_round, rolled_outline
from distrec.matching.texture.screening import PrintScene, Votes
from distrec.matching.texture.templates import TEMPLATE_SIZES_PX, template_for
from distrec.matching.texture.votes import POINT, WEIGHT, votes_for

MIN_AGREEMENT = 2.0  # cells' worth of agreeing print below which a pose is given up
STEPS = 4  # of alignment; flat print settles in one or two


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One value of H: this view lies at this pose. It has C cells and K features."""

    entry: int
    pose: Floats  # (3, 3) model picture to scene
    centre: Floats  # (2,) x, y of the centroid in the scene
    size: float  # scene pixels per face unit
    fit_error: float  # root mean square distance of the agreeing print from a flat object's, in scene pixels
    cells: Floats  # (C, EVIDENCE_SIZE) a table of evidence
    place: Ints  # (C, 2) int32 column and row of each cell in its grid
    from_grid: Floats  # (3, 3) that grid, in which a cell is a unit square, to the scene
    features: Ints  # (K,) int64 numbers of the scene's points that voted for it
    feature_weights: Floats  # (K,) 0 to 1


def match(index: AppearanceIndex, scene: PrintScene, entry: int, votes: Votes) -> list[Hypothesis]:
    """Align each screened pose with the finest template that it allows, and keep those that hold up."""
    faces, warps, templates = votes.faces, votes.warps.copy(), template_for(votes.sizes)
    comparison = align(index, scene.pyramid, faces, warps, templates, STEPS)
    flats, misfits = flat_warps(warps, comparison)
    contours, outlines, hopeful = index.faces.contour[faces], flats.copy(), comparison.agreement >= MIN_AGREEMENT
    edges = contour_edges(scene.pyramid, contours, warps, comparison.size_px)
    for n in may_be_round(comparison, misfits, edges).nonzero()[0].tolist():
        pairs = comparison.pairs[comparison.starts[n] : comparison.starts[n + 1]]
        outlines[n], edges[n] = rolled_outline(
            scene.pyramid, flats[n], edges[n], pairs, contours[n], comparison.size_px[n]
        )
    sizes = sizes_if_allowed(index, faces, outlines)
    cells = _evidence(index, scene, faces, templates, warps, comparison, edges)
    poses = homographies(outlines) @ index.faces.from_picture[faces]
    hypotheses = []
    for n in (hopeful & (sizes > 0)).nonzero()[0].tolist():
        voters = votes_for(votes.table, faces[n], warps[n], sizes[n])
        hypotheses.append(
            Hypothesis(
                entry,
                poses[n] / poses[n, 2, 2],
                outlines[n, 2:6:3],
                float(sizes[n]),
                float(misfits[n] * sizes[n]),
                cells[comparison.starts[n] : comparison.starts[n + 1]],
                *_grid(index, faces[n], templates[n], flats[n]),
                voters[:, POINT].astype(np.int64),
                voters[:, WEIGHT],
            )
        )
    return hypotheses


def verify(index: AppearanceIndex, scene: PrintScene, entry: int, pose: Floats) -> Hypothesis:
    """The dense check at a pose that was found otherwise. The hypothesis keeps that pose, however little agrees."""
    first, stop = index.faces.entry.searchsorted((entry, entry + 1))
    faces = np.array([stop - 1 if np.linalg.det(pose) < 0 else first])
    homography = pose @ np.linalg.inv(index.faces.from_picture[faces[0]])
    given = np.zeros((1, WARP_SIZE))
    given[0, :BENDS] = homography.ravel() / homography[2, 2]
    sizes = np.sqrt(abs(np.linalg.det(homographies(given))))
    warps, templates = given.copy(), template_for(sizes)
    comparison = align(index, scene.pyramid, faces, warps, templates, STEPS)
    edges = contour_edges(scene.pyramid, index.faces.contour[faces], given, comparison.size_px)
    return Hypothesis(
        entry,
        pose,
        given[0, 2:6:3],
        float(sizes[0]),
        float(flat_warps(warps, comparison)[1][0] * sizes[0]),
        _evidence(index, scene, faces, templates, warps, comparison, edges),
        *_grid(index, faces[0], templates[0], given[0]),
        np.zeros(0, np.int64),
        np.zeros(0),
    )


def _evidence(
    index: AppearanceIndex,
    scene: PrintScene,
    faces: Ints,
    templates: Ints,
    warps: Floats,
    comparison: Comparison,
    edges: Floats,
) -> Floats:
    """The table of evidence, in which the edge at each contour point is credited to the nearest cell."""
    cells = weigh_cells(scene.pixels, index.cells, warps, comparison)
    rows = comparison.starts[:-1, None] + index.faces.rims[faces, templates]
    cells[:, EDGES] = np.bincount(rows.ravel(), edges.ravel(), len(cells))
    return cells


def _grid(index: AppearanceIndex, face: int, template: int, flat: Floats) -> tuple[Ints, Floats]:
    """`Hypothesis.place` and `from_grid`."""
    slot = face * len(TEMPLATE_SIZES_PX) + template
    place = index.cells.place[index.faces.cell_starts[slot] : index.faces.cell_starts[slot + 1]]
    return place, flat[:BENDS].reshape(3, 3) @ index.faces.from_grid[face, template]
