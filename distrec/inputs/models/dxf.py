"""Models from DXF drawings, read by ezdxf."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.core.poses import apply
from distrec.inputs.models import linework
from distrec.inputs.models.linework import Rendering

LINE_WIDTH_PX = 2  # as rendered: closes gaps between lines of up to about 0.2% of the part's size
CHORD_ERROR_PX = 0.05  # as rendered: how far the straight pieces of a curve stray from it
_FRACTION_BITS = 8  # of OpenCV's fixed-point coordinates
_BINARY_SIGNATURE = b"AutoCAD Binary DXF"
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
ON_OUTLINE_PX = 3  # as rendered: how far inside the outline a line may end and still meet it
_DASH_TAG = 49  # the group code of each dash, dot and gap of a linetype; gaps are negative
# AutoCAD's layer for what is never printed, and the layers on which sheet metal programs put their bend lines.
_NOTE_LAYERS = re.compile(r"defpoints|(iv_|sheetmetal_)?bend([_ -]?(lines?|up|down|extents?|tangent))*", re.IGNORECASE)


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
    drawn = list(_solid_lines(document.modelspace(), document, "0", "Continuous"))
    present = sorted({layer for layer, _ in drawn})
    if missing := {layer.lower() for layer in layers or ()} - {layer.lower() for layer in present}:
        raise ValueError(f"no lines on the layer {min(missing)!r}; the layers with lines are {', '.join(present)}")
    chosen = {layer.lower() for layer in layers or filterfalse(_NOTE_LAYERS.fullmatch, present)}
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
    to_picture = np.array([[scale, 0, -scale * bounds.extmin.x], [0, -scale, scale * bounds.extmax.y], [0, 0, 1]])
    lines = []
    for each in paths:
        points = np.array([(point.x, point.y) for point in each.flattening(CHORD_ERROR_PX / (patch.density * scale))])
        points = apply(to_picture, points)  # a drawing's y runs up
        lines.append((points - (patch.left, patch.top)) * patch.density - 0.5)
    cover = linework.enclosed(_ink(_without_bends(lines, width, height), width, height))
    if cover.max() <= 0.5:
        raise ValueError("its lines enclose nothing; close the gaps in the outline")
    return Rendering(size, patch, cover, linework.plain_colours(cover), to_picture)


def _ink(lines: list[Floats], width: int, height: int) -> Bools:
    ink = np.zeros((height, width), np.uint8)
    for line in lines:
        fixed = np.round(line * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(ink, [fixed], False, 255, LINE_WIDTH_PX, cv2.LINE_AA, _FRACTION_BITS)
    return ink > 127


def _without_bends(lines: list[Floats], width: int, height: int) -> list[Floats]:
    """Leave out straight lines that cross the part from its outline to its outline: no cut can, or it would be two."""
    whole = _ink(lines, width, height).astype(np.uint8)
    cv2.drawContours(whole, cv2.findContours(whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, cv2.FILLED)
    is_inside = cv2.distanceTransform(whole, cv2.DIST_L2, 5) > LINE_WIDTH_PX + ON_OUTLINE_PX

    def is_bend(line: Floats) -> bool:
        columns, rows = np.rint([line[0], line.mean(axis=0), line[-1]]).astype(int).T
        return len(line) == 2 and is_inside[rows, columns].tolist() == [False, True, False]

    return list(filterfalse(is_bend, lines))


def _solid_lines(
    entities: Iterable[Any], document: Any, block_layer: str, block_linetype: str
) -> Iterator[tuple[str, Any]]:
    """Yield visible curves and hatches with their layers: no text, dimensions, centre lines or hidden edges."""
    for entity in entities:
        kind = entity.dxftype()
        if kind not in (*_CURVES, "HATCH", "INSERT") or entity.dxf.get("invisible"):
            continue
        name = block_layer if entity.dxf.layer == "0" else entity.dxf.layer
        layer = document.layers.get(name) if name in document.layers else None
        if layer is not None and (layer.is_off() or layer.is_frozen()):
            continue
        inherited = {"BYLAYER": "Continuous" if layer is None else layer.dxf.linetype, "BYBLOCK": block_linetype}
        linetype = inherited.get(entity.dxf.linetype.upper(), entity.dxf.linetype)
        if kind == "INSERT":
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _solid_lines(copy.virtual_entities(), document, name, linetype)
        elif kind == "POLYLINE" and not (entity.is_2d_polyline or entity.is_3d_polyline):
            continue  # a mesh
        elif not _has_gaps(linetype, document):
            yield name, entity


def _has_gaps(linetype: str, document: Any) -> bool:
    """By its pattern, as its name may be in any language. CAD programs draw a linetype that is not defined as solid."""
    if linetype not in document.linetypes:
        return False
    return any(tag.code == _DASH_TAG and tag.value < 0 for tag in document.linetypes.get(linetype).pattern_tags.tags)
