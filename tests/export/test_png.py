import io

import numpy as np
import pytest
from PIL import Image

from distrec.export.png import encode_png


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (300, 1), (170, 130)])
@pytest.mark.parametrize(("channels", "dtype"), [(1, np.uint8), (3, np.uint8), (4, np.uint8), (1, np.uint16)])
def test_pillow_reads_back_the_pixels(size, channels, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (*size, channels), dtype, endpoint=True)[::-1]
    file = io.BytesIO(encode_png(pixels))
    Image.open(file).verify()  # the checksums
    assert np.array_equal(np.atleast_3d(Image.open(file)), pixels)
