"""What is understood of a library: symmetry, cues, twins and templates."""

from dataclasses import replace

import numpy as np
import pytest

from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE
from distrec.core.poses import apply
from distrec.core.settings import Search
from distrec.library.cells import MIN_TEXTURE, texture_of
from distrec.library.describe import describe
from distrec.library.edge_templates import NORMAL_X, NORMAL_Y, ON_CONTOUR, SIZES_PX, X, Y
from distrec.library.patches import SIDE_STEP_PX
from distrec.library.references import picture_of
from distrec.matching.templates import templates_of
from distrec.synth.machine_parts import draw_parts
from distrec.synth.sketch import cut_out, polar
from tests import hardware
from tests.cards import HEIGHT, WIDTH, card
from tests.drawing import models_of, parts
from tests.warps import reference_of

pytestmark = pytest.mark.kernels


def entry_of(model, **options):
    return describe([model], Search(**options)).catalogue[0]


@pytest.mark.parametrize(
    ("part", "order"),
    [("washer", 0), ("nut", 6), ("gear-13", 13), ("plate-4-holes", 2), ("plate-3-holes", 1), ("cam", 1)],
)
def test_symmetry_of_a_drawing(part, order):
    assert entry_of(parts()[part]).symmetry == order


@pytest.mark.parametrize("angle", [10, 47])
@pytest.mark.parametrize(
    ("picture", "order"),
    [(hardware.WASHER, 0), (hardware.NUT, 6), (hardware.TOOTHED_WASHER, 13), (hardware.bolt(60), 1)],
    ids=["washer", "nut", "toothed washer", "bolt"],
)
def test_symmetry_of_a_shaded_and_noisy_photograph(picture, order, angle):
    assert entry_of(*models_of(part=hardware.snapshot(picture, angle))).symmetry == order


def test_a_mark_breaks_symmetry_unless_only_the_shape_counts_or_the_user_says_so():
    picture = cut_out([polar(50)])
    picture[25:45, 50:62, :3] = 240
    (dial,) = models_of(dial=picture)
    assert (reference_of(dial).symmetry, reference_of(dial).contour_symmetry) == (1, 0)
    assert entry_of(dial, cues="outline").symmetry == 0
    assert entry_of(replace(dial, symmetry=4)).symmetry == 4


def test_a_mirror_image_is_sought_only_if_it_is_no_turn_of_the_model():
    references = describe([parts()["hook"], parts()["link"]], Search(mirror=True)).references
    assert [(one.entry, one.mirrored) for one in references] == [(0, False), (0, True), (1, False)]


def test_a_plain_picture_has_no_print():
    (printed,) = models_of(card=card(0))
    shaded = np.tile(np.linspace(60, 200, WIDTH).astype(np.uint8)[:, None], (HEIGHT, 1, 3))
    views = replace(printed.views[0], pixels=shaded), printed.views[0]
    assert texture_of(picture_of(views[0])) < MIN_TEXTURE < texture_of(picture_of(views[1]))
    assert (entry_of(printed).cues, entry_of(parts()["key"]).cues) == (APPEARANCE_CUE, OUTLINE_CUE)


def test_twins_are_paired_with_the_turn_that_lays_one_on_the_other():
    drawings = draw_parts()
    models = models_of(key=drawings["key"], hook=drawings["hook"], turned=np.rot90(drawings["key"]).copy())
    twins = describe(models, Search()).twins
    assert [twins.reference[twins.of(k)].tolist() for k in range(3)] == [[2], [], [0]]
    assert twins.rotor == pytest.approx([1j, -1j], abs=0.04)


def test_a_rings_edge_templates_lie_on_it_point_outward_and_start_evenly_spread():
    reference = reference_of(parts()["washer"])
    edges = templates_of(reference).edges
    for size_px, points, count in list(zip(SIZES_PX, edges.points, edges.counts, strict=False))[2:]:
        places, normals = (points[x, :count] + 1j * points[y, :count] for x, y in ((X, Y), (NORMAL_X, NORMAL_Y)))
        is_outer = abs(places) * reference.unit > 33
        assert abs(abs(places) - np.where(is_outer, 46, 21) / reference.unit).max() * size_px < 0.4
        assert ((normals * places.conj()).real / abs(places) * np.where(is_outer, 1, -1)).min() > 0.95
        assert points[ON_CONTOUR, :count].all()
        assert abs(places[:, None] - places[:16]).min(axis=1).max() < 0.35


@pytest.mark.parametrize("name", ["rod", "wedge", "washer"])
def test_each_patch_holds_the_whole_object_in_a_size_that_the_network_can_halve(name):
    reference = reference_of(parts()[name])
    templates = templates_of(reference)
    for patch in templates.patches:
        size = np.array(patch.planes.shape[1::-1])
        corners = apply(np.linalg.inv(patch.to_units), templates.hull)
        assert not (size % SIDE_STEP_PX).any() and (corners > 0).all() and (corners < size).all()
        area = patch.cell_weights.sum() * abs(np.linalg.det(patch.from_cells))
        assert area == pytest.approx(reference.shape.area / reference.unit**2, rel=0.05)
