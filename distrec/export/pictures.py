"""Scenes' pictures, read again for exports that hold them."""

import shutil
from functools import lru_cache
from pathlib import Path

import cv2
from PIL import ExifTags, Image

from distrec.core.arrays import Array, Pixels
from distrec.core.errors import DistrecError
from distrec.inputs.scenes import SceneRef, list_scenes, read_scene

JPEG_SUFFIXES = (".jpg", ".jpeg")
JPEG_QUALITY = 95  # for photographs that must be turned upright: no visible loss
_TO_OPENCV_ORDER = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def scene_pixels(ref: SceneRef) -> Pixels:
    """Decode a scene, unless it has changed since the run."""
    _check_unchanged(ref)
    return read_scene(ref)


def save(path: Path, pixels: Array, jpeg_quality: int = JPEG_QUALITY) -> None:
    """Write (H, W, C) grey, RGB or RGBA pixels as PNG or JPEG, by the suffix."""
    if pixels.shape[2] in _TO_OPENCV_ORDER:
        pixels = cv2.cvtColor(pixels, _TO_OPENCV_ORDER[pixels.shape[2]])
    settings = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if path.suffix in JPEG_SUFFIXES else []
    encoded, data = cv2.imencode(path.suffix, pixels, settings)
    if not encoded:
        raise DistrecError(f"{path.name}: a picture of {pixels.shape[1]} x {pixels.shape[0]} px is too large for it")
    path.write_bytes(data.data)


def copy_suffix(ref: SceneRef) -> str:
    """The suffix of a scene's copy: a JPEG stays one, and everything else becomes PNG."""
    suffix = Path(ref.name).suffix.lower()
    return suffix if suffix in JPEG_SUFFIXES else ".png"


def copy_scene(ref: SceneRef, path: Path) -> None:
    """Write a picture that every tool shows as distrec saw it: the file itself if it is plain, else its pixels."""
    if is_plain(ref):
        _check_unchanged(ref)
        shutil.copyfile(ref.url, path)
    else:
        save(path, scene_pixels(ref))


def is_plain(ref: SceneRef) -> bool:
    """Whether a scene is a local file of the kind that `copy_suffix` says: upright, opaque, 8-bit, grey or RGB."""
    is_png = copy_suffix(ref) == ".png"
    try:
        with Image.open(ref.url, formats=["PNG" if is_png else "JPEG"]) as image:
            stored_as = image.tile[0].args if is_png else image.mode  # a 16-bit PNG has the mode RGB too
            exif = Image.Image.getexif(image)  # the PNG class's own method decodes the whole picture
            upright = exif.get(ExifTags.Base.Orientation, 1) == 1
            return stored_as in ("L", "RGB") and upright and "transparency" not in image.info
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _check_unchanged(ref: SceneRef) -> None:
    # The pages of a stack are listed together, so only they are worth remembering.
    listing = _fingerprints if ref.page is None else _stack_fingerprints
    if ref.fingerprint not in listing(ref.url):
        raise DistrecError(f"{ref.url} has changed since the run: repeat 'distrec run' to bring the results up to date")


def _fingerprints(url: str) -> set[str]:
    return {ref.fingerprint for ref in list_scenes([url])}


_stack_fingerprints = lru_cache(1)(_fingerprints)
