import sys
from dataclasses import replace

import numpy as np
import pytest

from distrec.core.errors import DistrecError
from distrec.core.shapes import Shape, signed_area
from distrec.results import table
from distrec.results.detections import Detections
from distrec.results.drawing import PALETTE
from distrec.results.strokes import strokes
from tests.results.piles import BAR, CATALOGUE, PLATE, WASHER, at, findings_of, pile, rectangle

GREY = np.full((150, 200), 128, np.uint8)


def test_visible_is_whole_less_what_lies_on_it_and_its_covers():
    findings = findings_of(
        [(PLATE, at(20, 30), 0.9), (BAR, at(40, 10), 0.7)], [(1, 0)], [(0, rectangle(70, 0, 30, 40))]
    )
    plate, bar = Detections(findings, CATALOGUE)
    expected = np.zeros((150, 200), bool)
    expected[30:70, 20:80] = True
    assert np.array_equal(plate.whole_mask(), expected)
    expected[:, 40:50] = expected[:40, 70:] = False
    assert np.array_equal(plate.visible_mask(), expected)
    assert (plate.visible, plate.occluded_by) == (1900 / 2400, (1,))
    assert (bar.visible, bar.occluded_by) == (1.0, ())


def test_an_object_shows_through_the_hole_of_the_one_on_it():
    washer, plate = Detections(findings_of([(WASHER, at(20, 20), 0.9), (PLATE, at(20, 30), 0.8)], [(0, 1)]), CATALOGUE)
    assert plate.visible_mask()[50, 50] and not washer.whole_mask()[50, 50]
    assert washer.visible_mask()[50, 70] and not plate.visible_mask()[50, 70]


def test_an_instance_under_the_threshold_hides_nothing():
    strict = Detections(pile(), CATALOGUE, 0.75)
    assert [instance.score for instance in strict] == [0.99, 0.9, 0.8]
    assert (strict[0].visible, strict[0].occluded_by) == (1.0, ())
    assert strict.at(0.7)[0].occluded_by == (3,)  # the float32 nearest to 0.7 is below it


def test_overlaps_are_mutual_and_among_those_that_reach_the_threshold():
    findings = pile()._replace(touching=np.array([[0, 1], [1, 3]]), runners_up=np.array([[2, WASHER]]))
    detections = Detections(findings, CATALOGUE)
    assert [one.overlaps for one in detections] == [(1,), (0, 3), (), (1,)]
    assert [one.overlaps for one in detections.at(0.75)] == [(1,), (0,), ()]
    assert [one.runner_up for one in detections] == [None, None, "washer", None]
    rows = [dict(zip(table.columns(), row, strict=True)) for row in table.rows(detections)]
    assert [(row["runner_up"], row["overlaps"]) for row in rows[1:3]] == [("", "0 3"), ("washer", "")]


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_outline_encloses_every_piece(mirrored):
    corner = np.array([[0, 0], [30, 0], [30, 10], [10, 10], [10, 30], [0, 30.0]])
    apart = Shape((corner, rectangle(40, 0, 10, 30)))
    nested = Shape((corner, rectangle(1, 1, 8, 8)[::-1], rectangle(3, 3, 4, 4)))
    for shape, area in ((apart, 50 * 30), (nested, 500)):
        findings = findings_of([(0, at(90, 60, 30, mirrored=mirrored), 0.9)])
        (instance,) = Detections(findings, (replace(CATALOGUE[0], shape=shape),))
        assert signed_area(instance.outline) == pytest.approx(area)


def test_a_models_own_threshold_holds_unless_one_is_given():
    catalogue = (replace(CATALOGUE[PLATE], min_score=0.95), *CATALOGUE[1:])
    own = Detections(pile(), catalogue)
    assert [instance.score for instance in own] == [0.99, 0.9, 0.7]
    assert own[0].occluded_by == (2,)
    assert len(own.at(0.5)) == 4


@pytest.mark.parametrize("min_score", [0.0, 0.04, 50.0, float("nan")])
def test_a_threshold_outside_what_is_stored_is_refused(min_score):
    with pytest.raises(DistrecError, match=r"between 0\.05 and 1"):
        Detections(pile(), CATALOGUE, min_score)


def test_the_frame_cuts_the_mask_but_not_the_centroid():
    detections = Detections(pile(), CATALOGUE)
    assert [instance.cut_by_frame for instance in detections] == [False, False, True, False]
    assert (detections[2].x, detections[2].y, detections[2].visible) == pytest.approx((200, 120, 0.5))


@pytest.mark.parametrize("mirrored", [False, True])
def test_pose_and_area(mirrored):
    (washer,) = Detections(findings_of([(WASHER, at(90, 70, -35, 0.8, mirrored), 0.9)]), CATALOGUE)
    assert (washer.angle_deg, washer.scale, washer.mirrored) == pytest.approx((-35, 0.8, mirrored))
    assert washer.whole_mask().sum() == pytest.approx(washer.area, rel=0.01)
    assert np.hypot(*(washer.outline - (washer.x, washer.y)).T) == pytest.approx(24)


def test_under_perspective_the_centroid_is_that_of_the_area_in_the_scene():
    (plate,) = Detections(findings_of([(PLATE, [[3, 0, 20], [0, 3, 10], [0.01, 0, 1]], 0.9)]), CATALOGUE)
    y, x = np.nonzero(plate.whole_mask())
    assert (plate.x, plate.y) == pytest.approx((x.mean() + 0.5, y.mean() + 0.5), abs=0.05)


def test_painting_order_puts_covers_last_and_survives_a_cycle():
    placed = [(PLATE, at(10 * k, 10), 0.9) for k in range(3)]
    chain, cycle = (Detections(findings_of(placed, above), CATALOGUE) for above in ([(2, 0), (1, 2)], [(0, 1), (1, 0)]))
    assert [instance.index for instance in chain.bottom_up()] == [0, 2, 1]
    assert sorted(instance.index for instance in cycle.bottom_up()) == [0, 1, 2]


def test_only_the_outline_under_the_bar_is_hidden():
    hidden = [stroke.points for stroke in strokes(Detections(pile(), CATALOGUE)[0], 1.0) if stroke.hidden]
    assert np.array([[points[0], points[-1]] for points in hidden]) == pytest.approx(
        np.array([[[40, 30], [50, 30]], [[50, 70], [40, 70]]])
    )


def test_outline_beyond_the_frame_is_hidden():
    (hidden,) = [stroke.points for stroke in strokes(Detections(pile(), CATALOGUE)[2], 1.0) if stroke.hidden]
    assert hidden[[0, -1]] == pytest.approx(np.array([[200, 100], [200, 140]]))


def test_drawing_is_solid_where_visible_and_dashed_where_hidden():
    findings = findings_of([(PLATE, at(20, 10.5, scale=2), 0.9)], covers=[(0, rectangle(0, 80, 200, 70))])
    picture = Detections(findings, CATALOGUE).draw(GREY).astype(int)
    is_line = np.abs(picture - PALETTE[PLATE]).max(axis=2) < 50
    assert is_line[10, 25:135].all()
    assert 0.3 < is_line[90, 25:135].mean() < 0.7
    assert (picture[120:] == 128).all() and (GREY == 128).all()


def test_drawing_reduces_and_refuses_another_picture():
    detections = Detections(pile(), CATALOGUE)
    assert detections.draw(GREY, max_side=100).shape == (75, 100, 3)
    for pixels in (None, GREY.T, GREY.astype(np.uint16)):
        with pytest.raises(DistrecError, match=r"draw\(\)"):
            detections.draw(pixels)


def test_a_notebook_shows_the_picture_and_names_as_text():
    html = Detections(pile(), CATALOGUE, pixels=GREY[..., None])._repr_html_()
    assert "data:image/jpeg" in html and "=bar &lt;b&gt;ü" in html


def test_pandas_gets_typed_columns_even_when_empty():
    frame = Detections(pile(), CATALOGUE, scene="a.png").to_pandas(pixel_size_mm=0.1)
    assert list(frame.columns) == table.columns(0.1)
    assert frame.loc[0, ["scene", "x", "x_mm", "occluded_by"]].tolist() == ["a.png", 50.0, 5.0, (3,)]
    assert frame.model[3] == CATALOGUE[BAR].model
    assert Detections(findings_of([]), CATALOGUE).to_pandas(0.1).dtypes.equals(frame.dtypes)


def test_a_slice_is_detections_whose_instances_stay_as_they_were():
    detections = Detections(pile(), CATALOGUE)
    part = detections[::-1][1:]
    assert isinstance(part, Detections) and list(part) == [detections[2], detections[1], detections[0]]
    assert (part.count("plate"), part.to_pandas().instance.tolist(), part[-1].occluded_by) == (2, [2, 1, 0], (3,))
    assert set(part.bottom_up()) == set(part) and len(part.at(None)) == 4
    assert [one.bbox for one in detections.of("plate")] == [(20, 30, 60, 40), (170, 100, 30, 40)]
    assert detections[:0].draw(np.zeros((150, 200), np.uint8)).max() == 0


def test_supervision_gets_boxes_masks_and_names():
    detections = Detections(pile(), CATALOGUE)
    converted = detections.to_supervision("whole")
    assert converted.xyxy[0].tolist() == [20, 30, 80, 70] and converted.area[0] == 2400
    assert converted["class_name"].tolist() == [one.model for one in detections]
    assert detections.to_supervision(None).mask is None and len(detections[:0].to_supervision()) == 0


def test_missing_pandas_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(DistrecError, match="pip install pandas"):
        Detections(pile(), CATALOGUE).to_pandas()


def test_rows_keep_names_from_becoming_formulas():
    row = dict(zip(table.columns(), table.rows(Detections(pile(), CATALOGUE, scene=" @a.png"))[3], strict=True))
    assert (row["scene"], row["model"], row["mirrored"]) == ("' @a.png", "'=bar <b>ü", "false")
    assert table.scene_row("-a.png", "failed", 0, "+bad") == ["'-a.png", "failed", "", "'+bad", None, None]
