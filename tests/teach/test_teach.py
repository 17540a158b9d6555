import numpy as np
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.poses import similarity
from distrec.inputs.models.folder import load_models
from distrec.inputs.scenes.listing import list_scenes
from distrec.labels.shapes import box_label
from distrec.teach.crops import Example, crop, crowding
from distrec.teach.page import write_teaching_page
from tests.browsing import PHONE, drag, is_in_view, on_screen, press, saved
from tests.labels.data_sets import NAMES, write_data_set, write_pictures
from tests.results.piles import rectangle

ODD_NAME = 'no: "<img src=x>" ü'


def sizes(models):
    return {one.name: [np.ptp(view.shape.rings[0], axis=0).round().tolist() for view in one.views] for one in models}


@pytest.fixture
def teaching_page(tmp_path):
    write_pictures(tmp_path / "photos")
    assert CliRunner().invoke(app, ["teach", str(tmp_path / "photos"), "-o", str(tmp_path / "teach")]).exit_code == 0
    return tmp_path / "teach/index.html"


def test_marked_examples_survive_a_reload_and_load_as_models(visit, teaching_page, tmp_path):
    page = visit(teaching_page, reloadable=True)
    drag(page, (12, 12), (88, 48))
    page.keyboard.type(f"{ODD_NAME}\n")
    press(page, "PageDown p")
    for corner in ((20, 20), (80, 20), (50, 40), (20, 20)):
        page.mouse.click(*on_screen(page, *corner))
    page.keyboard.type(f"{ODD_NAME}\n")
    page.reload()
    assert page.inner_text("#status") == "1 model, 2 views." and page.locator("img").count() == 0
    (found,) = sizes(load_models(saved(page, tmp_path / "models.yaml"))).items()
    assert found[0] == ODD_NAME and np.allclose(found[1], [[60, 20]] * 2, atol=3)


def test_an_example_can_be_marked_by_keyboard_alone_and_by_taps_on_a_phone(visit, teaching_page):
    page = visit(teaching_page, **PHONE)
    assert is_in_view(page, "#save") and is_in_view(page, ".zoom")
    press(page, "Space ArrowRight ArrowRight ArrowDown ArrowDown Space k Enter")
    for corner in ((110, 20), (170, 80)):
        page.touchscreen.tap(*on_screen(page, *corner))
    page.locator("#examples input").first.fill("disc")
    entries = yaml.safe_load(page.text_content("#yaml"))
    assert [entry["views"][0]["box"] for entry in entries.values()] == [[100, 50, 10, 10], [110, 20, 60, 60]]


def test_a_page_of_a_stack_gets_a_file_to_be_cut_from_and_a_bad_scene_is_left_out(tmp_path, caplog):
    first, second = (Image.new("L", (40, 30), grey) for grey in (10, 200))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    (tmp_path / "b.png").write_text("no picture")
    page = write_teaching_page(list_scenes(tmp_path), tmp_path / "teach")
    assert "teach/pictures/2.png" in page.read_text(encoding="utf-8") and "b.png" in caplog.text
    assert Image.open(tmp_path / "teach/pictures/2.png").getextrema() == (200, 200)


def test_labels_become_a_library_of_distinct_views(tmp_path):
    folder, out = str(write_data_set(tmp_path / "set", "LabelMe")), str(tmp_path / "models")
    result = CliRunner().invoke(app, ["teach", folder, "--labels", folder, "-o", out], catch_exceptions=False)
    assert "2 models with 3 views" in result.output
    found = sizes(load_models(out))
    assert found == {NAMES[0]: [[60, 20]], NAMES[1]: [[40, 40]] * 2}


def test_examples_that_are_cut_or_crowded_are_not_whole():
    boxes = rectangle(0, 10, 20, 20), rectangle(30, 10, 20, 20), rectangle(40, 10, 20, 20), rectangle(70, 10, 20, 20)
    assert crowding([box_label("a", box) for box in boxes], 100, 50).tolist() == [1, 0.25, 0.25, 0]


@pytest.mark.parametrize("scale", [0.5, 2])
def test_a_turned_crop_lies_exactly_under_its_alpha(scale):
    pixels = np.zeros((100, 200, 1), np.uint8)
    pixels[20:40, 20:80] = 255
    cut = crop(pixels, Example(np.zeros(4), [rectangle(20, 20, 60, 20)]), similarity(30, scale, mirrored=True))
    centres = [[np.average(axis, weights=cut[..., k]) for axis in np.indices(cut.shape[:2])] for k in (0, 1)]
    assert cut[..., 1].sum() / 255 == pytest.approx(1200 * scale**2, rel=0.01) and np.allclose(*centres, atol=0.1)
