"""Fixtures that open pages in Chromium, and fail on any fault in them."""

import shutil
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import sync_playwright

OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def visit(browser):
    pages, faults = [], []

    def visit(path, reloadable=False, left_early=False, **options):
        """In a private window, a file's storage may be lost with a quick reload. So such a page gets an origin.

        A page that is `left_early` may have pictures whose loading is aborted.
        """

        def note(fault):
            if not (left_early and getattr(fault, "failure", None) == "net::ERR_ABORTED"):
                faults.append(fault)

        pages.append(browser.new_page(**options))
        for event in ("pageerror", "console", "requestfailed"):
            pages[-1].on(event, note)
        if reloadable:
            pages[-1].route("**", lambda route: route.fulfill(path=url2pathname(urlsplit(route.request.url).path)))
        pages[-1].goto(path.as_uri().replace("file://", "http://localhost") if reloadable else path.as_uri())
        return pages[-1]

    yield visit
    assert not faults
    for page in pages:
        page.close()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def on_screen(page, x, y):
    """Where a point of the scene is on the stage."""
    script = "([x, y]) => (({ x, y }) => [x, y])(new DOMPoint(x, y).matrixTransform(stage.canvas.getScreenCTM()))"
    return page.evaluate(script, [x, y])


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def saved(page, path):
    with page.expect_download() as download:
        page.press("#save", "Enter")
    download.value.save_as(path)
    return path


def is_in_view(page, selector):
    box, screen = page.locator(selector).bounding_box(), page.viewport_size
    return 0 <= box["x"] <= screen["width"] - box["width"] and 0 <= box["y"] <= screen["height"] - box["height"]
