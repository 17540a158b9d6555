"""One object found in a scene."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from distrec.core.arrays import Bools, Floats
from distrec.core.shapes import Shape
from distrec.results.regions import Box, Region


class Point(NamedTuple):
    """One of a model's named points, in the scene."""

    x: float
    y: float
    shows: bool  # it is within the frame, and nothing lies or may lie over it


@dataclass(frozen=True, eq=False)
class Instance:
    """One object found in a scene. Lengths are in scene pixels, with x to the right and y down."""

    index: int  # its place among the scene's detections, best first, from 0
    model: str
    score: float  # probability that it is real
    x: float  # centroid of the whole object, hidden parts included
    y: float
    angle_deg: float  # counter-clockwise as seen, in (-180, 180]
    scale: float  # size in the scene over size in the model's picture
    mirrored: bool
    visible: float  # share of its area that shows
    occluded_by: tuple[int, ...]  # `index` of each instance that lies on it
    cut_by_frame: bool
    area: float  # of the whole object, holes left out
    coverage: float  # share of the outline or print that was found
    fit_error: float  # root mean square distance of what was found from the model
    symmetry: int  # turns that leave the model unchanged: 1 for none, n for n-fold, 0 for a round one
    cues: str  # what saw it: "outline", "appearance" or "both"
    view: int  # which of the model's pictures it matched, from 0
    runner_up: str | None  # another model that it may be instead
    overlaps: tuple[int, ...]  # `index` of each instance that overlaps it, where neither can be told to lie on top
    missing: float | None  # share of its area where the background shows instead; None if that cannot be told
    extra: float | None  # area of the material outside its outline, as a share of its own; likewise
    points: dict[str, Point] = field(repr=False)  # those that models.yaml names
    transform: Floats = field(repr=False)  # (3, 3) model picture to scene
    model_shape: Shape = field(repr=False)  # in the model's picture
    whole_region: Region = field(repr=False)  # the masks in compact form
    visible_region: Region = field(repr=False)
    missing_region: Region = field(repr=False)
    extra_region: Region = field(repr=False)

    @cached_property
    def shape(self) -> Shape:
        """All its rings in the scene: separate pieces and holes too."""
        return self.model_shape.placed(self.transform)

    @property
    def outline(self) -> Floats:
        """(K, 2) x, y of the whole outer outline, hidden parts included; around separate pieces, their convex hull."""
        return Shape((self.model_shape.outline,)).placed(self.transform).rings[0]

    @property
    def bbox(self) -> Box:
        """x, y, width and height in whole pixels of what shows of it; all zero if nothing does."""
        return self.visible_region.box

    def whole_mask(self) -> Bools:
        """(H, W): the scene's pixels whose centres lie on the object, whether it shows there or not."""
        return self.whole_region.mask()

    def visible_mask(self) -> Bools:
        """(H, W): the whole mask, less the instances and unknown objects that lie on it."""
        return self.visible_region.mask()

    def missing_mask(self) -> Bools:
        """(H, W): where the object should show and the background does, as at a chip or a lost tooth."""
        return self.missing_region.mask()

    def extra_mask(self) -> Bools:
        """(H, W): where the object goes on past its model's outline, as at a burr or a filled hole."""
        return self.extra_region.mask()
