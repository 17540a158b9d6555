"""Decoding pictures. A file's first bytes decide its format, whatever its name says."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from distrec.core.arrays import Array, Pixels
from distrec.core.errors import DistrecError
from distrec.inputs import files, jpeg_xl, samples, tiffs
from distrec.inputs.extras import reader
from distrec.inputs.tiff_planes import Plane, planes_of

Picture = Array | Image.Image | files.Location | bytes

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm"}
    | {".avif", ".heic", ".heif", ".hif", ".jxl", ".jp2", ".jpf", ".jpx", ".j2k", ".j2c", *tiffs.SUFFIXES}
)

# To find any but the first five, Pillow imports all of its readers.
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_SIGNATURE_BYTES = 32
_HEIF_BRANDS = tuple(b"ftyp" + brand for brand in (b"hei", b"hev", b"mif1", b"msf1"))  # AVIF may use the last two
_END_OF_JPEG = b"\xff\xd9"
_JPEG_FILLER = 128  # the level of each block for which the decoder had no data left
_JPEG_BLOCKS_BYTES = 4096  # enough for several blocks
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F")  # Pillow's arrays of these are samples

# Pillow's own limit is below ours, and can only be raised for the whole process.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, samples.MAX_MEGAPIXELS * 10**6)

# Without a handler, the decoders' remarks on colour profiles and private tags would land in the progress bar.
for _decoder in ("imagecodecs", "tifffile"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())


def as_pixels(picture: Picture) -> Pixels:
    """Turn a path or URL, a file's bytes, a PIL image, or an array of grey, RGB or RGBA into upright 8-bit pixels."""
    return samples.flattened(as_channels(picture))


def as_channels(picture: Picture) -> Pixels:
    """Like `as_pixels`, but keep alpha as a second or fourth channel."""
    if isinstance(picture, str | os.PathLike):
        return read_channels(files.absolute(picture))
    with files.blaming(getattr(picture, "filename", "") or "the image"):
        if isinstance(picture, bytes | bytearray | memoryview):
            return channels_in(io.BytesIO(picture), lambda: planes_of(io.BytesIO(picture)).numbered(None))
        if isinstance(picture, Image.Image):
            samples.check_size(*picture.size)
            return samples.upright(samples.eight_bit(_samples_of(picture)), _turn_of(picture))
        return samples.eight_bit(_checked_array(picture))


def read_channels(url: str, page: int | None = None, stamp: str = "") -> Pixels:
    """Decode a file, or one `page` of a TIFF. With its `stamp`, what is learnt of the file serves its other pages."""
    whole = page is None and files.suffix_of(url) not in tiffs.SUFFIXES
    with files.blaming(url), files.open_file(url, stamp, whole) as file:
        return channels_in(file, lambda: tiffs.plane_of(url, stamp, page))


def image_size(url: str, page: int | None = None, stamp: str = "") -> tuple[int, int]:
    """Read the upright width and height from a file's header."""
    with files.blaming(url), files.open_file(url, stamp) as file:
        return size_in(file, lambda: tiffs.plane_of(url, stamp, page))


def channels_in(file: BinaryIO, plane: Callable[[], Plane]) -> Pixels:
    """Decode an open file. If it turns out to be a TIFF, `plane` says which of its pictures."""
    with _identified(file) as image:
        stored, orientation = tiffs.read(file, plane()) if image is None else (_decode(file, image), _turn_of(image))
        stored = samples.eight_bit(np.atleast_3d(stored))  # rebinding frees deep samples before they are turned
        return samples.upright(stored, orientation)


def size_in(file: BinaryIO, plane: Callable[[], Plane]) -> tuple[int, int]:
    """The width and height of what `channels_in` would give."""
    with _identified(file) as image:
        (width, height), orientation = tiffs.header(file, plane()) if image is None else (image.size, _turn_of(image))
    return (height, width) if samples.is_sideways(orientation) else (width, height)


@contextmanager
def _identified(file: BinaryIO) -> Iterator[ImageFile.ImageFile | None]:
    """Check a file's header. The image is not yet decoded, and is None for a TIFF."""
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    if not start:
        raise ValueError("the file is empty")
    try:
        image = None if start.startswith(tiffs.SIGNATURES) else _header_of(file, start)
        if image is not None:
            samples.check_size(*image.size)
        yield image
    except UnidentifiedImageError as error:
        raise ValueError("it is truncated, or not a JPEG, PNG, TIFF, BMP or WebP image; convert it") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"it is {samples.TOO_LARGE}") from error
    except (DistrecError, MemoryError, samples.Refused):
        raise
    except Exception as error:
        raise ValueError(f"the image is truncated or damaged ({str(error).strip()})") from error


def _header_of(file: BinaryIO, start: bytes) -> ImageFile.ImageFile:
    if start.startswith(jpeg_xl.SIGNATURES):
        return jpeg_xl.JpegXlHeader(file)
    if start[4:].startswith(_HEIF_BRANDS) and b"avif" not in start:
        return reader("pillow_heif", "HEIC pictures", "pillow-heif").HeifImageFile(file)
    return Image.open(file, formats=_PILLOW_FORMATS)


def _decode(file: BinaryIO, image: ImageFile.ImageFile) -> Array:
    """The header chooses the one decoder. Pillow has what is left: it copies twice, and cuts 16-bit colour to 8."""
    file.seek(0)
    if image.format == "PNG":
        return imagecodecs.png_decode(file.read())
    if image.format == "WEBP":
        return imagecodecs.webp_decode(file.read(), index=0)
    if image.format == "JXL":
        return imagecodecs.jpegxl_decode(file.read(), index=0, numthreads=1)
    if image.format == "BMP" and "BGR" in (image.tile[0].args or ()):
        return imagecodecs.bmp_decode(file.read())
    if isinstance(image, JpegImageFile) and image.mode in ("L", "RGB") and not image.info.get("progressive"):
        return _baseline_jpeg(file.read())
    return _samples_of(image)


def _baseline_jpeg(data: bytes) -> Array:
    """libjpeg leaves the end grey if data is missing. Only then would it make use of further bytes."""
    stored = imagecodecs.jpeg8_decode(data)
    if (stored[-1, -1] == _JPEG_FILLER).all():
        scan, mark, rest = data.rpartition(_END_OF_JPEG)
        if not np.array_equal(imagecodecs.jpeg8_decode(scan + bytes(_JPEG_BLOCKS_BYTES) + mark + rest), stored):
            raise ValueError("its data ends before its pixels do")
    return stored


def _samples_of(image: Image.Image) -> Array:
    image.load()
    plain = image.mode in _PLAIN_MODES and (image.mode[0] in "IF" or "transparency" not in image.info)
    mode = image.mode if plain else "RGBA" if image.has_transparency_data else "RGB"
    result = None
    for rows in samples.strips(image.height, image.width):
        strip = np.atleast_3d(np.asarray(image.crop((0, rows.start, image.width, rows.stop)).convert(mode)))
        if result is None:
            result = np.empty((image.height, *strip.shape[1:]), strip.dtype)
        result[rows] = strip
    assert result is not None  # check_size has refused an image without rows
    return result


def _turn_of(image: Image.Image) -> int:
    """The EXIF orientation. PNG's own getexif would decode the whole file to look behind the pixels."""
    try:
        return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, TypeError, ValueError):  # damaged metadata does not spoil the picture
        return 1


def _checked_array(picture: Any) -> Array:
    array = np.asarray(picture)
    if array.dtype.kind not in "buif" or array.ndim not in (2, 3) or not 1 <= np.atleast_3d(array).shape[2] <= 4:
        raise ValueError(
            "expected a path, a PIL image, or numbers shaped (height, width) or (height, width, 1 to 4 channels), "
            f"not {type(picture).__name__} of {array.dtype} shaped {array.shape}"
        )
    samples.check_size(array.shape[1], array.shape[0])
    return np.atleast_3d(array)
