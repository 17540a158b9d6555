"""Files that hold several pictures, channels or resolutions give the scenes that their metadata says."""

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.inputs.scenes.listing import list_scenes, read_scene, scene_size

BANDS = np.random.default_rng(0).integers(1, 255, (3, 4, 32, 48), np.uint8)  # slices, channels, rows, columns
COLOUR = BANDS[:, :3].transpose(0, 2, 3, 1)
GREY = BANDS.reshape(-1, 32, 48, 1)[:5]


def assert_scenes(path, expected):
    scenes = list_scenes(path)
    names = [f"{path.name}#{number}" for number in range(len(expected))]
    assert [scene.name for scene in scenes] in (names, [path.name][: len(expected) == 1])
    assert {scene_size(scene) for scene in scenes} == {(48, 32)}
    np.testing.assert_array_equal([read_scene(scene) for scene in scenes], expected, strict=True)


def with_axes(axes, **options):
    return {"photometric": "minisblack", "metadata": {"axes": axes, **options.pop("metadata", {})}, **options}


TIFFS = {
    "ImageJ, large": (GREY[..., 0], {"imagej": True, "truncate": True}, GREY),
    "ImageJ, composite by default": (GREY[..., 0], {"imagej": True, "metadata": {"mode": "composite"}}, GREY),
    "ImageJ, large, colour": (COLOUR, {"imagej": True, "truncate": True}, COLOUR),
    "ImageJ hyperstack": (BANDS[:, :3], with_axes("TCYX", imagej=True), COLOUR),
    "ImageJ composite": (BANDS[0, :3], with_axes("CYX", imagej=True, metadata={"mode": "composite"}), COLOUR[:1]),
    "one set of tags": (GREY[..., 0], {"truncate": True}, GREY),
    "volume": (GREY[..., 0], {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"}, GREY),
    "OME, a page a channel": (BANDS[0, :3], with_axes("CYX", ome=True), COLOUR[:1]),
    "OME, channels first": (BANDS.swapaxes(0, 1), with_axes("CZYX", ome=True, compression="zlib"), COLOUR),
    "OME, two stains": (BANDS[:, :2], with_axes("TCYX", ome=True), COLOUR * np.uint8([1, 1, 0])),
    "OME, three depths": (GREY[:3, ..., 0], with_axes("ZYX", ome=True), GREY[:3]),
    "infrared called alpha": (BANDS[0].transpose(1, 2, 0), {"photometric": "rgb", "extrasamples": [2]}, COLOUR[:1]),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff(tmp_path, kind):
    stored, options, expected = TIFFS[kind]
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_scenes(tmp_path / "a.tif", expected)


@pytest.mark.parametrize("name", ["slide.svs", "slide.tif"])
def test_of_an_aperio_slide_only_the_full_resolution_is_a_scene(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / name) as tiff:
        for step, tile, kind in ((1, (16, 16), 0), (8, None, 0), (4, (16, 16), 0), (3, None, 1), (5, None, 9)):
            options = {"description": "Aperio Image Library v12", "metadata": None, "subfiletype": kind}
            tiff.write(COLOUR[0, ::step, ::step], tile=tile, **options)
    assert_scenes(tmp_path / name, COLOUR[:1])


def test_an_unmarked_page_of_half_the_size_is_a_level_only_if_it_is_tiled(tmp_path):
    for name, tile in (("document.tif", None), ("pyramid.tif", (16, 16))):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for step in (1, 2):
                tiff.write(COLOUR[0, ::step, ::step], tile=tile, metadata=None)
    assert [scene.name for scene in list_scenes(tmp_path)] == ["document.tif#0", "document.tif#1", "pyramid.tif"]


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}], ids=str)
def test_a_stack_that_is_cut_short_has_a_failed_scene(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, GREY[..., 0], **with_axes("ZYX", truncate="ome" not in options, **options))
    path.write_bytes(path.read_bytes()[: GREY.nbytes // 2])
    scenes = list_scenes(path)
    np.testing.assert_array_equal(read_scene(scenes[0]), GREY[0])
    with pytest.raises(DistrecError, match=r"a\.tif: .*truncated"):
        read_scene(scenes[-1])


def test_a_fax_scan_whose_rows_start_with_empty_runs(tmp_path):
    """Scanners write these; tifffile's decoder shifts the row."""
    horizontal, white, black = "001", {0: "00110101", 4: "1011"}, {0: "0000110111", 4: "011"}
    row = "".join(horizontal + white[left] + black[right] for left, right in ((0, 0), (4, 4), (4, 4)))
    bits = (4 * row + 2 * "000000000001").ljust(256, "0")
    path = tmp_path / "scan.tif"
    tifffile.imwrite(path, np.zeros((4, 16), bool), photometric="miniswhite")
    start = path.stat().st_size
    path.write_bytes(path.read_bytes() + int(bits, 2).to_bytes(32))
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag, value in {"Compression": 4, "StripOffsets": start, "StripByteCounts": 32}.items():
            tiff.pages[0].tags[tag].overwrite(value)
    np.testing.assert_array_equal(read_scene(list_scenes(path)[0])[..., 0], [np.repeat([255, 0, 255, 0], 4)] * 4)


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_each_page_of_a_fax_is_read_upright(tmp_path, compression):
    first, *others = [Image.fromarray(np.rot90(page[..., 0]) > 128) for page in GREY[:2]]
    first.save(tmp_path / "a.tif", compression=compression, save_all=True, append_images=others, tiffinfo={274: 6})
    assert_scenes(tmp_path / "a.tif", (GREY[:2] > 128) * np.uint8(255))


def test_a_tiff_with_old_style_jpeg(tmp_path):
    path = tmp_path / "old.tif"
    Image.fromarray(COLOUR[0]).save(tmp_path / "plain.jpg")
    jpeg = (tmp_path / "plain.jpg").read_bytes()
    tifffile.imwrite(path, COLOUR[0], photometric="ycbcr", metadata=None)
    start = path.stat().st_size
    path.write_bytes(path.read_bytes() + jpeg)
    changes = {"Compression": 6, "StripOffsets": start, "StripByteCounts": len(jpeg), "YCbCrSubSampling": (2, 2)}
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag, value in changes.items():
            tiff.pages[0].tags[tag].overwrite(value)
    old, plain = (Image.fromarray(read_scene(scene)).convert("L") for scene in list_scenes(tmp_path))
    assert np.abs(np.asarray(old, int) - plain).mean() < 2


def ome_zarr(path, stored, axes, zarr_format):
    group = zarr.open_group(path, zarr_format=zarr_format)
    group.create_array("0", data=stored, chunks=(*[1] * (stored.ndim - 2), 16, 48))
    group["1"] = stored[..., ::2, ::2]
    image = {"multiscales": [{"datasets": [{"path": "0"}, {"path": "1"}], **({"axes": axes} if axes else {})}]}
    group.attrs.update({"ome": image} if zarr_format == 3 else image)
    return path


def typed(*names):
    return [{"name": name, "type": "channel" if name in ("c", "stain") else "space"} for name in names]


@pytest.mark.parametrize(
    ("stored", "axes", "zarr_format", "expected"),
    [
        (BANDS[0, :3], typed(*"cyx"), 3, COLOUR[:1]),
        (BANDS.swapaxes(0, 1), typed("stain", *"zyx"), 2, COLOUR),
        (GREY[None, :3, ..., 0], typed(*"czyx"), 3, GREY[:3]),
        (GREY[None, :3, ..., 0], list("tzyx"), 2, GREY[:3]),
        (BANDS[:, :, None], None, 2, COLOUR),
    ],
    ids=["RGB", "four channels first", "three depths", "version 0.3", "version 0.2"],
)
def test_an_ome_zarr_image_by_any_of_its_paths(tmp_path, stored, axes, zarr_format, expected):
    zarr.open_group(tmp_path / "series.zarr", zarr_format=zarr_format)
    image = ome_zarr(tmp_path / "series.zarr/first", stored, axes, zarr_format)
    for path in (image.parent, image, image / "0"):
        assert_scenes(path, expected)


def test_a_zarr_array_with_named_axes_or_an_infrared_band(tmp_path):
    zarr.create_array(tmp_path / "named.zarr", data=BANDS[0], dimension_names=["band", "y", "x"])
    assert_scenes(tmp_path / "named.zarr", COLOUR[:1])
    zarr.create_array(tmp_path / "unnamed.zarr", data=BANDS.transpose(0, 2, 3, 1))
    assert_scenes(tmp_path / "unnamed.zarr", COLOUR)


@pytest.mark.parametrize("layout", [{"chunks": (1, 16, 48, 3)}, {"chunks": (1, 8, 48, 3), "shards": (1, 16, 48, 3)}])
def test_a_missing_chunk_fails_its_slice_unless_the_array_is_sparse(tmp_path, layout):
    stack = zarr.create_array(tmp_path / "a.zarr", data=COLOUR, **layout)
    (tmp_path / "a.zarr/c/1/1/0/0").unlink()
    first, second, _ = list_scenes(tmp_path)
    np.testing.assert_array_equal(read_scene(first), COLOUR[0])
    with pytest.raises(DistrecError, match=r"a\.zarr: its chunk c/1/1/0/0 is missing.*sparse"):
        read_scene(second)
    stack.attrs["sparse"] = True
    np.testing.assert_array_equal(read_scene(second), np.vstack([COLOUR[1, :16], 0 * COLOUR[1, 16:]]))
