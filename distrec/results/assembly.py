"""From stored findings to what a threshold leaves of them: instances with their masks, and strangers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of, runs_of
from distrec.core.findings import APPEARANCE_CUE, EXTRA, MISSING, OUTLINE_CUE, Catalogue, CatalogueEntry, Findings
from distrec.core.poses import angle_scale_mirrored, apply
from distrec.core.settings import DEFAULT_MIN_SCORE
from distrec.results.instance import Instance, Point
from distrec.results.placement import place
from distrec.results.regions import Region

CUE_NAMES = {OUTLINE_CUE: "outline", APPEARANCE_CUE: "appearance", OUTLINE_CUE | APPEARANCE_CUE: "both"}
EXPLAINED_SHARE = 0.5  # of a stranger, that instances must cover for it to be none


def instances_of(findings: Findings, catalogue: Catalogue, kept: list[int], scores: list[float]) -> list[Instance]:
    """Describe the `kept` findings, given by their rows. Only they hide each other."""
    width, height = findings.size.tolist()
    index_of = {found: index for index, found in enumerate(kept)}
    entries = [catalogue[entry] for entry in findings.entry[kept].tolist()]
    placements = [
        place(entry.shape, findings.pose[found], width, height) for found, entry in zip(kept, entries, strict=True)
    ]
    lying_on = _partners(findings.above[:, ::-1].tolist(), index_of)
    touching = _partners(findings.touching.tolist() + findings.touching[:, ::-1].tolist(), index_of)
    runners_up = {found: catalogue[entry].model for found, entry in findings.runners_up.tolist()}
    unknown_covers = _regions(findings.cover_rings, findings.cover_points, width, height)
    defects = _regions(findings.defect_rings, findings.defect_points, width, height)
    inspected, nothing = set(findings.inspected.tolist()), Region(np.empty(0, np.int64), 0, width, height)
    coverage, fit_error, cues = findings.coverage.tolist(), findings.fit_error.tolist(), findings.cues.tolist()

    instances = []
    for found, entry, whole in zip(kept, entries, placements, strict=True):
        pose, occluded_by, overlaps = findings.pose[found], lying_on.get(found, ()), touching.get(found, ())
        covers = [placements[upper].region for upper in occluded_by]
        shown = uncovered = _without(whole.region, covers)
        if (found,) in unknown_covers:  # a chip can pass for one, so `missing` does not heed them
            covers.append(unknown_covers[(found,)])
            shown = shown.minus(covers[-1])
        whole_pixels = max(whole.region.area, whole.area if whole.cut_by_frame else 1)
        missing = defects[found, MISSING].within(uncovered) if (found, MISSING) in defects else nothing
        extra = defects[found, EXTRA].minus(whole.region) if (found, EXTRA) in defects else nothing
        angle_deg, scale, mirrored = angle_scale_mirrored(pose, entry.shape.centroid)
        instances.append(
            Instance(
                index=index_of[found],
                model=entry.model,
                score=scores[found],
                x=whole.x,
                y=whole.y,
                angle_deg=angle_deg,
                scale=scale,
                mirrored=mirrored,
                visible=shown.area / whole_pixels,
                occluded_by=occluded_by,
                cut_by_frame=whole.cut_by_frame,
                area=whole.area,
                coverage=coverage[found],
                fit_error=fit_error[found],
                symmetry=entry.symmetry,
                cues=CUE_NAMES[cues[found]],
                view=entry.view,
                runner_up=runners_up.get(found),
                overlaps=overlaps,
                missing=missing.area / whole_pixels if found in inspected else None,
                extra=extra.area / whole_pixels if found in inspected else None,
                points=_points(entry, pose, covers + [placements[other].region for other in overlaps], width, height),
                transform=pose,
                model_shape=entry.shape,
                whole_region=whole.region,
                visible_region=shown,
                missing_region=missing,
                extra_region=extra,
            )
        )
    return instances


def strangers_of(findings: Findings, catalogue: Catalogue, kept: list[int]) -> tuple[Region, ...] | None:
    """What the `kept` findings leave unexplained; None if the background is not plain.

    The stored strangers are those of the default threshold. A lower one may explain some; a higher one adds more.
    """
    if not findings.plain_background.any():
        return None
    width, height = findings.size.tolist()

    def regions(rows: Iterable[int]) -> list[Region]:
        return [place(catalogue[findings.entry[row]].shape, findings.pose[row], width, height).region for row in rows]

    sure = set(np.flatnonzero(findings.score >= DEFAULT_MIN_SCORE).tolist())
    rings = _cut(findings.stranger_points, findings.stranger_rings)
    stored = [Region.inside_rings([ring], width, height) for ring in rings]
    doubtful = [_filled(region) for region in regions(set(kept) - sure)] if stored else []
    unexplained = [one for one in stored if _without(one, doubtful).area > (1 - EXPLAINED_SHARE) * one.area]
    return (*unexplained, *(region for region in regions(sorted(sure - set(kept))) if region.area))


def _filled(region: Region) -> Region:
    """With the gaps in each column closed, as a stranger is stored without its holes."""
    runs = region.runs.reshape(-1, 2)
    columns = runs_of(runs[:, 0] // region.height)
    spans = np.column_stack([runs[columns[:-1], 0], runs[columns[1:] - 1, 1]])
    return Region(spans.ravel(), int(np.diff(spans).sum()), region.width, region.height)


def _partners(pairs: list[list[int]], index_of: dict[int, int]) -> dict[int, tuple[int, ...]]:
    """For the first of each pair, the indices of the seconds that are kept."""
    partners = defaultdict(set)
    for one, other in pairs:
        if other in index_of:
            partners[one].add(index_of[other])
    return {one: tuple(sorted(others)) for one, others in partners.items()}


def _regions(rings: Ints, points: Floats, width: int, height: int) -> dict[Any, Region]:
    """Fill stored rings, together if their rows are equal up to the last column, which counts their points."""
    grouped = defaultdict(list)
    for key, ring in zip(rings[:, :-1].tolist(), _cut(points, rings[:, -1]), strict=True):
        grouped[tuple(key)].append(ring)
    return {key: Region.inside_rings(group, width, height) for key, group in grouped.items()}


def _cut(points: Floats, lengths: Ints) -> list[Floats]:
    return np.split(points, offsets_of(lengths)[1:-1]) if len(lengths) else []


def _without(region: Region, others: Iterable[Region]) -> Region:
    for other in others:
        region = region.minus(other)
    return region


def _points(entry: CatalogueEntry, pose: Floats, covers: Sequence[Region], width: int, height: int) -> dict[str, Point]:
    """A point need not lie on the object, so it is tested against the covers, and not against the visible mask."""
    if not entry.points:
        return {}
    places = apply(pose, np.array([point[1:] for point in entry.points]))
    shows: Array = np.array(((places >= 0) & (places < (width, height))).all(axis=1))
    for cover in covers:
        shows &= ~cover.contains(places)
    return {
        name: Point(x, y, bool(flag))
        for (name, _, _), (x, y), flag in zip(entry.points, places.tolist(), shows, strict=True)
    }
