"""Draw the tutorial's pictures again, by following it on generated scenes. It needs Playwright and Chromium."""

import io
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import distrec
from distrec.evaluate.truth import read_truth
from distrec.explain.questions import explain_instance
from distrec.inputs.scenes.listing import list_scenes
from distrec.labels.shapes import bounds_of
from distrec.report.page import write_report
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES
from distrec.teach.crops import crowding
from distrec.teach.page import write_teaching_page

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLOURS = 255  # a palette makes the files a third of the size
ROOM_PX = 6  # round each box
TO_SCREEN = "([x, y]) => (({ x, y }) => [x, y])(new DOMPoint(x, y).matrixTransform(stage.canvas.getScreenCTM()))"


def save(picture: Image.Image, name: str) -> None:
    picture.convert("RGB").quantize(COLOURS, Image.Quantize.FASTOCTREE).save(
        DOCS / f"tutorial-{name}.png", optimize=True
    )


def teach(page: Page, folder: Path) -> None:
    """Mark the least crowded example of each model, and save them."""
    page.goto(write_teaching_page(list_scenes(folder / "scenes"), folder / "teach").as_uri())
    examples = {}
    for number, image in enumerate(read_truth(folder / "truth.json").images):
        for label, missing in zip(
            image.labels, crowding([replace(one, visible=None) for one in image.labels], *image.size), strict=True
        ):
            examples.setdefault(label.model, []).append((missing, number, bounds_of(label).tolist()))
    for name, some in examples.items():
        _, number, bounds = min(some)
        page.select_option("#scene", index=number)
        for corner in np.reshape(bounds, (2, 2)) + np.array([[-ROOM_PX], [ROOM_PX]]):
            page.mouse.click(*page.evaluate(TO_SCREEN, corner.tolist()))
        page.keyboard.type(f"{name}\n")
    save(Image.open(io.BytesIO(page.screenshot())), "teach")
    (folder / "models.yaml").write_text(page.text_content("#yaml"))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        write_set(folder, pictures("parts", 3, seed=2), [STYLES["plain"], STYLES["unknown"]], 6, seed=2)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 560})
        teach(page, folder)
        run = distrec.run(folder / "models.yaml", folder / "scenes", folder / "run", scale=(0.5, 2))
        page.goto(write_report(run).as_uri())
        page.focus(".open")
        page.evaluate("document.getElementById('gallery').scrollIntoView()")
        save(Image.open(io.BytesIO(page.screenshot())), "review")
        found = [(record.ref.name, one) for record in run for one in run.detections(record) if one.occluded_by]
        scene, instance = min(found, key=lambda one: abs(one[1].visible - 0.65))
        save(Image.fromarray(explain_instance(run, scene, instance.index).picture), "explain")


if __name__ == "__main__":
    main()
