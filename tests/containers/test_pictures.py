"""HEIC, AVIF, JPEG XL and JPEG 2000."""

import re
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

from distrec.core.errors import DistrecError
from distrec.inputs import samples
from distrec.inputs.images import as_pixels, image_size
from tests.containers.writers import by_ffmpeg, encoded, failures, heic, is_like, outcomes, packed, picture

WRITERS = {
    "a.heic": lambda path: heic(path, np.ascontiguousarray(np.rot90(picture(), -1)), quarter_turns=1),
    "a.avif": lambda path: by_ffmpeg(path, "libsvtav1", [picture()], crf="5", preset="12"),
    "a.jp2": lambda path: by_ffmpeg(path, "jpeg2000", [picture()], layout="rgb24", muxing={"update": "1"}),
    "a.jxl": lambda path: path.write_bytes(imagecodecs.jpegxl_encode(picture(), lossless=True, effort=1)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_picture_is_read_upright_loose_and_packed_and_fails_if_cut(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert is_like(as_pixels(tmp_path / name), picture())
    assert image_size(str(tmp_path / name)) == (96, 64)
    data = (tmp_path / name).read_bytes()
    packed(tmp_path / "b.zip", {name: data, f"cut-{name}": data[: len(data) // 2]})
    found = outcomes(tmp_path)
    assert np.array_equal(found[name], found[f"b.zip#{name}"])
    assert "truncated" in failures(found)[f"b.zip#cut-{name}"]


@pytest.mark.parametrize("size", [(8, 8), (64, 48), (600, 300), (9000, 3), (5, 7)])
@pytest.mark.parametrize("boxed", [False, True])
def test_the_size_of_a_jpeg_xl_is_known_from_its_header(tmp_path, monkeypatch, size, boxed):
    path = tmp_path / "a.jxl"
    path.write_bytes(imagecodecs.jpegxl_encode(picture(size=size), lossless=True, effort=1, usecontainer=boxed))
    assert image_size(str(path)) == size
    monkeypatch.setattr(samples, "MAX_MEGAPIXELS", 1e-5)
    with pytest.raises(DistrecError, match=f"a.jxl: {size[0]} x {size[1]} is more than the limit"):
        as_pixels(path)


def test_a_jpeg_xl_made_from_a_turned_photograph_is_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    jpeg = encoded(np.ascontiguousarray(np.rot90(picture())), "JPEG", exif=exif, quality=95)
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(jpeg))
    assert image_size(str(tmp_path / "a.jxl")) == (96, 64)
    assert is_like(as_pixels(tmp_path / "a.jxl"), picture())


@pytest.mark.parametrize(
    ("name", "module", "package"),
    [("a.heic", "pillow_heif", "pillow-heif"), ("a.pdf", "pypdfium2", "pypdfium2"), ("a.mp4", "av", "av")],
)
def test_a_missing_reader_is_named_with_its_command(tmp_path, monkeypatch, name, module, package):
    (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    monkeypatch.setitem(sys.modules, module, None)
    assert re.fullmatch(f".*{name}: .*: pip install {package}", outcomes(tmp_path)[name])
