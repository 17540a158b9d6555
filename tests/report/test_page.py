import json
import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.report.page import write_report
from tests.results.piles import BAR, CATALOGUE, PLATE, WASHER, at, findings_of, pile
from tests.results.runs import stored_run

MARKUP = "<img src=x onerror=alert(1)>"
OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    weak = findings_of([(WASHER, at(20, 20), 0.6), (PLATE, at(100, 90), 0.2)])
    outcomes = {f"{MARKUP}.png": pile(), "b.bmp": weak, "c.png": findings_of([]), "d.png": f"</script>{MARKUP}"}
    assert CliRunner().invoke(app, ["report", stored_run(folder, outcomes).url]).exit_code == 0
    return shutil.move(folder / "run/report", folder / "moved") / "index.html"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser, report):
    page, faults = browser.new_page(), []
    for event in ("pageerror", "console", "requestfailed"):
        page.on(event, lambda fault: faults.append(fault))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert not faults


def card_scores(page):
    return page.locator(".card b").all_inner_texts()


def test_the_page_counts_and_names_stay_text(page):
    assert page.locator(".totals dd").all_inner_texts() == ["5", "3", "1", "1"]
    assert page.locator("#models tbody tr").last.inner_text().split() == ["=bar", "<b>ü", "1", "1", "0.70"]
    assert [text for text in page.locator(".bin").all_inner_texts() if text] == ["1"] * 6
    assert f"</script>{MARKUP}" in page.inner_text("#failures")
    assert f"{MARKUP}.png" in page.inner_text("#cards")
    assert page.locator("img").count() == 0


def test_the_gallery_is_least_sure_first_and_filters(page):
    assert card_scores(page) == ["0.60", "0.70", "0.80", "0.90", "0.99"]
    page.select_option("[name=model]", label="washer")
    assert card_scores(page) == ["0.60", "0.90"]
    page.fill("[name=low]", "0.7")
    assert card_scores(page) == ["0.90"]
    page.select_option("[name=view]", "empty")
    assert page.inner_text("#cards").split() == ["c.png", "nothing", "found"]


def test_a_bar_filters_until_it_is_clicked_again_and_a_grey_one_says_how_to_see_it(page):
    page.locator(".bin").last.click()
    assert card_scores(page) == ["0.99"] and page.is_hidden("#under-threshold")
    page.locator(".bin").last.click()
    assert len(card_scores(page)) == 5
    page.locator(".bin").nth(4).click()
    assert card_scores(page) == [] and page.is_visible("#under-threshold")


def test_the_viewer_draws_in_depth_order_with_hidden_outlines_dashed(page):
    page.locator(".card").last.click()
    assert f"{CATALOGUE[BAR].model} (3)" in page.inner_text("#facts")
    drawn = page.locator("#stage title").all_text_contents()
    assert drawn.index("plate 0.99") < drawn.index(f"{CATALOGUE[BAR].model} 0.70")
    measure = "path => [Math.round(path.getTotalLength() / 8), getComputedStyle(path).strokeDasharray !== 'none']"
    lines = [page.eval_on_selector(f".focus .ink.{part}", measure) for part in ("shown", "hidden")]
    assert lines == [[pytest.approx(180, abs=1), False], [20, True]]
    page.keyboard.press("ArrowLeft")
    assert "washer" in page.inner_text("#facts")
    page.click("#members >> text=plate (2)")
    assert "cut by the frame" in page.inner_text("#facts")


def test_a_bounded_gallery_holds_each_models_least_sure_and_counts_all(tmp_path):
    outcomes = {f"{n:02}.png": findings_of([(PLATE, at(9, 9), 0.99 - n / 1000)], size=(80, 60)) for n in range(30)}
    outcomes |= {"empty.png": findings_of([]), "rare.png": findings_of([(WASHER, at(9, 9), 1.0)])}
    data = data_of(write_report(stored_run(tmp_path, outcomes), gallery=10))
    assert [scene["name"] for scene in data["scenes"]] == [*list(outcomes)[22:]]
    assert [sum(histogram) for histogram in data["kept"]] == [30, 1, 0]
    assert len(list((tmp_path / "run/report/pictures").iterdir())) == 10


def test_a_small_object_in_a_large_scan_gets_a_sharp_picture(tmp_path):
    run = stored_run(tmp_path, {"scan.bmp": findings_of([(PLATE, at(3000, 20), 0.9)], size=(6400, 100))})
    (scene,) = data_of(write_report(run, tmp_path / "out"))["scenes"]
    assert Image.open(tmp_path / "out" / scene["picture"]).size == (1600, 25)
    assert Image.open(tmp_path / "out" / scene["instances"][0]["closeUp"]["picture"]).size == (79, 79)


@pytest.mark.parametrize("name", ["grey.bmp", "grey.tif"])
@pytest.mark.parametrize("size", [(64, 48), (3200, 100)])
def test_a_grey_scene_that_browsers_cannot_show_is_converted(tmp_path, name, size):
    (tmp_path / "scenes").mkdir()
    Image.new("L", size, 90).save(tmp_path / "scenes" / name)
    run = stored_run(tmp_path, {name: findings_of([(PLATE, at(9, 9), 0.9)], size=size)})
    (scene,) = data_of(write_report(run, tmp_path / "out"))["scenes"]
    assert Image.open(tmp_path / "out" / scene["picture"]).getextrema() == (90, 90)


def test_a_scene_that_has_gone_keeps_its_outlines(tmp_path, caplog):
    run = stored_run(tmp_path, {"a.png": pile()})
    (tmp_path / "scenes/a.png").unlink()
    (scene,) = data_of(write_report(run))["scenes"]
    assert "no such file" in scene["note"] and "picture" not in scene and len(scene["instances"]) == 4
    assert "no picture of 1 of its scenes" in caplog.text
    assert tmp_path.name not in (tmp_path / "run/report/index.html").read_text(encoding="utf-8")


def test_a_report_is_not_replaced_by_one_that_lacks_its_pictures(tmp_path):
    run = stored_run(tmp_path, {"a.png": pile()})
    page = write_report(run)
    (tmp_path / "scenes").rename(tmp_path / "moved")
    with pytest.raises(DistrecError, match=r"a\.png: no such file.*new place.*earlier report is kept"):
        write_report(run)
    assert (page.parent / data_of(page)["scenes"][0]["picture"]).exists()
    assert "picture" not in data_of(write_report(run, overwrite=True))["scenes"][0]


def test_the_title_holds_no_folder_above_the_run_on_windows_either(tmp_path):
    run = stored_run(tmp_path, {"a.png": "truncated"})
    run.url = run.folder.url = r"C:\Users\private\trays"
    run.folder._read = lambda path: (tmp_path / "run" / path).read_bytes()
    page = write_report(run, tmp_path / "out").read_text(encoding="utf-8")
    assert "trays" in page and "private" not in page


def test_a_run_with_no_instance_has_a_report(tmp_path):
    page = write_report(stored_run(tmp_path, {"a.png": "truncated"}))
    assert data_of(page)["scenes"] == [] and "truncated" in page.read_text(encoding="utf-8")
