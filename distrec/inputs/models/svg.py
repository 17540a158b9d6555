"""Models from SVG drawings, rendered by resvg."""

import io
import math
import re
from xml.etree import ElementTree

import cv2
import numpy as np
from PIL import Image

from distrec.core.arrays import Bools, Floats, Pixels
from distrec.core.poses import similarity
from distrec.inputs.models import linework, silhouettes
from distrec.inputs.models.background import Tone
from distrec.inputs.models.linework import Rendering
from distrec.inputs.models.patches import Patch
from distrec.inputs.models.pieces import border_of, grown, tidied
from distrec.inputs.samples import laid_on

FILLED_SHARE = 0.1  # a drawing whose fills, such as arrowheads, cover less of what its lines enclose is a line drawing
PAPER_TOLERANCE = 8  # grey levels within which a fill is the paper's colour, and so no fill
_NAMESPACE = "http://www.w3.org/2000/svg"
_CSS_PIXELS = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}
_LENGTH = re.compile(rf"\s*([\d.eE+-]+)\s*({'|'.join(_CSS_PIXELS)})\s*")
_WHITE = np.full(3, 255, np.uint8)


def render_svg(data: bytes, pixels_per_unit: float | None) -> Rendering:
    """Render the object in a drawing: its filled shapes, or else what its lines enclose. Text is left out."""
    root = ElementTree.fromstring(data)
    size = _set_size(root, pixels_per_unit)
    to_picture = _from_view_box(root, size)
    page = Patch(linework.RENDER_SIDE_PX / max(size))
    survey = _rendered(root, page, (math.ceil(size[0] * page.density), math.ceil(size[1] * page.density)))
    inner = survey[:-1, :-1]  # the page may end within the last row and column
    on_paper = inner.size > 0 and inner[..., 3].min() == 255 and (inner != inner[0, 0]).any()
    paper = inner[0, 0, :3] if on_paper and _differs(border_of(inner)[None, :, :3], _WHITE).all() else _WHITE
    drawn = _differs(laid_on(paper, survey), paper) if on_paper else survey[..., 3] > 0
    if not drawn.any():
        raise ValueError("the drawing is blank")
    patch, extent = linework.patch_around(*np.array(cv2.boundingRect(grown(drawn).astype(np.uint8))) / page.density)

    ink = _rendered(root, patch, extent, "fill: none")[..., 3] > 0
    if ink.any():
        cover = linework.enclosed(ink)
        fills = _differs(laid_on(paper, _rendered(root, patch, extent, "stroke: none")), paper)
        if np.count_nonzero(fills) < FILLED_SHARE * cover.sum():
            return Rendering(size, patch, cover, linework.plain_colours(cover), to_picture)
    channels = _rendered(root, patch, extent)
    colours = laid_on(paper, channels)
    return Rendering(size, patch, _filled_coverage(channels, colours, paper, on_paper), colours, to_picture)


def _filled_coverage(channels: Pixels, colours: Pixels, paper: Pixels, on_paper: bool) -> Floats:
    """Beside a single other colour, shapes in the paper's colour are holes; in a coloured drawing they are print."""
    if _differs(colours, paper).any():
        tone: Tone = "light" if paper.mean() >= 128 else "dark"
        cover = silhouettes.two_tone_coverage(colours.astype(np.float32), tone)
        if cover is not None:
            return tidied(cover)
    return silhouettes.alpha_coverage(_differs(colours, paper) * np.uint8(255) if on_paper else channels[..., 3])


def _set_size(root: ElementTree.Element, pixels_per_unit: float | None) -> tuple[float, float]:
    """State the drawing's size in picture pixels: by its units if they are given a size, else as a browser would."""
    lengths = [_LENGTH.fullmatch(root.get(side, "")) for side in ("width", "height")]
    stated = [float(length[1]) * _CSS_PIXELS[length[2]] if length else 0.0 for length in lengths]
    box = [float(number) for number in root.get("viewBox", "").replace(",", " ").split()] or [0, 0, *stated]
    if len(box) != 4 or min(box[2:]) <= 0:
        raise ValueError("the drawing needs a viewBox, or a width and a height")
    units = np.array(box[2:], float)
    scales = [side / extent for side, extent in zip(stated, units, strict=True) if side]
    width, height = units * (pixels_per_unit or min(scales, default=1.0))
    if not pixels_per_unit:
        width, height = stated[0] or width, stated[1] or height
    root.attrib.update(viewBox=" ".join(map(str, box)), width=str(width), height=str(height), overflow="visible")
    return float(width), float(height)


def _from_view_box(root: ElementTree.Element, size: tuple[float, float]) -> Floats:
    """(3, 3) from the drawing's coordinates to its picture, in which the viewBox is centred."""
    corner, extent = np.array(root.attrib["viewBox"].split(), float).reshape(2, 2)
    scale = float((size / extent).min())
    x, y = np.array(size) / 2 - scale * (corner + extent / 2)
    return similarity(0, scale, x, y)


def _rendered(root: ElementTree.Element, patch: Patch, size: tuple[int, int], style: str = "") -> Pixels:
    """Render a patch as RGBA, with a style forced on every element."""
    try:
        import resvg_py
    except ImportError as error:
        raise ValueError("SVG drawings need resvg: pip install resvg-py") from error

    window = f"{patch.left} {patch.top} {size[0] / patch.density} {size[1] / patch.density}"
    drawing = ElementTree.tostring(root, encoding="unicode")
    png = resvg_py.svg_to_bytes(
        f'<svg xmlns="{_NAMESPACE}" width="{size[0]}" height="{size[1]}" viewBox="{window}">{drawing}</svg>',
        style_sheet=f"* {{ {style} !important }}" if style else None,
        skip_system_fonts=True,  # leaves text out: labels are no part of the object, and fonts differ by machine
        dpi=_CSS_PIXELS["in"],
    )
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"))


def _differs(colours: Pixels, paper: Pixels) -> Bools:
    return np.abs(colours - paper.astype(np.int16)).max(axis=2) > PAPER_TOLERANCE
