import shutil

import numpy as np
import pytest
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.inputs.models.folder import load_models, models_fingerprint
from distrec.inputs.models.pictures import model_from_picture
from tests.inputs import forms, parts
from tests.inputs.parts import assert_outline

RINGS = parts.placed(parts.bracket())
MASK = parts.mask(RINGS)


@pytest.fixture
def folder(tmp_path):
    return parts.save(tmp_path / "models/bracket.png", MASK).parent


def load(folder, settings):
    (folder / "models.yaml").write_bytes(settings.encode())
    return {model.name: model for model in load_models(folder)}


def test_files_and_subfolders_are_models_and_all_else_is_passed_over(folder):
    for name in ("M8 v1.2.BMP", "e\u0301crou.tif", "box/front.png", "box/back.jpg"):
        parts.save(folder / name, MASK)
    for name in ("._bracket.png", "Thumbs.db", "README.txt", "box/.DS_Store"):
        (folder / name).write_text("no picture")
    models = load_models(folder)
    assert [(model.name, len(model.views)) for model in models] == [
        ("M8 v1.2", 1),
        ("box", 2),
        ("bracket", 1),
        ("\u00e9crou", 1),
    ]
    assert [model.name for model in load_models(folder / "bracket.png")] == ["bracket"]


@pytest.mark.parametrize("name", ["exif-6.jpg", "cmyk.tif", "12-bit.png", "palette.png", "RGBA.PNG", "lossy.WEBP"])
def test_a_model_may_be_saved_in_any_form(tmp_path, name):
    (model,) = load_models(forms.write(tmp_path, name, parts.photograph(MASK / 255)))
    assert_outline(model.views[0], RINGS, 1.0)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "gif", "pbm"])
def test_a_mask_may_have_one_bit(tmp_path, suffix):
    options = {"compression": "group4"} if suffix == "tif" else {}
    (model,) = load_models(parts.save(tmp_path / f"part.{suffix}", MASK > 127, **options))
    assert_outline(model.views[0], RINGS, 1.0)


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_a_cut_out_may_have_a_transparent_palette_entry(tmp_path, suffix):
    image = Image.fromarray((MASK > 127).astype(np.uint8))
    image.putpalette([9, 9, 9, 10, 10, 9])
    image.save(tmp_path / f"part.{suffix}", transparency=0)
    assert_outline(load_models(tmp_path)[0].views[0], RINGS, 1.0)


def test_a_list_of_pictures_is_a_models_views(folder):
    assert len(model_from_picture("bracket", [MASK, folder / "bracket.png"]).views) == 2
    with pytest.raises(DistrecError, match="model 'bracket', view 1: the picture is blank"):
        model_from_picture("bracket", [MASK, 0 * MASK])
    with pytest.raises(DistrecError, match="list of views is empty"):
        model_from_picture("bracket", [])


def test_every_unusable_model_is_named_at_once(folder):
    parts.save(folder / "blank.png", 0 * MASK)
    (folder / "empty.jpg").touch()
    with pytest.raises(DistrecError, match=r"blank\.png: the picture is blank.*\n.*empty\.jpg: the file is empty"):
        load_models(folder)


def test_a_folder_that_is_missing_empty_or_ambiguous_is_refused(folder):
    with pytest.raises(DistrecError, match="gone: no such folder"):
        load_models(folder / "gone")
    (folder / "empty").mkdir()
    with pytest.raises(DistrecError, match="empty: no models"):
        load_models(folder / "empty")
    parts.save(folder / "bracket.jpg", MASK)
    with pytest.raises(DistrecError, match=r"bracket\.jpg and bracket\.png would both be the model 'bracket'"):
        load_models(folder)


def test_the_fingerprint_follows_pictures_and_settings_but_not_the_place(folder, tmp_path):
    first = models_fingerprint(folder)
    assert models_fingerprint(shutil.copytree(folder, tmp_path / "copy")) == first
    parts.save(tmp_path / "copy/bracket.png", MASK.T)
    load(folder, "bracket: {min_score: 0.7}")
    assert len({first, models_fingerprint(folder), models_fingerprint(tmp_path / "copy")}) == 3


@pytest.mark.parametrize(
    "text",
    [
        "bracket:\n  scale: [1, 2]\n  min_score: 0.7\n",
        "\ufeff# by hand\r\nbracket:\r\n  scale: 1:2  \r\n  min_score: '0.7'\r\n",
        '{"bracket": {"scale": [1.0, 2e0], "min_score": 7e-1}}',
    ],
)
def test_a_model_has_its_own_scale_and_threshold(folder, text):
    parts.save(folder / "other.png", MASK)
    models = load(folder, text)
    assert (models["bracket"].scale, models["bracket"].min_score) == ((1, 2), 0.7)
    assert (models["other"].scale, models["other"].min_score) == (None, None)


@pytest.mark.parametrize("name", ["007", "no", "1.10", "2024-01-02"])
def test_a_name_that_yaml_would_convert_stays_as_typed(folder, name):
    parts.save(folder / f"{name}.png", MASK)
    assert load(folder, f"{name}: {{min_score: 0.7}}")[name].min_score == 0.7


def test_models_are_cut_from_a_picture_which_is_then_no_model_itself(folder):
    parts.save(folder / "table.png", parts.photograph(np.hstack([MASK, MASK]) / 255))
    models = load(
        folder,
        "boxed: {picture: table.png, box: [210, 20, 180, 160]}\n"
        "drawn: {picture: table.png, polygon: [[50, 60], [150, 60], [100, 140]]}\n",
    )
    assert list(models) == ["boxed", "bracket", "drawn"]
    assert_outline(models["boxed"].views[0], [ring - (10, 20) for ring in RINGS], 1.0)
    assert models["drawn"].views[0].shape.area == pytest.approx(100 * 80 / 2, rel=0.01)


def test_a_model_has_its_own_search_and_each_setting_is_in_the_fingerprint(folder):
    given = {"angle: -10:10": (-10, 10), "mirror: false": False, "cues: outline": "outline"}
    given |= {"symmetry: round": 0, "symmetry: none": 1, "symmetry: 6": 6}
    fingerprints = {models_fingerprint(folder)}
    for line, value in given.items():
        assert getattr(load(folder, f"bracket:\n  {line}")["bracket"], line.partition(":")[0]) == value
        fingerprints.add(models_fingerprint(folder))
    assert len(fingerprints) == len(given) + 1


def test_views_are_boxes_in_one_picture_or_in_several_and_add_to_a_models_file(folder):
    parts.save(folder / "table.png", np.hstack([MASK, MASK.T]))
    models = load(
        folder,
        "both: {picture: table.png, holes: false, views: [[0, 0, 200, 200], {box: [200, 0, 200, 200], holes: true}]}\n"
        "bracket: {views: [{picture: table.png, box: [200, 0, 200, 200]}]}\n",
    )
    assert list(models) == ["both", "bracket"]
    assert [len(view.shape.rings) for view in models["both"].views] == [1, 2]
    first, second = (view.shape.centroid for view in models["bracket"].views)
    assert first == pytest.approx(second[::-1], abs=0.01)
    before = models_fingerprint(folder)
    parts.save(folder / "table.png", np.hstack([MASK, MASK]))
    assert models_fingerprint(folder) != before
    assert len(load(folder, "table: {views: [[0, 0, 200, 200], [200, 0, 200, 200]]}")["table"].views) == 2


@pytest.mark.parametrize(
    "cut",
    ["", "box: [20.4, 30, 170, 150],", "box: [-9, -9, 300, 300],", "polygon: [[40.5, 50], [160, 50], [90, 150]],"],
)
def test_points_are_given_in_the_file_and_follow_the_crop(folder, cut):
    x, y = load(folder, "{}")["bracket"].views[0].shape.centroid if "poly" not in cut else (290.5 / 3, 250 / 3)
    (view,) = load(folder, f"bracket: {{{cut} points: {{middle: [{x}, {y}]}}}}")["bracket"].views
    assert view.points == (("middle", *(pytest.approx(one, abs=0.1) for one in view.shape.centroid)),)


def test_background_and_holes_overrule_what_the_picture_suggests(folder):
    assert load(folder, "bracket: {background: none}")["bracket"].views[0].full_frame
    assert_outline(load(folder, "bracket: {holes: false}")["bracket"].views[0], RINGS[:1], 0.6)
    white = np.count_nonzero(MASK > 127)
    plate = load(folder, "bracket: {background: Light}")["bracket"].views[0]
    assert plate.shape.area == pytest.approx(MASK.size - white, rel=0.02)


@pytest.mark.parametrize(
    "text, message",
    [
        ("bracket: {min_scor: 0.7}", "unknown key 'min_scor'; did you mean 'min_score'"),
        ("bracket: {colour: red}", "unknown key 'colour'; the keys are scale, "),
        ("braket: {holes: false}", "unknown model 'braket'; did you mean 'bracket'"),
        ("bracket:\nscale: [1, 2]", "'scale' belongs under a model's name"),
        ("bracket: {scale: [2, 1]}", "scale must be"),
        ("bracket:\n  min_score: 0,7", "min_score must be .* not '0,7'"),
        ("bracket: {min_score: 70}", "min_score must be"),
        ("bracket: {cues: shape}", "cues must be auto, outline or appearance"),
        ("bracket: {symmetry: 2.5}", "symmetry must be none, round or a number"),
        ("bracket: {symmetry: true}", "symmetry must be"),
        ("bracket: {points: {grip: 3}}", "points must be"),
        ("bracket: {points: {'=a': [1, 2]}}", "points must be"),
        ("bracket: {points: {a: [1, 2]}, views: [[0, 0, 99, 99]]}", "give the points under views"),
        ("bracket: {angle: 10}", "angle must be"),
        ("bracket: {views: [0, 0, 9, 9]}", "views must be a list of boxes"),
        ("bracket: {views: [[0, 0, 9, 9], [0, 9]]}", "view 1: box must be"),
        ("bracket: {views: [{scale: [1, 2]}]}", "view 0: unknown key 'scale'"),
        ("bracket: {box: [0, 0, 9, 9], views: [[0, 0, 9, 9]]}", "belongs in their list"),
        ("other: {views: [[0, 0, 9, 9]]}", "its views need a picture"),
        ("bracket: {polygon: [1, 2, 3, 4]}", "polygon must be"),
        ("bracket: {box: [0, 0, 9, 9], polygon: [0, 0, 9, 0, 0, 9]}", "not both"),
        ("bracket: {}\nbracket: {}", "line 2: .*'bracket' is given twice"),
        ("bracket:\n\tholes: false", "line 2"),
        ("- bracket", "expected lines of 'key: value'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(folder, text, message):
    with pytest.raises(DistrecError, match=rf"models\.yaml.*{message}"):
        load(folder, text)


@pytest.mark.parametrize(
    "text, message",
    [
        ("bracket: {box: [300, 0, 50, 50]}", r"bracket\.png: .*outside the picture, which is 200 x 200"),
        ("bracket: {pixels_per_unit: 2}", r"bracket\.png: .*for drawings"),
        ("other: {picture: gone.png}", r"gone\.png: no such file"),
        ("corner: {picture: bracket.png, box: [0, 0, 20, 20]}", r"model 'corner'\): the picture is blank"),
    ],
)
def test_settings_that_do_not_fit_the_picture_are_named(folder, text, message):
    with pytest.raises(DistrecError, match=message):
        load(folder, text)
