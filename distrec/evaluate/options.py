"""When a detection counts as right. The command line reads this file, so it imports nothing heavy."""

from dataclasses import dataclass
from enum import StrEnum

from distrec.core.errors import DistrecError

DEFAULT_IOU = 0.5  # the convention since PASCAL VOC


class Extent(StrEnum):
    """What a label covers of its object."""

    visible = "visible"  # the pixels that show, as in ordinary COCO
    whole = "whole"  # hidden pixels too, within the frame
    outline = "outline"  # all that the outer outline encloses: holes, and what is beyond the frame


@dataclass(frozen=True)
class Rule:
    """A detection is right if it names the label's model and overlaps it by at least `iou`."""

    extent: Extent = Extent.visible
    boxes: bool = False  # compare upright boxes around the extents
    iou: float = DEFAULT_IOU

    def __post_init__(self) -> None:
        if not 0 < self.iou <= 1:
            raise DistrecError(f"iou must be above 0 and at most 1, not {self.iou:g}")

    def __str__(self) -> str:
        extents = "whole outlines" if self.extent == Extent.outline else f"{self.extent} masks"
        return f"IoU {self.iou:g} of {'the boxes around ' if self.boxes else ''}{extents}"
