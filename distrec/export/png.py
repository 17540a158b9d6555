"""A quick PNG encoder.

With libpng, encoding a scene or its cut-outs takes longer than searching it. One fixed filter and zlib-ng's quickest
level are about three times as fast, for files of about the same size.
"""

import struct
from typing import cast

import imagecodecs
import numpy as np

from distrec.core.arrays import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by number of channels: grey, RGB, RGBA
UP_FILTER = 2  # each byte is stored as its change since the row above


def encode_png(pixels: Array) -> bytes:
    """Encode (H, W, C) uint8 or uint16 pixels."""
    height, width, channels = pixels.shape
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBxxx", width, height, 8 * pixels.itemsize, COLOUR_TYPES[channels])
    compressed = imagecodecs.zlibng_encode(cast(bytes, filtered), 1)  # any buffer will do
    parts: list[bytes | bytearray] = [SIGNATURE]
    for kind, data in (b"IHDR", header), (b"IDAT", compressed), (b"IEND", b""):
        checksum = imagecodecs.zlibng_crc32(data, imagecodecs.zlibng_crc32(kind))
        parts += [struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)]
    return b"".join(parts)
