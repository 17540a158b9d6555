import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.inputs import samples
from distrec.inputs.images import as_pixels, image_size
from distrec.inputs.scenes.listing import list_scenes
from tests.inputs import forms, parts

RGB = parts.photograph(parts.coverage(parts.placed(parts.bracket(), 17, (36, 27), 0.4), (75, 53)), fading=0.2)
SUFFIXES = ["jpg", "png", "tif", "bmp", "webp"]


@pytest.fixture(autouse=True)
def several_strips(monkeypatch):
    monkeypatch.setattr(samples, "STRIP_PIXELS", 1000)


@pytest.mark.parametrize("name", forms.EXACT)
def test_a_lossless_file_gives_the_same_pixels(tmp_path, name):
    path = forms.write(tmp_path, name, RGB)
    pixels = as_pixels(path)
    np.testing.assert_array_equal(pixels, RGB, strict=True)
    assert pixels.flags.c_contiguous and pixels.flags.writeable  # or the kernels would be compiled a second time
    assert image_size(str(path)) == (75, 53)
    assert len(list_scenes(tmp_path)) == 1


@pytest.mark.parametrize("name", forms.LOSSY)
def test_a_lossy_file_gives_nearly_the_same_pixels(tmp_path, name):
    path = forms.write(tmp_path, name, RGB)
    assert np.abs(as_pixels(path) - RGB.astype(int)).mean() < 2.5
    assert image_size(str(path)) == (75, 53)


@pytest.mark.parametrize("name", forms.GREY)
def test_a_grey_file_of_any_depth_gives_one_channel_of_the_same_levels(tmp_path, name):
    pixels = as_pixels(forms.write(tmp_path, name, RGB))
    np.testing.assert_array_equal(pixels[1:], forms.grey(RGB)[1:, :, None], strict=True)


@pytest.mark.parametrize("name", ["RGBA.PNG", "cmyk.tif", "exif-6.png", "exif-6.tif", "exif-5.jpg", "12-bit.png"])
def test_a_pil_image_gives_what_its_file_does(tmp_path, name):
    path = forms.write(tmp_path, name, RGB)
    with Image.open(path) as image:
        np.testing.assert_allclose(as_pixels(image), as_pixels(path), atol=1)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (3, 3), (4, 4, 3)])
def test_the_smallest_pictures_keep_their_shape(tmp_path, suffix, shape):
    pixels = as_pixels(parts.save(tmp_path / f"dot.{suffix}", np.full(shape, 200, np.uint8)))
    np.testing.assert_allclose(pixels, np.full((*shape[:2], 1), 200), atol=2)
    assert pixels.shape == (*shape[:2], 1)


@pytest.mark.parametrize("offset, gain", [(30000, 2.0), (-1000, 8.0), (0.5, 1e-4), (0, 1e-9)])
def test_a_narrow_or_signed_range_is_stretched(offset, gain):
    levels = forms.grey(RGB) * gain + offset
    pixels = as_pixels(levels)
    assert np.ptp(pixels) > 240
    assert np.corrcoef(pixels.ravel(), levels.ravel())[0, 1] > 0.999


def test_missing_values_spoil_only_their_own_pixels():
    levels = forms.grey(RGB) / 255
    levels[0, :3] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(as_pixels(levels)[1:, :, 0], forms.grey(RGB)[1:])


@pytest.mark.parametrize("part, backdrop", [(30, 255), (230, 0)])
def test_a_transparent_scene_lies_on_a_contrasting_backdrop_whatever_is_under_zero_alpha(part, backdrop):
    rgba = np.dstack([RGB, np.zeros_like(RGB[..., 0])])
    rgba[10:20, 10:20] = part, part, part, 255
    np.testing.assert_array_equal(as_pixels(rgba), np.where(rgba[..., 3:], part, backdrop))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0.0, 0.01, 0.5, 0.9])
def test_a_truncated_or_empty_file_fails_by_name(tmp_path, capfd, suffix, kept):
    path = parts.save(tmp_path / f"cut.{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(DistrecError, match=rf"cut\.{suffix}: .*{'truncated' if kept else 'empty'}"):
        as_pixels(path)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("form", ["MPO", "WEBP", "PNG", "GIF"])
def test_of_an_animation_or_a_photograph_with_a_depth_map_the_first_picture_is_read(tmp_path, form):
    parts.save(tmp_path / "two", RGB, format=form, save_all=True, append_images=[Image.fromarray(~RGB)], quality=98)
    assert np.abs(as_pixels(tmp_path / "two") - RGB.astype(int)).mean() < 2.5


def test_padding_that_cameras_write_into_a_jpeg_is_forgiven(tmp_path):
    path = parts.save(tmp_path / "padded.jpg", RGB)
    clean, data = as_pixels(path), path.read_bytes()
    path.write_bytes(data[:-2] + bytes(40) + data[-2:] + b"a phone's film clip")
    np.testing.assert_allclose(as_pixels(path), clean, atol=2)


def test_a_jpeg_that_has_lost_data_before_its_end_mark_fails_and_one_that_ends_in_grey_does_not(tmp_path):
    boxed = np.pad(RGB, ((0, 27), (0, 0), (0, 0)), constant_values=128)
    path = parts.save(tmp_path / "boxed.jpg", boxed)
    assert (as_pixels(path)[-1] == 128).all()
    data = path.read_bytes()
    progressive = parts.save(path, RGB, progressive=True).read_bytes()
    for damaged in (data[:-200] + data[-2:], progressive[:-200]):
        path.write_bytes(damaged)
        with pytest.raises(DistrecError, match=r"boxed\.jpg: .*truncated"):
            as_pixels(path)


def test_another_format_is_named_with_what_to_do(tmp_path):
    (tmp_path / "photo.cr3").write_bytes(b"\0\0\0\x18ftypcrx ")
    with pytest.raises(DistrecError, match=r"photo\.cr3: .*not a JPEG.*convert"):
        as_pixels(tmp_path / "photo.cr3")


def claim_size(path, side):
    """Make the header of a small file state a large square, so that decoding it could only fail."""
    data = bytearray(path.read_bytes())
    if path.suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif path.suffix == ".bmp":
        struct.pack_into("<ii", data, 18, side, side)
    else:
        with tifffile.TiffFile(path) as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                struct.pack_into("<I", data, tiff.pages[0].tags[tag].valueoffset, side)
    path.write_bytes(data)


@pytest.mark.filterwarnings("ignore:Image size .252810000")
@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif"])
def test_the_limit_on_size_is_applied_to_the_header(tmp_path, suffix):
    path = parts.save(tmp_path / f"scan.{suffix}", RGB)
    claim_size(path, 15800)
    assert image_size(str(path)) == (15800, 15800)
    claim_size(path, 15900)
    with pytest.raises(DistrecError, match=rf"scan\.{suffix}: 15900 x 15900 .* 250 megapixels"):
        as_pixels(path)
    claim_size(path, 60000)
    with pytest.raises(DistrecError, match=rf"scan\.{suffix}: .* 250 megapixels"):
        as_pixels(path)


def test_samples_that_would_not_fit_in_memory_are_refused_from_the_header(tmp_path):
    tifffile.imwrite(tmp_path / "deep.tif", RGB.astype(np.float64), photometric="rgb")
    claim_size(tmp_path / "deep.tif", 15000)
    with pytest.raises(DistrecError, match=r"deep\.tif: .*limit of 3 GB"):
        as_pixels(tmp_path / "deep.tif")


@pytest.mark.parametrize("picture", [None, np.zeros(5), np.zeros((3, 40, 50)), np.zeros((0, 5)), [["a"]]])
def test_what_is_no_picture_is_refused(picture):
    with pytest.raises(DistrecError, match=r"expected a path|no pixels"):
        as_pixels(picture)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_files_bytes_are_a_picture(tmp_path, suffix):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / f"a.{suffix}")
    data = (tmp_path / f"a.{suffix}").read_bytes()
    np.testing.assert_array_equal(as_pixels(data), pixels)
    with pytest.raises(DistrecError, match=r"the image: .*truncated"):
        as_pixels(data[:5])
