"""The pages of a PDF, drawn by PDFium."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from distrec.core.arrays import Pixels
from distrec.inputs import samples
from distrec.inputs.containers.parts import Sheet
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.containers.sources import Source
from distrec.inputs.extras import reader

SUFFIXES = (".pdf",)
POINTS_PER_INCH = 72
SCANNED_SHARE = 0.5  # of a page, at least, that the picture of a scan covers

_one_thread = threading.Lock()  # PDFium allows no more, even for different documents


class Pdf:
    def __init__(self, source: Source) -> None:
        self._pdfium = reader("pypdfium2", "PDF files", "pypdfium2")
        self._source = source

    def sheets(self, sampling: Sampling) -> list[Sheet]:
        with self._document() as document:
            return [Sheet(page, f"{sampling.dpi:g}") for page in range(len(document))]

    def size(self, sheet: Sheet) -> tuple[int, int]:
        with self._page(sheet) as (_, size):
            return size

    def pixels(self, sheet: Sheet) -> Pixels:
        raw, new_bitmap = self._pdfium.raw, self._pdfium.PdfBitmap.new_native
        with self._page(sheet) as (page, size), closing(new_bitmap(*size, raw.FPDFBitmap_BGR)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
            raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *size, 0, raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER)
            drawn = np.array(bitmap.to_numpy())
        return samples.compact(drawn)

    @contextmanager
    def _document(self) -> Iterator[Any]:
        with _one_thread:
            try:
                document = self._pdfium.PdfDocument(self._source.open())
            except self._pdfium.PdfiumError as error:
                if error.err_code == self._pdfium.raw.FPDF_ERR_PASSWORD:
                    raise ValueError("it needs a password; save a copy without one") from error
                raise ValueError("it is truncated, or not a PDF file") from error
            with closing(document):
                yield document

    @contextmanager
    def _page(self, sheet: Sheet) -> Iterator[tuple[Any, tuple[int, int]]]:
        """A page, and the size in pixels at which it is searched."""
        with self._document() as document:
            try:
                page = document[sheet.page]
            except self._pdfium.PdfiumError as error:
                raise ValueError("the page is damaged") from error
            zoom = self._zoom(page, float(sheet.address) / POINTS_PER_INCH)
            width, height = (max(round(side * zoom), 1) for side in page.get_size())
            samples.check_size(width, height)
            yield page, (width, height)

    def _zoom(self, page: Any, asked: float) -> float:
        """Pixels per point: a scan's own, but no fewer than `asked` if text or drawings show beside it."""
        raw, scans, is_drawn_on = self._pdfium.raw, [], False
        for each in page.get_objects():
            if each.type == raw.FPDF_PAGEOBJ_IMAGE:
                columns, rows = each.get_px_size()
                samples.check_size(columns, rows)
                width, height = _sides_on_page(each)
                if width * height >= SCANNED_SHARE * math.prod(page.get_size()):
                    if not each.get_metadata().bits_per_pixel:  # PDFium would draw a blank page
                        raise ValueError("the page's picture is damaged")
                    scans.append(max(columns / width, rows / height))
            elif each.type == raw.FPDF_PAGEOBJ_TEXT:  # what OCR adds to a scan is invisible
                is_drawn_on |= raw.FPDFTextObj_GetTextRenderMode(each) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
            else:
                is_drawn_on |= each.type != raw.FPDF_PAGEOBJ_FORM
        return max([*scans, asked] if is_drawn_on or not scans else scans)


def _sides_on_page(image: Any) -> tuple[float, float]:
    matrix, form = image.get_matrix(), image.container
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    return math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
