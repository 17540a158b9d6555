import os
import sys

import fsspec
import numpy as np
import pytest
import tifffile
import zarr

from distrec.core.errors import DistrecError
from distrec.inputs.scenes.listing import list_scenes, read_scene, scene_size
from tests.inputs import parts

NAMES = ["a/1.png", "a/deep/2.JPG", "b/1.png", "b/Größe [2] 部品 #5.Tif"]
STACK = np.random.default_rng(0).integers(0, 256, (3, 20, 30, 3), np.uint8)


def names(*arguments, **options):
    return [scene.name for scene in list_scenes(arguments, **options)]


@pytest.fixture
def folder(tmp_path):
    for level, name in enumerate(NAMES):
        parts.save(tmp_path / "scenes" / name, np.full((8, 12), level, np.uint8))
    return tmp_path / "scenes"


def test_a_folder_is_searched_to_any_depth_and_equal_names_stay_apart(folder):
    scenes = list_scenes(folder)
    assert [scene.name for scene in scenes] == NAMES
    assert [read_scene(scene).max() for scene in scenes] == [0, 1, 2, 3]


def test_hidden_files_other_files_and_runs_are_passed_over(folder):
    for name in (".hidden.png", "a/._1.png", ".cache/3.png", "__MACOSX/3.png", "Thumbs.db", "notes.txt", "run/x.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("no picture")
    (folder / "run/store.zarr").mkdir()
    assert names(f"{folder}/**/*") == NAMES
    (folder / "a/loop").symlink_to(folder)
    assert names(folder) == NAMES
    assert names(folder, exclude=[folder / "a"]) == NAMES[2:]


def test_files_of_other_kinds_are_counted_by_suffix(folder, caplog):
    for name in ("a/talk.wav", "b/TALK.WAV", "box.rar", "README", ".hidden"):
        (folder / name).write_text("no picture")
    for arguments in ([folder], [f"{folder}/**/*"], list(folder.iterdir())):
        assert names(*arguments) == NAMES
        assert caplog.messages[-1].endswith("other kinds: 2 .wav, 1 without a suffix, 1 .rar")
    with pytest.raises(DistrecError, match=r"only 1 \.rar"):
        names(folder / "box.rar")


def test_a_pattern_in_a_folder_whose_name_looks_like_one(folder, monkeypatch):
    shoot = folder.rename(folder.with_name("shoot [2024]"))
    monkeypatch.chdir(shoot)
    assert names("[ab]/*.png") == names(f"{shoot}/*/*.png") == ["a/1.png", "b/1.png"]


def test_names_start_at_the_common_parent_and_each_scene_comes_once(folder):
    assert names(folder / NAMES[3]) == [NAMES[3][2:]]
    assert names(folder / "b", folder / "a", folder / "a/1.png") == NAMES


def test_what_a_shell_expands_is_sifted_by_content(folder):
    (folder / "b/Thumbs.db").write_bytes(b"\xd0\xcf")
    parts.save(folder / "b/frame", STACK[0], format="PNG")
    assert names(*(folder / "b").iterdir()) == ["1.png", NAMES[3][2:], "frame"]


def test_a_glob_names_scenes_from_its_last_fixed_folder(folder):
    assert names(f"{folder}/*/*.png") == ["a/1.png", "b/1.png"]
    assert names(f"{folder}/**/2.*") == ["a/deep/2.JPG"]


@pytest.mark.parametrize(
    "text",
    [
        "a/1.png\nb/Größe [2] 部品 #5.Tif",
        '\ufeff# Monday\r\n\r\n"a\\1.png" \r\n{folder}/b/Größe [2] 部品 #5.Tif\r\n',
        "a/*.png\nb/*.Tif\n",
    ],
)
def test_a_list_file_names_scenes_from_where_it_lies(folder, text):
    (folder / "list.txt").write_bytes(text.format(folder=folder).encode())
    assert names(folder / "list.txt") == [NAMES[0], NAMES[3]]


def test_a_missing_file_in_a_list_fails_alone(folder):
    (folder / "list.txt").write_text("a/1.png\na/gone.png\n")
    there, gone = list_scenes(folder / "list.txt")
    assert scene_size(there) == (12, 8)
    with pytest.raises(DistrecError, match=r"gone\.png: no such file"):
        read_scene(gone)


def test_arguments_that_give_no_scene_are_refused_by_name(tmp_path):
    (tmp_path / "stale.txt").write_text("gone.png")
    (tmp_path / "wide.txt").write_text("gone.png", encoding="utf-16")
    for argument, cause in {
        "gone": "gone: no such file or folder",
        "*.png": "png: no image matches",
        ".": "no JPEG, PNG, TIFF, BMP or WebP images in",
        "stale.txt": "stale.txt: none of the files",
        "wide.txt": "wide.txt: .* UTF-8",
    }.items():
        with pytest.raises(DistrecError, match=cause):
            list_scenes(tmp_path / argument)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_spelled_out(tmp_path):
    parts.save(tmp_path / os.fsdecode(b"caf\xe9.png"), STACK[0])
    (scene,) = list_scenes(tmp_path)
    assert scene.name == r"caf\xe9.png"
    np.testing.assert_array_equal(read_scene(scene), STACK[0])


def test_only_a_changed_file_gets_a_new_fingerprint(folder):
    before = list_scenes(folder)
    parts.save(folder / NAMES[0], STACK[0])
    assert [old == new for old, new in zip(before, list_scenes(folder), strict=True)] == [False, True, True, True]


def test_each_page_of_a_tiff_is_a_scene_but_no_thumbnail_is(tmp_path):
    with tifffile.TiffWriter(tmp_path / "film.tif") as tiff:
        tiff.write(STACK[0])
        tiff.write(STACK[0, ::2, ::2], subfiletype=1)
        tiff.write(STACK[1, :10])
    first, second = list_scenes(tmp_path)
    assert (first.name, second.name, scene_size(second)) == ("film.tif#0", "film.tif#2", (30, 10))
    np.testing.assert_array_equal(read_scene(second), STACK[1, :10])


def test_a_tiff_that_breaks_off_keeps_its_whole_pages_and_fails_on_the_next(tmp_path):
    path = tmp_path / "film.tif"
    for page in STACK:
        tifffile.imwrite(path, page, append=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    scenes = list_scenes(path)
    np.testing.assert_array_equal(read_scene(scenes[0]), STACK[0])
    with pytest.raises(DistrecError, match=r"film\.tif: .*truncated"):
        read_scene(scenes[-1])


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    "stored, expected",
    [
        (STACK, STACK),
        (STACK.transpose(0, 3, 1, 2), STACK),
        (STACK[..., 0].astype(np.uint16) << 4, STACK[..., :1]),
    ],
    ids=["channels last", "channels first", "12-bit grey"],
)
def test_each_slice_of_a_zarr_stack_is_a_scene(tmp_path, stored, expected, zarr_format):
    zarr.create_array(tmp_path / "film.zarr", data=stored, zarr_format=zarr_format)
    scenes = list_scenes(tmp_path / "film.zarr")
    assert [scene.name for scene in scenes] == names(tmp_path) == ["film.zarr#0", "film.zarr#1", "film.zarr#2"]
    assert scene_size(scenes[0]) == (30, 20)
    np.testing.assert_array_equal([read_scene(scene) for scene in scenes], expected)


def test_changing_or_adding_a_slice_leaves_the_fingerprints_of_the_others(tmp_path):
    stack = zarr.create_array(tmp_path / "film.zarr", data=STACK, chunks=(1, 10, 30, 3))
    before = list_scenes(tmp_path)
    stack[1] = 7
    stack.append(STACK[:1])
    assert [scene in before for scene in list_scenes(tmp_path)] == [True, False, True, False]


def test_a_zarr_group_needs_to_say_which_array_holds_the_images(tmp_path):
    group = zarr.open_group(tmp_path / "film.zarr")
    group["full"], group["half"] = STACK, STACK[:, ::2, ::2]
    with pytest.raises(DistrecError, match="give the path of one: full, half"):
        list_scenes(tmp_path / "film.zarr")
    assert scene_size(list_scenes(tmp_path / "film.zarr/half")[0]) == (15, 10)
    group.attrs["ome"] = {"multiscales": [{"datasets": [{"path": "full"}, {"path": "half"}]}]}
    assert scene_size(list_scenes(tmp_path / "film.zarr")[0]) == (30, 20)


def test_a_zarr_stack_past_the_limit_is_refused_from_its_metadata(tmp_path):
    zarr.create_array(tmp_path / "slide.zarr", shape=(20000, 20000), dtype="u1")
    with pytest.raises(DistrecError, match=r"slide\.zarr: .*250 megapixels"):
        read_scene(list_scenes(tmp_path)[0])


def test_scenes_behind_a_url_are_listed_and_read_like_local_ones(folder):
    url = f"memory://{folder.parent.name}"
    fsspec.get_mapper(url).update({name: (folder / name).read_bytes() for name in NAMES})
    scenes = list_scenes(url)
    assert [scene.name for scene in scenes] == NAMES
    assert [read_scene(scene).max() for scene in scenes] == [0, 1, 2, 3]


def test_s3_without_its_extra_gives_the_install_command(monkeypatch):
    def missing(*_, **__):
        raise ImportError("s3fs")

    monkeypatch.setattr(fsspec, "filesystem", missing)
    with pytest.raises(DistrecError, match="pip install s3fs"):
        list_scenes("s3://bucket/scenes")
