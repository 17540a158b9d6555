"""Scenes' pictures, read again for exports that hold them."""

import shutil
from functools import lru_cache
from pathlib import Path

import imagecodecs
from PIL.JpegImagePlugin import JpegImageFile

from distrec.core.arrays import Array, Pixels
from distrec.core.errors import DistrecError
from distrec.inputs import files
from distrec.inputs.scenes.listing import present_fingerprints, read_scene
from distrec.inputs.scenes.refs import SceneRef
from distrec.inputs.urls import is_web

JPEG_SUFFIXES = (".jpg", ".jpeg")
JPEG_QUALITY = 95  # for photographs that must be turned upright or lose their metadata: no visible loss
PNG_LEVEL = 1  # with one fixed filter, several times as fast as libpng's defaults
_PLAIN_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")  # a JPEG's other segments may tell where it was taken


class Originals:
    """The scenes of one export. One that has changed since the run is refused, as its labels would be wrong."""

    def __init__(self) -> None:
        self._fingerprints = lru_cache(1)(
            present_fingerprints
        )  # the pages of a stack follow one another, and share a listing

    def pixels(self, ref: SceneRef) -> Pixels:
        """Decode a scene."""
        self._check(ref)
        return read_scene(ref)

    def copy(self, ref: SceneRef, path: Path) -> None:
        """Write a picture that every tool shows as distrec saw it, and that holds nothing but its pixels."""
        if is_plain(ref):
            self._check(ref)
            shutil.copyfile(ref.url, path)
        else:
            save(path, self.pixels(ref))

    def _check(self, ref: SceneRef) -> None:
        try:
            present = self._fingerprints(ref.source)
        except DistrecError as error:
            remedy = "if it has moved, repeat 'distrec run' with the new place"
            if is_web(ref.url):
                remedy = "a run keeps no password or signature, so one must come from ~/.netrc"
            raise DistrecError(f"{error}; {remedy}") from error
        if ref.fingerprint not in present:
            raise DistrecError(
                f"{files.printable(ref.url)} has changed since the run: repeat 'distrec run' to update the results"
            )


def save(path: Path, pixels: Array, jpeg_quality: int = JPEG_QUALITY) -> None:
    """Write (H, W, C) grey, RGB or RGBA pixels as PNG or JPEG, by the suffix."""
    packed = pixels.ravel().reshape(pixels.shape)  # the encoders check even the stride of a single channel
    if path.suffix in JPEG_SUFFIXES:
        path.write_bytes(imagecodecs.jpeg8_encode(packed, jpeg_quality))
    else:
        path.write_bytes(imagecodecs.png_encode(packed, PNG_LEVEL, filter=imagecodecs.PNG.FILTER.UP))


def copy_suffix(ref: SceneRef) -> str:
    """The suffix of a scene's copy: a JPEG keeps its own, and everything else becomes PNG."""
    return ref.suffix if ref.suffix in JPEG_SUFFIXES else ".png"


def is_plain(ref: SceneRef) -> bool:
    """Whether a scene is a local grey or RGB JPEG with no metadata, and so neither a turn nor a place on Earth."""
    if files.suffix_of(ref.url) not in JPEG_SUFFIXES:
        return False
    try:
        with JpegImageFile(ref.url) as image:
            return image.mode in ("L", "RGB") and all(data.startswith(_PLAIN_SEGMENTS) for _, data in image.applist)
    except (OSError, ValueError, SyntaxError):  # SyntaxError is Pillow's word for another format
        return False
