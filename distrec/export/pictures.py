"""Scenes' pictures, read again for exports that hold them."""

import shutil
from functools import lru_cache
from pathlib import Path

import imagecodecs
from PIL import ExifTags, Image, ImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from distrec.core.arrays import Array, Pixels
from distrec.core.errors import DistrecError
from distrec.export.png import encode_png
from distrec.inputs.scenes.listing import SceneRef, list_scenes, read_scene

JPEG_SUFFIXES = (".jpg", ".jpeg")
JPEG_QUALITY = 95  # for photographs that must be turned upright: no visible loss

# Pillow's classes, because Image.open refuses large scans.
_READERS: dict[str, type[ImageFile.ImageFile]] = {
    **dict.fromkeys(JPEG_SUFFIXES, JpegImageFile),
    ".png": PngImageFile,
    ".bmp": BmpImageFile,
    ".tif": TiffImageFile,
    ".tiff": TiffImageFile,
}
_COMMON_CODECS = ("jpeg", "zip", "raw")  # JPEG, PNG and none; few tools have all of TIFF's compressions


class Originals:
    """The scenes of one export. One that has changed since the run is refused, as its labels would be wrong."""

    def __init__(self) -> None:
        self._fingerprints = lru_cache(1)(_fingerprints)  # the pages of a stack follow one another, and share a listing

    def pixels(self, ref: SceneRef) -> Pixels:
        """Decode a scene."""
        self._check(ref)
        return read_scene(ref)

    def copy(self, ref: SceneRef, path: Path) -> None:
        """Write a picture that every tool shows as distrec saw it: the file itself if it is plain, else its pixels."""
        if is_plain(ref):
            self._check(ref)
            shutil.copyfile(ref.url, path)
        else:
            save(path, self.pixels(ref))

    def _check(self, ref: SceneRef) -> None:
        if ref.fingerprint not in self._fingerprints(ref.url):
            raise DistrecError(f"{ref.url} has changed since the run: repeat 'distrec run' to update the results")


def save(path: Path, pixels: Array, jpeg_quality: int = JPEG_QUALITY) -> None:
    """Write (H, W, C) grey, RGB or RGBA pixels as PNG or JPEG, by the suffix."""
    if path.suffix in JPEG_SUFFIXES:
        packed = pixels.ravel().reshape(pixels.shape)  # the encoder checks even the stride of a single channel
        path.write_bytes(imagecodecs.jpeg8_encode(packed, jpeg_quality))
    else:
        path.write_bytes(encode_png(pixels))


def copy_suffix(ref: SceneRef) -> str:
    """The suffix of a scene's copy: a JPEG or a plain file keeps its own, and everything else becomes PNG."""
    suffix = Path(ref.name).suffix.lower()
    return suffix if suffix in JPEG_SUFFIXES or is_plain(ref) else ".png"


def is_plain(ref: SceneRef) -> bool:
    """Whether a scene is a local file that tools agree on: true to its suffix, upright, opaque, 8-bit, grey or RGB."""
    reader = _READERS.get(Path(ref.name).suffix.lower())  # a page's name ends in its number, so it has no reader
    if reader is None:
        return False
    try:
        with reader(ref.url) as image:
            codec, _, _, layout = image.tile[0]  # not the mode, which is RGB for 16 bits too
            exif = Image.Image.getexif(image)  # the PNG class's own method decodes the whole picture
            return (
                codec in _COMMON_CODECS
                and (layout[0] if isinstance(layout, tuple) else layout) in ("L", "RGB", "BGR")
                and exif.get(ExifTags.Base.Orientation, 1) == 1
                and "transparency" not in image.info
            )
    except (OSError, ValueError, SyntaxError):  # SyntaxError is Pillow's word for another format
        return False


def _fingerprints(url: str) -> set[str]:
    return {ref.fingerprint for ref in list_scenes([url])}
