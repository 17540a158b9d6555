"""Which pictures a TIFF file holds, by the series, axes and levels that tifffile finds in it."""

import math
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

# Each page is read and none inferred, and no other file is opened: that one is listed in its own right.
_ONE_FILE_AS_IT_IS: dict[str, Any] = {
    "is_uniform": False,
    "is_scanimage": False,
    "is_ndtiff": False,
    "_multifile": False,
}
_SLIDE_KINDS = ("svs", "ndpi", "scn", "qpi", "bif", "philips", "avs")
_SLIDE_EXTRA = re.compile("thumbnail|label|macro|map|overview|probability", re.IGNORECASE)
_CONVERTED_SLIDE_EXTRAS = ("label image", "macro image")  # as Bio-Formats names them in an OME-TIFF
MOST_BANDS = 3
MOST_STAINS = 4  # in one picture from a usual fluorescence microscope


class Part(NamedTuple):
    """Where one page's worth of samples is."""

    page: int  # the number of the page that describes it
    offset: int  # of that page's tags in the file
    further: int  # pages' worth of samples to pass over, in a stack that has tags for its first page only


class Plane(NamedTuple):
    """One picture."""

    parts: tuple[Part | None, ...]  # one for each channel that has a page of its own; None if the file lacks it
    depth: int = 0  # within a page that is a volume


LOST = Plane((None,))


class Planes(NamedTuple):
    """The pictures of a file."""

    by_number: dict[int, Plane]
    are_pages: bool  # each is one page and has its number; otherwise they count from 0

    def numbered(self, number: int | None) -> Plane:
        """The picture of this number, or else the first."""
        return next(iter(self.by_number.values())) if number is None else self.by_number.get(number, LOST)


def open_tiff(file: BinaryIO) -> Any:
    import tifffile

    file.seek(0)
    return tifffile.TiffFile(file, **_ONE_FILE_AS_IT_IS)


def planes_of(file: BinaryIO) -> Planes:
    """Find the pictures that are no thumbnail, pyramid level or slide label.

    Where the file breaks off, one more is counted, so that the loss is a named failure when that is read.
    """
    with open_tiff(file) as tiff:
        planes = [plane for series in _picture_series(tiff) for plane in _planes_in(series)]
        planes = planes or [Plane((_part(tiff.pages.first),))]
        pages = {plane.parts[0].page: plane for plane in planes if len(plane.parts) == 1 and plane.parts[0]}
        are_pages = len(pages) == len(planes)
        by_number = dict(sorted(pages.items()) if are_pages else enumerate(planes))
        if LOST not in planes and _breaks_off(tiff):
            by_number[len(tiff.pages) if are_pages else len(planes)] = LOST
    return Planes(by_number, are_pages)


def _picture_series(tiff: Any) -> Iterator[Any]:
    for series in tiff.series:
        is_extra = series.kind in _SLIDE_KINDS and _SLIDE_EXTRA.match(series.name)
        if not is_extra and series.name not in _CONVERTED_SLIDE_EXTRAS:
            yield series
        if series.kind == "generic":
            # Without metadata tifffile takes any page of half the size for a level, as in a scanned document.
            yield from (level for level in series.levels[1:] if not level.keyframe.is_tiled)


def _planes_in(series: Any) -> Iterator[Plane]:
    keyframe = series.keyframe
    shape = list(series.shape)
    while shape and math.prod(shape) * keyframe.size > series.size:
        shape.pop()  # leaves the axes that count pages
    pages = np.arange(math.prod(shape)).reshape(shape)
    axis = series.axes.find("C", 0, len(shape))
    if axis >= 0 and keyframe.samplesperpixel == 1 and not _is_plain_imagej_stack(series):
        pages = np.moveaxis(pages, axis, -1).reshape(-1, shape[axis])[:, :MOST_BANDS]
    else:
        pages = pages.reshape(-1, 1)
    for channels in pages.tolist():
        parts: list[Part | None]
        if series.is_truncated:
            parts = [_part(keyframe, further) for further in channels]
        else:
            found = [_page_of(series, number) for number in channels]
            if any(page is not None and _belongs_to_another(page) for page in found):
                continue
            parts = [None if page is None else _part(page) for page in found]
        yield from (Plane(tuple(parts), depth) for depth in range(keyframe.imagedepth))


def _is_plain_imagej_stack(series: Any) -> bool:
    """Writers call the only axis of an ImageJ stack its channels; real channels are few, and shown in colour."""
    if series.kind != "imagej" or series.axes != "CYX":
        return False
    return series.shape[0] > MOST_STAINS or series.parent.imagej_metadata.get("mode") not in ("composite", "color")


def _belongs_to_another(page: Any) -> bool:
    return bool(page.is_subifd or page.keyframe.is_reduced or page.keyframe.is_mask)


def _page_of(series: Any, number: int) -> Any:
    try:
        return series[number]
    except IndexError:
        return None


def _part(page: Any, further: int = 0) -> Part:
    return Part(page.index, page.offset, further)


def _breaks_off(tiff: Any) -> bool:
    """Whether the chain of pages leads out of the file, or an ImageJ stack has fewer pages than it says."""
    if tiff.is_imagej and tiff.series[0].kind == "generic" and tiff.imagej_metadata.get("images", 1) > len(tiff.pages):
        return True
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return bool(tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize))
