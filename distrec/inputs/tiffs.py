"""Decoding the pictures of a TIFF file."""

from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np

from distrec.core.arrays import Array
from distrec.inputs import files, samples
from distrec.inputs.tiff_planes import LOST, Part, Plane, Planes, open_tiff, planes_of

SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".svs", ".ndpi", ".scn", ".qptiff", ".bif", ".lsm", ".stk")
SIGNATURES = (b"II", b"MM")
FILES_KEPT = 32  # whose planes are remembered; a file's scenes are done one after another
# tifffile misreads some scanners' fax codes without an error, and has no old-style JPEG. Pillow has libtiff for both.
_LIBTIFF_COMPRESSIONS = (2, 3, 4, 6)  # by number, as tifffile has changed their names
_BREAKS_OFF = "the file ends before its pixels do"


def listed_planes(entry: files.Entry) -> Planes:
    """The pictures of a file. One that cannot be opened has one, and reading that gives the cause."""
    try:
        return _kept_planes(entry.url, entry.stamp)
    except Exception:
        return Planes({0: LOST}, are_pages=True)


def plane_of(url: str, stamp: str, number: int | None) -> Plane:
    """The picture of this number, or else the first."""
    return (_kept_planes(url, stamp) if stamp else _read_planes(url)).numbered(number)


def header(file: BinaryIO, plane: Plane) -> tuple[tuple[int, int], int]:
    """Return a picture's stored width and height, and its orientation."""
    with open_tiff(file) as tiff:
        page = _page(tiff, plane.parts[0])
        return (page.imagewidth, page.imagelength), _orientation(page)


def read(file: BinaryIO, plane: Plane) -> tuple[Array, int]:
    """Return (H, W, 1 to 4) grey or RGB samples, with alpha if there is any, and the orientation still to be undone."""
    with open_tiff(file) as tiff:
        pages = [_page(tiff, part) for part in plane.parts]
        for page in pages:
            ends = (start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True))
            if max(ends) > tiff.filehandle.size:
                raise ValueError(_BREAKS_OFF)
        first = pages[0]
        if first.compression in _LIBTIFF_COMPRESSIONS:
            return _upright_by_libtiff(file, first.index), 1
        if len(pages) == 1:
            return _interpreted(_samples_of(first, plane.depth), first), _orientation(first)
        bands = np.dstack([_samples_of(page, plane.depth) for page in pages])
        return samples.first_three(bands), _orientation(first)


def _read_planes(url: str, stamp: str = "") -> Planes:
    with files.open_file(url, stamp) as file:
        return planes_of(file)


_kept_planes = lru_cache(FILES_KEPT)(_read_planes)


def _samples_of(page: Any, depth: int) -> Array:
    bands = page.asarray(squeeze=False, maxworkers=1, buffersize=samples.STRIP_PIXELS)[:, depth]
    return bands[0] if len(bands) == 1 else np.moveaxis(bands[..., 0], 0, 2)


def _upright_by_libtiff(file: BinaryIO, index: int) -> Array:
    from PIL.TiffImagePlugin import TiffImageFile

    file.seek(0)
    image = TiffImageFile(file)
    image.seek(index)
    return np.array(image.convert("L" if image.mode == "1" else "RGB"))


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
    decoded_to_rgb = kind == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if kind not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB) and not decoded_to_rgb:
        raise samples.Refused(f"its colours are {PHOTOMETRIC(kind).name}; save it as RGB or grey")
    colours = 3 if stored.shape[2] >= 3 else 1
    has_alpha = stored.shape[2] == colours + 1 and any(page.extrasamples)  # other extra samples are further bands
    has_alpha = has_alpha and samples.is_alpha(stored[..., colours])
    stored = stored[..., : colours + has_alpha]
    if kind == PHOTOMETRIC.MINISWHITE:
        stored = samples.eight_bit(stored)
        np.invert(stored[..., :colours], out=stored[..., :colours])
    return stored


def _orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _page(tiff: Any, part: Part | None) -> Any:
    """Read a page's tags where they are, without walking the chain of pages before it."""
    from tifffile import TiffPage

    if part is None:
        raise ValueError(_BREAKS_OFF)
    tiff.filehandle.seek(part.offset)
    page = TiffPage(tiff, part.page)
    bytes_per_pixel = page.imagedepth * page.samplesperpixel * page.bitspersample // 8
    samples.check_size(page.imagewidth, page.imagelength, bytes_per_pixel)
    page.dataoffsets = tuple(offset + part.further * page.nbytes for offset in page.dataoffsets)
    return page
