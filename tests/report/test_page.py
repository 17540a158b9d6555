import json
import re
import shutil
import time
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.learn.review import read_review
from distrec.report.page import write_report
from distrec.store.reader import open_run
from tests.browsing import PHONE, drag, is_in_view, on_screen, press, saved
from tests.results.piles import (
    BAR,
    CATALOGUE,
    PLATE,
    WASHER,
    at,
    findings_of,
    pile,
    rectangle,
    with_defect,
    with_strangers,
)
from tests.results.runs import stored_run

MARKUP = "<img src=x onerror=alert(1)>"


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    weak = findings_of([(WASHER, at(20, 20), 0.6), (PLATE, at(100, 90), 0.2)])
    outcomes = {f"{MARKUP}.png": pile(), "b.bmp": weak, "c.png": findings_of([]), "d.png": f"</script>{MARKUP}"}
    assert CliRunner().invoke(app, ["report", stored_run(folder, outcomes).url]).exit_code == 0
    return shutil.move(folder / "run/report", folder / "moved") / "index.html"


@pytest.fixture
def page(visit, report):
    return visit(report)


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
    assert card_scores(page) == ["0.60", "0.70", "0.20", "0.80", "0.90", "0.99"]
    page.select_option("[name=model]", label="washer")
    assert card_scores(page) == ["0.60", "0.90"]
    page.fill("[name=low]", "0.7")
    assert card_scores(page) == ["0.90"]
    page.select_option("[name=view]", "scenes")
    assert "1 of 4 pass the filter" in page.inner_text("#cards")
    page.select_option("[name=view]", "empty")
    assert page.inner_text("#cards").split() == ["c.png", "nothing", "found"]


def test_a_bar_filters_until_it_is_clicked_again_and_the_slider_says_what_changes(page):
    page.locator(".bin").nth(4).click()
    assert card_scores(page) == ["0.20"]
    page.locator(".bin").nth(4).click()
    page.select_option("[name=view]", "kept")
    page.fill("#threshold", "20")
    assert page.inner_text("#effect") == "--min-score 0.2 adds 1, which makes 6 instances."
    page.fill("#threshold", "71")
    assert "drops 2" in page.inner_text("#effect") and card_scores(page) == ["0.80", "0.90", "0.99"]
    page.click("#reset")
    assert len(card_scores(page)) == 5


def test_the_models_can_be_sorted_and_searched(page):
    page.click("#models th >> text=Lowest score")
    assert page.locator("#models td:last-child").all_inner_texts() == ["0.80", "0.70", "0.60"]
    page.fill("#search", "WASH")
    assert page.locator("#models td.name:visible").all_inner_texts() == ["washer"]


def test_verdicts_by_keyboard_alone_survive_a_reload_and_are_saved(visit, report, tmp_path):
    page = visit(report, reloadable=True)
    page.focus(".open")
    press(page, "a r n ArrowDown Enter")
    expect(page.locator("#progress")).to_contain_text("3 verdicts")
    press(page, "a ArrowLeft u Enter ArrowDown")
    assert CATALOGUE[BAR].model in page.inner_text("#facts")
    width = page.evaluate("stage.box.width")
    press(page, "+ m Space ArrowRight ArrowRight ArrowRight ArrowRight ArrowDown ArrowDown ArrowDown ArrowDown Space")
    assert page.evaluate("stage.box.width") < width
    press(page, "Enter")
    expect(page.locator("#misses")).to_contain_text("Missed")
    page.reload()
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["Accept", "Reject", "washer"]
    verdicts = json.loads(saved(page, tmp_path / "review.json").read_text(encoding="utf-8"))["verdicts"]
    assert [one["verdict"] for one in verdicts] == ["accept", "reject", "rename", "miss"]
    assert verdicts[0] == {
        "scene": "b.bmp",
        "model": "washer",
        "box": [20, 20, 60, 60],
        "score": 0.6,
        "verdict": "accept",
    }
    review = read_review(tmp_path / "review.json", open_run(report.parents[1] / "run"))
    assert [[label.model for label in some] for some in review["b.bmp"]] == [["washer", "washer"], ["plate"]]


def test_a_click_inside_chooses_and_tints_what_lies_on_top_and_a_drag_marks_a_miss(page):
    page.locator(".open").nth(3).click()
    page.mouse.click(*on_screen(page, 70, 50))
    assert page.locator("#stage .occluder title").all_text_contents() == [f"{CATALOGUE[BAR].model} 0.70"]
    page.click("#miss")
    drag(page, (90, 100), (130, 140))
    page.click("#named")
    expect(page.locator("#stage .miss .ink")).to_have_attribute("points", "90,100,130,100,130,140,90,140")


def test_on_a_phone_the_viewer_fits_zooms_and_is_closed_by_back(visit, report):
    page = visit(report, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator(".open").last.tap()
    assert all(is_in_view(page, control) for control in ("#close", "#next", "#chosen .accept", ".zoom"))
    touch = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 20), ("touchMove", 40), ("touchEnd", 0)):
        fingers = [{"x": 195 + side * apart, "y": 250, "id": side + 1} for side in (-1, 1) if apart]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function("Math.abs(stage.box.width - 100) < 1")
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    assert page.url == report.as_uri()


def test_a_large_run_has_distinct_colours_whole_counts_and_filters_that_start_at_the_top(visit, tmp_path):
    catalogue = tuple(
        replace(CATALOGUE[PLATE], model=f"a long name that differs in {n} places only") for n in range(40)
    )
    outcomes = {f"{n}.png": findings_of([]) for n in range(5)}
    outcomes["full.png"] = findings_of([(n, at(n, n), 0.9) for n in range(40)])
    report = write_report(stored_run(tmp_path, outcomes, catalogue), gallery=3)
    assert len({model["colour"] for model in data_of(report)["models"]}) == 40
    page = visit(report, left_early=True)
    assert time.strftime("%Y-") in page.inner_text("header")
    assert page.eval_on_selector(".card bdi", "name => name.scrollWidth <= name.clientWidth")
    page.locator(".card").last.scroll_into_view_if_needed()
    page.select_option("[name=order]", "name")
    assert is_in_view(page, ".card >> nth=0")
    page.select_option("[name=view]", "empty")
    assert page.inner_text("#matches") == "2 of the 5 scenes with nothing found."
    page.goto("about:blank")
    page.go_back()
    assert page.locator(".card").count() == {"empty": 2, "stored": 40}[page.input_value("[name=view]")]


def test_the_viewer_draws_in_depth_order_with_hidden_outlines_dashed(page):
    page.locator(".open").last.click()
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
    assert [sum(count for of, _, _, count in data["steps"] if of == model) for model in range(3)] == [30, 1, 0]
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
    run.folder._read = open_run(tmp_path / "run").folder._read
    page = write_report(run, tmp_path / "out").read_text(encoding="utf-8")
    assert "trays" in page and "private" not in page


def test_a_run_with_no_instance_has_a_report(tmp_path):
    page = write_report(stored_run(tmp_path, {"a.png": "truncated"}))
    assert data_of(page)["scenes"] == [] and "truncated" in page.read_text(encoding="utf-8")


def test_defects_and_strangers_are_drawn_and_named(visit, tmp_path):
    chipped = with_defect(findings_of([(PLATE, at(20, 30), 0.9)]), 0, rectangle(20, 30, 10, 12))
    run = stored_run(tmp_path, {"a.png": with_strangers(chipped, rectangle(120, 80, 30, 30))})
    write_report(run, tmp_path / "report")
    page = visit(tmp_path / "report/index.html")
    expect(page.locator(".card")).to_contain_text("5.0% missing")
    page.click(".card .open")
    expect(page.locator("#scene-note")).to_contain_text("1 instance, 1 stranger")
    for shape in (".missing", ".strangers path"):
        expect(page.locator(f"#stage {shape}")).to_be_visible()
