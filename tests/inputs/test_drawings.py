import sys

import ezdxf
import numpy as np
import pytest

from distrec.core.errors import DistrecError
from distrec.inputs.models.folder import load_models
from tests.inputs import parts
from tests.inputs.parts import assert_outline

RINGS = parts.placed(parts.bracket(), 0, (60, 45))  # its bounding box starts at 0, 0
PATH = "M0 0H120V40H45V90H0Z"
HOLE = "M13 23a11 11 0 1 0 22 0a11 11 0 1 0-22 0Z"
FILLED = f'<path d="{PATH}{HOLE}" fill-rule="evenodd"/>'


def view_of(path, settings="{}"):
    (path.parent / "models.yaml").write_text(f"{path.stem}: {settings}")
    return load_models(path.parent)[0].views[0]


def svg(folder, content, size='width="120" height="90"'):
    (folder / "part.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{content}</svg>')
    return folder / "part.svg"


def dxf(folder, *steps, fmt="asc"):
    document = ezdxf.new(setup=["linetypes"])
    for step in steps:
        step(document.modelspace())
    document.saveas(folder / "part.dxf", fmt=fmt)
    return folder / "part.dxf"


def polyline(space):
    """A drawing's y runs up, and its origin lies anywhere."""
    space.add_lwpolyline(RINGS[0] * (1, -1) + (500, 300), close=True)
    space.add_circle((524, 277), 11)


def loose_lines(space):
    corners = RINGS[0] * (1, -1)
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        space.add_line(start, end + 0.02)
    space.add_arc((24, -23), 11, 0, 180)
    space.add_arc((24, -23), 11, 180, 360)


def block(space):
    polyline(space.doc.blocks.new("part"))
    space.add_blockref("part", (-70, 10))


def notes(space):
    space.add_text("120 mm").set_placement((520, 310))
    space.add_line((480, 277), (640, 277), dxfattribs={"linetype": "CENTER"})
    space.add_linear_dim((500, 320), (500, 300), (620, 300)).render()


def notes_in_german(space):
    """Told from the part by their pattern, whoever it is inherited from, or by their layer."""
    space.doc.linetypes.add("VERDECKT", [3.0, 2.0, -1.0])
    space.doc.layers.add("Kanten", linetype="VERDECKT")
    space.doc.blocks.new("bohrung").add_circle((0, 0), 3, dxfattribs={"linetype": "BYBLOCK"})
    space.add_blockref("bohrung", (545, 290), dxfattribs={"linetype": "VERDECKT"})
    for x, layer in ((555, "Kanten"), (565, "Defpoints"), (575, "IV_BEND_DOWN")):
        space.add_circle((x, 290), 3, dxfattribs={"layer": layer})


def solid_under_a_dashed_name(space):
    space.doc.linetypes.add("BORDER_SOLID", [0.0])
    polyline(space)
    for entity in space:
        entity.dxf.linetype = "BORDER_SOLID"


def border(space):
    space.add_lwpolyline([(400, 100), (700, 100), (700, 400), (400, 400)], close=True, dxfattribs={"layer": "Sheet"})


@pytest.mark.parametrize(
    "content",
    [
        FILLED,
        f'<g fill="white">{FILLED}</g>',
        f'<rect width="120" height="90" fill="white"/><path d="{PATH}"/><circle cx="24" cy="23" r="11" fill="#fff"/>',
        f'<path d="{PATH}{HOLE}" style="fill:none;stroke:red;stroke-width:0.5"/>',
        f'<g transform="rotate(90)"><g transform="rotate(-90)">{FILLED}</g></g><text x="60" y="80">M8</text>',
    ],
    ids=["filled", "white", "on paper", "lines", "groups and text"],
)
def test_an_svg_gives_its_outline_and_holes(tmp_path, content):
    assert_outline(view_of(svg(tmp_path, content)), RINGS, 0.3)


@pytest.mark.parametrize(
    "size, settings, scale",
    [
        ('viewBox="0 0 120 90"', "{}", 1),
        ('width="120mm" height="90mm" viewBox="0 0 120 90"', "{}", 96 / 25.4),
        ('width="120mm" height="90mm" viewBox="0 0 120 90"', "{pixels_per_unit: 2.5}", 2.5),
    ],
)
def test_an_svg_has_the_size_of_its_units_or_else_that_in_a_browser(tmp_path, size, settings, scale):
    assert_outline(view_of(svg(tmp_path, FILLED, size), settings), [ring * scale for ring in RINGS], 0.1 * scale)


@pytest.mark.parametrize(
    "steps",
    [[polyline], [loose_lines], [block], [polyline, notes], [polyline, notes_in_german], [solid_under_a_dashed_name]],
)
def test_a_dxf_gives_its_outline_and_holes(tmp_path, steps):
    assert_outline(view_of(dxf(tmp_path, *steps)), RINGS, 0.3)


def test_the_bend_lines_of_a_flat_box_make_no_hole(tmp_path):
    corners = np.array([(0, 0), (120, 0), (120, 90), (0, 90)])

    def flat_box(space):
        space.add_lwpolyline(corners, close=True)
        for start, end in (((20, 0), (20, 90)), ((100, 0), (100, 90)), ((0, 20), (120, 20)), ((0, 70), (120, 70))):
            space.add_line(start, end)
        space.add_circle((20, 45), 8)

    outer, hole = view_of(dxf(tmp_path, flat_box)).shape.rings
    np.testing.assert_allclose([np.ptp(outer, axis=0), np.ptp(hole, axis=0)], [(120, 90), (16, 16)], atol=0.5)


def test_a_binary_dxf_takes_pixels_per_unit_and_layers(tmp_path):
    path = dxf(tmp_path, polyline, border, fmt="bin")
    assert_outline(view_of(path, "{pixels_per_unit: 3, layers: 0}"), [3 * ring for ring in RINGS], 0.9)
    with pytest.raises(DistrecError, match=r"part\.dxf: no lines on the layer 'cut'.* 0, Sheet"):
        view_of(path, "{layers: [cut]}")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda folder: svg(folder, ""), "blank"),
        (lambda folder: svg(folder, "<path"), "not well-formed"),
        (lambda folder: svg(folder, FILLED, ""), "needs a viewBox"),
        (dxf, "blank"),
        (lambda folder: dxf(folder, lambda space: space.add_lwpolyline(RINGS[0])), "close the gaps"),
    ],
)
def test_a_drawing_without_a_part_is_refused_by_name(tmp_path, make, cause):
    with pytest.raises(DistrecError, match=rf"part\.(svg|dxf): .*{cause}"):
        view_of(make(tmp_path))


@pytest.mark.parametrize("module, package", [("resvg_py", "resvg-py"), ("ezdxf", "ezdxf")])
def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch, module, package):
    path = dxf(tmp_path, polyline) if module == "ezdxf" else svg(tmp_path, FILLED)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DistrecError, match=f"pip install {package}"):
        view_of(path)


def test_points_are_in_a_drawings_own_coordinates(tmp_path):
    (tmp_path / "svg").mkdir(), (tmp_path / "dxf").mkdir()
    for path, settings in (
        (dxf(tmp_path / "dxf", polyline), "{pixels_per_unit: 2, points: {pin: [524, 277]}}"),
        (
            svg(tmp_path / "svg", FILLED, 'width="400" height="200" viewBox="-9 -5 140 100"'),
            "{points: {pin: [24, 23]}}",
        ),
    ):
        view = view_of(path, settings)
        hole = view.shape.rings[1]
        assert view.points[0][1:] == pytest.approx((hole.min(axis=0) + hole.max(axis=0)) / 2, abs=0.2)
