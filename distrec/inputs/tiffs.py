"""The pages of a TIFF file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from distrec.core.arrays import Array
from distrec.inputs import files, samples

SUFFIXES = (".tif", ".tiff")
SIGNATURES = (b"II", b"MM")
_PLAIN: dict[str, Any] = {"is_scanimage": False}  # whose pages tifffile would otherwise compute, and not read


def page_numbers(url: str) -> list[int]:
    """Number the pages that are pictures of their own, and not thumbnails or pyramid levels of another.

    Where the file breaks off, one more page is counted, so that the loss is a named failure when that is read.
    """
    import tifffile

    numbers: list[int] = []
    count = 0
    try:
        with files.open_file(url) as file, tifffile.TiffFile(file, **_PLAIN) as tiff:
            for page in tiff.pages:
                if page.keyframe is None or not (page.keyframe.is_reduced or page.keyframe.is_mask):
                    numbers.append(count)
                count += 1
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            whole = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    except Exception:  # reading the page gives the cause
        whole = False
    return (numbers or [0]) if whole else [*numbers, count]


def header(file: BinaryIO, index: int) -> tuple[tuple[int, int], int]:
    """Return a page's stored width and height, and its orientation."""
    with _page(file, index) as page:
        return (page.imagewidth, page.imagelength), _orientation(page)


def read(file: BinaryIO, index: int) -> tuple[Array, int]:
    """Return a page's (H, W, 1 to 4) grey or RGB samples, with alpha if it has any, and its orientation."""
    with _page(file, index) as page:
        ends = (start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
            raise ValueError("the file ends before its pixels do")
        planes = page.asarray(squeeze=False, maxworkers=1, buffersize=samples.STRIP_PIXELS)[:, 0]
        stored = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
        return _interpreted(stored, page), _orientation(page)


def _interpreted(stored: Array, page: Any) -> Array:
    from tifffile import COMPRESSION, PHOTOMETRIC

    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)  # 16 bits by the standard, 8 by habit
        return palette.astype(np.uint8)[stored[..., 0].view(np.uint8) if stored.dtype == np.bool_ else stored[..., 0]]
    if page.bitspersample in (2, 4):
        stored = stored * np.uint8(255 // (2**page.bitspersample - 1))
    if kind == PHOTOMETRIC.SEPARATED:
        inks = stored if stored.dtype == np.uint8 else stored >> 8
        result = np.empty((*inks.shape[:2], 3), np.uint8)
        for rows in samples.strips(*inks.shape[:2]):
            paper = 255 - inks[rows].astype(np.uint16)
            result[rows] = (paper[..., :3] * paper[..., 3:4] + 127) // 255
        return result
    decoded_to_rgb = kind == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB) and not decoded_to_rgb:
        raise samples.Refused(f"its colours are {PHOTOMETRIC(kind).name}; save it as RGB or grey")
    colours = 3 if stored.shape[2] >= 3 else 1
    has_alpha = stored.shape[2] == colours + 1 and any(page.extrasamples)  # other extra samples are further bands
    stored = stored[..., : colours + has_alpha]
    if kind == PHOTOMETRIC.MINISWHITE:
        stored = samples.eight_bit(stored)
        np.invert(stored[..., :colours], out=stored[..., :colours])
    return stored


def _orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


@contextmanager
def _page(file: BinaryIO, index: int) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(file, **_PLAIN) as tiff:
        page = tiff.pages[index].aspage()
        samples.check_size(page.imagewidth, page.imagelength, page.samplesperpixel * page.bitspersample // 8)
        yield page
