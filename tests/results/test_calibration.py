import csv
from dataclasses import replace

import cv2
import numpy as np
import pyarrow.parquet
import pytest

import distrec
from distrec.core.errors import DistrecError
from distrec.core.poses import apply
from distrec.export.formats import export
from distrec.results.calibration import Calibration
from distrec.results.detections import Detections
from distrec.store.layout import write_state
from distrec.store.own_files import OwnFiles
from distrec.store.tables import write_tables
from tests.results.piles import CATALOGUE, PLATE, WASHER, at, findings_of, pile
from tests.results.runs import stored_run

CAMERA = np.array([[500, 0, 330], [0, 505, 235], [0, 0, 1.0]])
DISTORTION = np.array([-0.3, 0.1, 0.001, -0.002, 0])
TURN, SHIFT = np.array([2.7, 0.2, 0.1]), np.array([-20, 15, 300.0])  # the table's y runs up in the picture
WITH_POINTS = (replace(CATALOGUE[PLATE], points=(("grip", 5, 5), ("pin", 25, 20), ("tip", 70, 20))), *CATALOGUE[1:])


def seen(points_mm):
    """Where OpenCV's camera shows points of the table, in distrec's pixels."""
    return cv2.projectPoints(np.c_[points_mm, np.zeros(len(points_mm))], TURN, SHIFT, CAMERA, DISTORTION)[0][:, 0] + 0.5


def written(path):
    to_pixels = CAMERA @ np.column_stack([cv2.Rodrigues(TURN)[0][:, :2], SHIFT])
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", CAMERA)
    storage.write("distortion_coefficients", DISTORTION)
    storage.write("homography", np.linalg.inv(to_pixels))
    storage.release()
    return path


@pytest.mark.parametrize("suffix", ["yaml", "xml", "json"])
def test_opencvs_files_undo_opencvs_projection(tmp_path, suffix):
    true = np.random.default_rng(0).uniform(-110, 130, (50, 2))
    np.testing.assert_allclose(
        Calibration.load(written(tmp_path / f"a.{suffix}")).to_plane(seen(true)), true, atol=1e-3
    )


def test_place_angle_and_area_are_those_on_the_plane(tmp_path):
    corners = CATALOGUE[PLATE].shape.rings[0]
    on_table = apply(np.diag([1, -1, 1.0]) @ at(60, -50, 25, 0.5), corners)
    pose = cv2.findHomography(corners, seen(on_table))[0]
    detections = Detections(findings_of([(PLATE, pose, 0.9)], size=(640, 480)), CATALOGUE)
    (row,) = detections.to_pandas(calibration=written(tmp_path / "a.yaml")).itertuples()
    assert (row.x_mm, row.y_mm, row.area_mm2) == pytest.approx((*on_table.mean(axis=0), 600), abs=0.01)
    assert row.plane_angle_deg == pytest.approx(25, abs=0.05) and abs(row.angle_deg - 25) > 1


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_plain_scaling_agrees_with_a_pixel_size(tmp_path, mirrored):
    (tmp_path / "a.yaml").write_text("homography: [[0.2, 0, 0.1], [0, 0.2, 0.1], [0, 0, 1]]\n")
    detections = Detections(findings_of([(PLATE, at(90, 60, -140, 1.2, mirrored), 0.9)]), WITH_POINTS)
    scaled, calibrated = detections.to_pandas(0.2), detections.to_pandas(calibration=tmp_path / "a.yaml")
    columns = ["x_mm", "y_mm", "area_mm2", "grip_x_mm", "tip_y_mm"]
    np.testing.assert_allclose(calibrated[columns], scaled[columns], rtol=1e-6)
    assert calibrated.plane_angle_deg[0] == -140
    with pytest.raises(DistrecError, match="not both"):
        detections.to_pandas(0.2, tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "homography|cannot read"),
        ("{ not: [closed", "cannot read it"),
        ("- 1\n- 2\n", "homography|cannot read"),
        ("K: [1, 0, 0, 0, 1, 0, 0, 0, 1]\n", "no 'homography'"),
        ("H: [1, 0, 0, 1, 0, 0, 0, 0, 1]\n", "can be inverted"),
        ("H: [1, 0, 0, 0, one, 0, 0, 0, 1]\n", "numbers only"),
        ("H: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nD: [0.1, 0, 0, 0]\n", "give both camera_matrix"),
        ("H: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nD: [0.1]\n", "not 1"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(DistrecError, match=rf"a\.yaml: .*({message})"):
        Calibration.load(tmp_path / "a.yaml")


def test_points_follow_the_pose_and_show_unless_covered_or_out_of_the_frame():
    plate, washer, cut, _ = detections = Detections(pile(), WITH_POINTS)
    assert plate.points == {"grip": (25, 35, True), "pin": (45, 50, False), "tip": (90, 50, True)}
    assert (washer.points, cut.points["tip"]) == ({}, (240, 120, False))
    assert detections.at(0.75)[0].points["pin"].shows
    in_doubt = findings_of([(PLATE, at(20, 30), 0.9), (WASHER, at(10, 20), 0.9)])._replace(touching=np.array([[0, 1]]))
    assert not Detections(in_doubt, WITH_POINTS)[0].points["grip"].shows


def test_a_runs_tables_have_points_and_millimetres_except_for_scenes_of_another_size(tmp_path, caplog):
    run = stored_run(tmp_path, {"a.png": pile(), "b.png": pile()._replace(size=np.array([400, 300]))}, WITH_POINTS)
    calibration = Calibration([2, 0, 1, 0, 2, 1, 0, 0, 1], image_size=[200, 150])
    write_state(run.folder, replace(run.state, calibration=calibration.to_json()))
    run = distrec.open_run(run.url)
    write_tables(run, OwnFiles(run.folder))
    assert "another size of picture" in caplog.text and "b.png" in caplog.text
    with (tmp_path / "run/detections.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["x_mm"], row["grip_x"], row["grip_x_mm"], row["pin_shows"]) for row in csv.DictReader(file)]
    assert [rows[0], rows[1], rows[4]] == [
        ("100.0", "25.0", "50.0", "false"),
        ("300.0", "", "", ""),
        ("", "25.0", "", "false"),
    ]
    export(run, "parquet", tmp_path / "a.parquet")
    frame, parquet = run.to_pandas(), pyarrow.parquet.read_table(tmp_path / "a.parquet")
    assert list(frame.columns) == parquet.column_names and len(frame) == 8
    assert parquet["pin_shows"].to_pylist()[:3] == [False, None, True]
    assert frame.pin_shows.isna().tolist()[:3] == [False, True, False]
