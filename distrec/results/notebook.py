"""How detections show in a notebook."""

import base64
import io
from html import escape

from PIL import Image

from distrec.results import table
from distrec.results.drawing import draw
from distrec.results.scene_instances import SceneInstances

PICTURE_SIDE_PX = 1000  # about the width of a cell
SHOWN_ROWS = 30  # about a screen
SHOWN_COLUMNS = slice(1, 12)  # from `instance` to `cut_by_frame`


def as_html(detections: SceneInstances) -> str:
    """The drawn scene, if its pixels are at hand, above the first rows of its table."""
    parts = [f"<p>{escape(repr(detections).strip('<>'))}</p>"]
    if detections.pixels is not None:
        jpeg = io.BytesIO()
        Image.fromarray(draw(detections, detections.pixels, PICTURE_SIDE_PX)).save(jpeg, "JPEG", quality=90)
        parts.append(f'<img alt="the scene" src="data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}">')
    lines = [("th", table.columns()), *(("td", record) for record in table.records(detections)[:SHOWN_ROWS])]
    parts.append("<table>")
    for tag, values in lines:
        parts += ["<tr>", *(f"<{tag}>{escape(str(value))}</{tag}>" for value in values[SHOWN_COLUMNS]), "</tr>"]
    parts.append("</table>")
    if len(detections) > SHOWN_ROWS:
        parts.append(f"<p>and {len(detections) - SHOWN_ROWS} more; to_pandas() gives them all</p>")
    return "".join(parts)
