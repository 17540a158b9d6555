"""The header of a JPEG XL file. imagecodecs decodes the pixels, but cannot tell their number beforehand."""

import os
import struct
from typing import BinaryIO

from PIL import ImageFile

from distrec.inputs import samples

_CODESTREAM = b"\xff\x0a"
SIGNATURES = (_CODESTREAM, b"\0\0\0\x0cJXL \r\n\x87\n")
_HEADER_BYTES = 12  # hold the size and the orientation
_LENGTH_BITS = (9, 13, 18, 30)
_ASPECT_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


class JpegXlHeader(ImageFile.ImageFile):
    """Has the upright size, as the decoder turns the pixels itself."""

    format = "JXL"

    def _open(self) -> None:
        assert self.fp
        self._mode, self._size = "RGB", _upright_size(_header(self.fp))  # type: ignore[arg-type]


def _header(file: BinaryIO) -> bytes:
    """The bytes after the codestream's signature; it is bare, or lies in one box or in several numbered ones."""
    start = file.read(len(_CODESTREAM))
    if start != _CODESTREAM:
        file.seek(0)
        start = b""
        while len(start) < len(_CODESTREAM) + _HEADER_BYTES:
            length, kind = struct.unpack(">I4s", file.read(8))
            left = struct.unpack(">Q", file.read(8))[0] - 16 if length == 1 else length - 8 if length else 1 << 32
            if left < 0:
                raise ValueError("a box is shorter than its header")
            part = file.read(min(left, 4 + len(_CODESTREAM) + _HEADER_BYTES))
            start += {b"jxlc": part, b"jxlp": part[4:]}.get(kind, b"")
            file.seek(left - len(part), os.SEEK_CUR)
        return start[len(_CODESTREAM) :]
    return file.read(_HEADER_BYTES)


def _upright_size(header: bytes) -> tuple[int, int]:
    """From the SizeHeader and the start of the ImageMetadata, whose fields begin at the lowest bit."""
    bits = int.from_bytes(header, "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, field = divmod(bits, 1 << count)
        return field

    def length() -> int:
        return 8 * (take(5) + 1) if is_small else take(_LENGTH_BITS[take(2)]) + 1

    is_small = take(1)
    height = length()
    if ratio := take(3):
        across, down = _ASPECT_RATIOS[ratio - 1]
        width = height * across // down
    else:
        width = length()
    orientation = take(3) + 1 if not take(1) and take(1) else 1  # not all defaults, and with the extra fields
    return (height, width) if samples.is_sideways(orientation) else (width, height)
