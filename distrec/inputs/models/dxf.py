"""Models from DXF drawings, read by ezdxf."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from distrec.inputs.models import linework
from distrec.inputs.models.linework import Rendering

LINE_WIDTH_PX = 2  # as rendered: closes gaps between lines of up to about 0.2% of the part's size
CHORD_ERROR_PX = 0.05  # as rendered: how far the straight pieces of a curve stray from it
_FRACTION_BITS = 8  # of OpenCV's fixed-point coordinates
_BINARY_SIGNATURE = b"AutoCAD Binary DXF"
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
_CONSTRUCTION_LINES = re.compile("CENTER|HIDDEN|DASH|DOT|PHANTOM|DIVIDE|BORDER|ACAD_ISO", re.IGNORECASE)


def render_dxf(data: bytes, pixels_per_unit: float | None, layers: tuple[str, ...] | None) -> Rendering:
    """Render what the solid lines of the model space enclose, seen from above. The picture is their bounding box."""
    try:
        from ezdxf import path, recover
        from ezdxf.document import Drawing
        from ezdxf.lldxf.tagger import binary_tags_loader
    except ImportError as error:
        raise ValueError("DXF drawings need ezdxf: pip install ezdxf") from error

    binary = data.startswith(_BINARY_SIGNATURE)
    document = Drawing.load(binary_tags_loader(data)) if binary else recover.read(io.BytesIO(data))[0]
    drawn = list(_solid_lines(document.modelspace(), document, "0"))
    present = sorted({layer for layer, _ in drawn})
    if missing := {layer.lower() for layer in layers or ()} - {layer.lower() for layer in present}:
        raise ValueError(f"no lines on the layer {min(missing)!r}; the layers with lines are {', '.join(present)}")
    chosen = {layer.lower() for layer in layers or present}
    paths = [
        each
        for layer, entity in drawn
        if layer.lower() in chosen
        for each in (path.from_hatch(entity) if entity.dxftype() == "HATCH" else [path.make_path(entity)])
        if len(each)
    ]
    bounds = path.bbox(paths)
    if not paths or min(bounds.size.x, bounds.size.y) <= 0:
        raise ValueError("the drawing is blank: its model space has no lines, arcs, circles, splines or polylines")
    scale = pixels_per_unit or 1.0
    size = (bounds.size.x * scale, bounds.size.y * scale)
    patch, (width, height) = linework.patch_around(0, 0, *size)
    ink = np.zeros((height, width), np.uint8)
    for each in paths:
        points = np.array([(point.x, point.y) for point in each.flattening(CHORD_ERROR_PX / (patch.density * scale))])
        points = (points - (bounds.extmin.x, bounds.extmax.y)) * (scale, -scale)  # a drawing's y runs up
        centres = (points - (patch.left, patch.top)) * patch.density - 0.5
        fixed = np.round(centres * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(ink, [fixed], False, 255, LINE_WIDTH_PX, cv2.LINE_AA, _FRACTION_BITS)
    cover = linework.enclosed(ink > 127)
    if cover.max() <= 0.5:
        raise ValueError("its lines enclose nothing; close the gaps in the outline")
    return Rendering(size, patch, cover, linework.plain_colours(cover))


def _solid_lines(entities: Iterable[Any], document: Any, block_layer: str) -> Iterator[tuple[str, Any]]:
    """Yield visible curves and hatches with their layers: no text, dimensions, centre lines or hidden edges."""
    for entity in entities:
        kind = entity.dxftype()
        if kind not in (*_CURVES, "HATCH", "INSERT") or entity.dxf.get("invisible"):
            continue
        name = block_layer if entity.dxf.layer == "0" else entity.dxf.layer
        layer = document.layers.get(name) if name in document.layers else None
        linetype = entity.dxf.linetype
        if layer is not None and linetype.upper() == "BYLAYER":
            linetype = layer.dxf.linetype
        if _CONSTRUCTION_LINES.search(linetype) or (layer is not None and (layer.is_off() or layer.is_frozen())):
            continue
        if kind == "INSERT":
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _solid_lines(copy.virtual_entities(), document, name)
        elif kind != "POLYLINE" or entity.is_2d_polyline or entity.is_3d_polyline:  # the others are meshes
            yield name, entity
