"""PDF pages."""

import numpy as np
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from distrec.core.errors import DistrecError
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.scenes.listing import list_scenes, scene_size
from tests.containers.writers import failures, is_like, outcomes, picture

SCAN = np.random.default_rng(0).integers(0, 256, (211, 307, 3), np.uint8)


def scanned(canvas, dpi):
    size = 307 * 72 / dpi, 211 * 72 / dpi
    canvas.setPageSize(size)
    canvas.drawImage(ImageReader(Image.fromarray(SCAN)), 0, 0, *size)


@pytest.mark.parametrize("dpi", [72, 96, 150, 300, 413])
def test_a_scan_gives_its_own_pixels_also_under_recognised_text(tmp_path, dpi):
    canvas = Canvas(str(tmp_path / "scan.pdf"))
    scanned(canvas, dpi)
    text = canvas.beginText(5, 5)
    text.setTextRenderMode(3)
    text.textLine("recognised")
    canvas.drawText(text)
    canvas.save()
    assert np.array_equal(outcomes(tmp_path)["scan.pdf"], SCAN)


def test_pages_come_in_their_order(tmp_path):
    first, *others = (Image.fromarray(picture(seed)) for seed in range(12))
    first.save(tmp_path / "scan.pdf", save_all=True, append_images=others, resolution=300, quality=95)
    found = outcomes(tmp_path)
    assert list(found) == [f"scan.pdf#{page}" for page in range(12)]
    assert all(is_like(pixels, picture(page)) for page, pixels in enumerate(found.values()))


@pytest.mark.parametrize("dpi", [100, 200])
def test_other_pages_are_drawn_at_the_resolution_asked_for(tmp_path, dpi):
    canvas = Canvas(str(tmp_path / "a.pdf"), (144, 72))
    canvas.setFillColorRGB(1, 0, 0)
    canvas.rect(0, 36, 72, 36, stroke=0, fill=1)
    canvas.showPage()
    scanned(canvas, 150)
    canvas.drawString(5, 5, "stamped")
    canvas.showPage()
    canvas.setPageSize((10**5, 10**5))
    canvas.showPage()
    canvas.save()
    found = outcomes(tmp_path, sampling=Sampling(dpi=dpi))
    drawing = np.full((dpi, 2 * dpi, 3), 255, np.uint8)
    drawing[: dpi // 2, :dpi] = 255, 0, 0
    assert is_like(found["a.pdf#0"], drawing)
    assert found["a.pdf#1"].shape[1] == round(307 * max(dpi / 150, 1))
    assert "more than the limit" in found["a.pdf#2"]


def test_a_scan_is_known_inside_a_form_and_on_a_turned_page(tmp_path):
    canvas = Canvas(str(tmp_path / ".plain.pdf"), (30.7, 21.1))
    canvas.beginForm("scan", 0, 0, 307, 211)
    canvas.drawImage(ImageReader(Image.fromarray(SCAN)), 0, 0, 307, 211)
    canvas.endForm()
    canvas.scale(0.1, 0.1)
    canvas.doForm("scan")
    canvas.save()
    (tmp_path / "a.pdf").write_bytes((tmp_path / ".plain.pdf").read_bytes().replace(b"/Rotate 0 ", b"/Rotate 90"))
    assert scene_size(list_scenes(tmp_path)[0]) == (211, 307)
    assert np.array_equal(outcomes(tmp_path)["a.pdf"], np.rot90(SCAN, -1))


def test_a_damaged_page_costs_only_itself_and_a_password_is_named(tmp_path):
    first, *others = (Image.fromarray(picture(seed)) for seed in range(3))
    first.save(tmp_path / "a.pdf", save_all=True, append_images=others)
    (tmp_path / "a.pdf").write_bytes((tmp_path / "a.pdf").read_bytes().replace(b"\xff\xd8\xff", b"???", 1))
    canvas = Canvas(str(tmp_path / "b.pdf"), encrypt="word")
    canvas.showPage()
    canvas.save()
    found = failures(outcomes(tmp_path))
    assert list(found) == ["a.pdf#0", "b.pdf"]
    assert "damaged" in found["a.pdf#0"] and "password" in found["b.pdf"]


@pytest.mark.parametrize("options", [{"dpi": 0}, {"dpi": np.nan}, {"every_s": -1}, {"every_s": np.inf}])
def test_impossible_options_are_refused(options):
    with pytest.raises(DistrecError, match="must be"):
        Sampling(**options)
