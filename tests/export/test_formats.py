import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest
import supervision
import yaml
from PIL import ExifTags, Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from typer.testing import CliRunner

from distrec.cli.app import app
from distrec.core.errors import DistrecError
from distrec.evaluate.truth import read_truth
from distrec.export.coco import segmentation
from distrec.export.formats import export
from distrec.export.options import Format
from distrec.inputs.scenes.listing import read_scene
from distrec.report.page import write_report
from distrec.results.regions import Region
from distrec.store.own_files import OwnFiles
from distrec.store.tables import write_tables
from tests.results.piles import BAR, CATALOGUE, PLATE, WASHER, at, findings_of, pile
from tests.results.runs import noise, stored_run

NAMES = [entry.model for entry in CATALOGUE]

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(path):
    files = [path] if path.is_file() else [file for file in path.rglob("[!.]*") if file.is_file()]
    return {file.relative_to(path): file.read_bytes() for file in files}


def read_yolo(folder, **options):
    paths = (str(folder / name) for name in ("images", "labels", "data.yaml"))
    return supervision.DetectionDataset.from_yolo(*paths, **options)


@pytest.mark.parametrize("masks", ["visible", "whole"])
def test_coco_masks_are_pixel_exact_in_pycocotools(tmp_path, masks):
    rng = np.random.default_rng(0)
    placed = [(k % 3, at(*rng.uniform(0, 150, 2), rng.uniform(0, 360), 1.3), 0.9) for k in range(20)]
    run = stored_run(tmp_path, {"a.png": findings_of(placed, [(k, j) for k in range(20) for j in range(k)])})
    export(run, "coco", tmp_path / "out.json", masks=masks)
    coco = COCO(tmp_path / "out.json")
    assert {type(annotation["segmentation"]) for annotation in coco.anns.values()} == {list}
    for annotation, instance in zip(coco.anns.values(), run.detections("a.png"), strict=True):
        mask = getattr(instance, f"{masks}_mask")()
        assert np.array_equal(coco.annToMask(annotation), mask)
        x, y, width, height = annotation["bbox"]
        assert annotation["area"] == mask.sum() == mask[y : y + height, x : x + width].sum()


def test_coco_fields(run, tmp_path):
    export(run, "coco", tmp_path / "out.json")
    coco = COCO(tmp_path / "out.json")
    assert {id_: image["file_name"] for id_, image in coco.imgs.items()} == {1: "a.png", 2: "b.png", 5: "sub/a.png"}
    assert [coco.cats[id_]["name"] for id_ in (1, 2, 3)] == NAMES
    assert list(coco.anns) == list(range(1, 9))
    plate = coco.anns[5]
    assert (plate["score"], plate["occluded_by"], plate["transform"]) == (0.99, [8], [[1, 0, 20], [0, 1, 30]])
    assert sorted(np.reshape(plate["outline"], (-1, 2)).tolist()) == [[20, 30], [20, 70], [80, 30], [80, 70]]
    assert len(plate["segmentation"]) == 2
    assert len(coco.anns[2]["segmentation"]) == 1  # the washer, with its hole


def test_doubts_about_name_and_order_pass_through_the_store_into_coco(tmp_path):
    doubtful = pile()._replace(touching=np.array([[1, 2]], np.int32), runners_up=np.array([[0, BAR]], np.int32))
    export(stored_run(tmp_path, {"a.png": pile(), "b.png": doubtful}), "coco", tmp_path / "out.json")
    found = [(one["runner_up"], one["overlaps"]) for one in COCO(tmp_path / "out.json").anns.values()]
    assert found == [*4 * [(None, [])], (NAMES[BAR], []), (None, [7]), (None, [6]), (None, [])]


def test_coco_polygons_are_exact_for_any_mask():
    rng = np.random.default_rng(0)
    nested = np.pad(np.pad(np.pad(np.pad([[0]], 1, constant_values=1), 1), 1, constant_values=1), 2)
    for mask in (nested > 0, *(rng.random((30, 40)) < share for share in np.linspace(0, 1, 21))):
        coded = coco_masks.merge(coco_masks.frPyObjects(segmentation(Region.from_mask(mask)), *mask.shape))
        np.testing.assert_array_equal(coco_masks.decode(coded), mask)


@pytest.mark.filterwarnings("ignore:Loading COCO polygon")
def test_coco_gives_the_pages_of_a_stack_files_that_tools_can_open(tmp_path):
    (tmp_path / "scenes").mkdir()
    pages = [noise(200, 150), ~noise(200, 150)]
    Image.fromarray(pages[0]).save(tmp_path / "scenes/b.tif", save_all=True, append_images=[Image.fromarray(pages[1])])
    run = stored_run(tmp_path, dict.fromkeys(["a.png", "b.tif#0", "b.tif#1"], pile()))
    export(run, "coco", tmp_path / "found.json")
    data_set = supervision.DetectionDataset.from_coco(str(tmp_path / "found-images"), str(tmp_path / "found.json"))
    np.testing.assert_array_equal([bgr[..., ::-1] for _, bgr, _ in data_set], [pages[0], *pages])
    assert list(read_truth(tmp_path / "found.json").images_of(["a.png", "b.tif#1"])) == ["a.png", "b.tif#1"]
    export(run, "coco", tmp_path / "bare.json", images=False)
    assert COCO(tmp_path / "bare.json").imgs[3]["file_name"] == "b.tif#1"


def test_coco_results_take_another_files_ids(run, tmp_path):
    images, categories = [{"id": 70, "file_name": "sub/a.png"}], [{"id": 9, "name": "plate"}]
    (tmp_path / "truth.json").write_text(json.dumps({"images": images, "categories": categories, "annotations": []}))
    tally = export(run, "coco-results", tmp_path / "out.json", ids=read_truth(tmp_path / "truth.json"))
    results = json.loads((tmp_path / "out.json").read_text())
    assert [(result["image_id"], result["category_id"]) for result in results] == [(70, 9), (70, 9)]
    assert tally.without_id == 6


def test_yolo_segments_load_in_supervision(run, tmp_path):
    export(run, "yolo", tmp_path / "out")
    data_set = read_yolo(tmp_path / "out", force_masks=True)
    assert data_set.classes == NAMES
    assert [len(found) for _, _, found in data_set] == [4, 0, 4]
    _, picture, found = data_set[0]
    assert np.array_equal(picture[..., ::-1], noise(200, 150))
    assert found.class_id.tolist() == [PLATE, WASHER, PLATE, BAR]
    for mask, instance in zip(found.mask, run.detections("a.png"), strict=True):
        assert iou(mask, instance.visible_mask()) > 0.85  # supervision fills the pixels on the border too


def test_yolo_keeps_some_scenes_for_validation_and_always_the_same(tmp_path):
    run = stored_run(tmp_path, {f"{number}.png": findings_of([], size=(8, 8)) for number in range(10)})
    out = tmp_path / "out"

    def sides(**options):
        export(run, "yolo", out, **options)
        settings = yaml.safe_load((out / "data.yaml").read_text())
        return [{out / line for line in (out / settings[side]).read_text().split()} for side in ("train", "val")]

    train, validation = sides()
    assert (len(train), len(validation), train | validation) == (8, 2, set((out / "images").iterdir()))
    (out / "labels.cache").write_text("a trainer's")
    assert sides() == [train, validation] and not (out / "labels.cache").exists()
    assert validation < sides(split=0.5)[1] and [len(side) for side in sides(split=0)] == [10, 0]
    for name, split in (("yolo", 20), ("coco", 0.2)):
        with pytest.raises(DistrecError, match="--split"):
            export(run, name, tmp_path / "refused", split=split)


def test_yolo_boxes_turn_with_the_object_and_stay_in_the_frame(tmp_path):
    run = stored_run(tmp_path, {"a.png": findings_of([(PLATE, at(50, 60, 30), 0.9), (PLATE, at(170, 20, 40), 0.8)])})
    export(run, "yolo-obb", tmp_path / "out")
    corners = read_yolo(tmp_path / "out", is_obb=True)[0][2].data["xyxyxyxy"][0]
    assert np.linalg.norm(corners[:, None] - run.detections("a.png")[0].outline, axis=2).min(axis=0).max() < 1.5
    shares = np.loadtxt(tmp_path / "out/labels/a.txt")[:, 1:]
    assert (shares.min(), shares.max()) == (0, 1)


def test_upright_yolo_boxes_load_in_supervision(run, tmp_path):
    export(run, "yolo-boxes", tmp_path / "out")
    loaded, own = read_yolo(tmp_path / "out")[0][2], run.detections("a.png").to_supervision()
    np.testing.assert_allclose(loaded.xyxy, own.xyxy, atol=0.01)
    assert loaded.class_id.tolist() == own.class_id.tolist()


def test_chosen_models_keep_their_masks_and_get_ids_of_their_own(run, tmp_path):
    words = ["export", run.url, "-f", "coco", "-o", str(tmp_path / "out.json"), "--model", "plate", "--model", "washer"]
    assert "6 instances" in CliRunner().invoke(app, words, catch_exceptions=False).stdout
    coco = COCO(tmp_path / "out.json")
    assert ([one["name"] for one in coco.cats.values()], list(coco.anns)) == (NAMES[:2], [1, 2, 3, 4, 5, 6])
    assert (coco.anns[4]["area"], coco.anns[4]["occluded_by"]) == (run.detections("a.png")[0].visible_region.area, [])
    export(run, "labels", tmp_path / "labels", models=["washer"])
    assert np.unique(Image.open(tmp_path / "labels/a.png")).tolist() == [0, 2]
    with pytest.raises(DistrecError, match="no model called 'wascher'; did you mean 'washer'"):
        export(run, "csv", tmp_path / "out.csv", models=["wascher"])


@pytest.mark.parametrize(("max_points", "least_iou"), [(4, 0.4), (12, 0.6), (24, 0.85)])
def test_polygons_can_be_few_enough_to_edit(run, tmp_path, max_points, least_iou):
    export(run, "labelme", tmp_path / "out", max_points=max_points)
    shapes = json.loads((tmp_path / "out/a.json").read_text())["shapes"]
    for shape, instance in zip(shapes, run.detections("a.png"), strict=True):
        assert 3 <= len(shape["points"]) <= max_points
        assert (
            iou(Region.inside_rings([np.array(shape["points"])], 200, 150).mask(), instance.visible_mask()) > least_iou
        )


def test_labelme_loads_in_supervision(run, tmp_path):
    export(run, "labelme", tmp_path / "out", masks="whole")
    _, _, found = (data_set := supervision.DetectionDataset.from_labelme(*[str(tmp_path / "out")] * 2))[0]
    assert [data_set.classes[number] for number in found.class_id] == [each.model for each in run.detections("a.png")]
    assert found.xyxy[0] == pytest.approx([20, 30, 80, 70], abs=1)


def test_label_images_number_what_is_on_top(run, tmp_path):
    expected = sum((instance.index + 1) * instance.visible_mask() for instance in run.detections("a.png"))
    for masks in ("visible", "whole"):
        export(run, "labels", tmp_path / masks, masks=masks)
        assert np.array_equal(Image.open(tmp_path / masks / "a.png"), expected)


def test_cutouts_hold_the_scenes_pixels_under_the_mask(run, tmp_path):
    export(run, "cutouts", tmp_path / "out")
    cutout = np.array(Image.open(tmp_path / "out/plate/sub__a_0.png"))
    mask = run.detections("a.png")[0].visible_mask()[30:70, 20:80]
    assert np.array_equal(cutout, np.dstack([noise(200, 150)[30:70, 20:80], np.full((40, 60), 255)]) * mask[..., None])
    assert len(list((tmp_path / "out").glob("*/*.png"))) == 8


def test_tables(run, tmp_path):
    for name in ("csv", "parquet", "scenes"):
        export(run, name, tmp_path / "out" / name)
    write_tables(run, OwnFiles(run.folder))
    assert (tmp_path / "out/csv").read_bytes() == (tmp_path / "run/detections.csv").read_bytes()
    rows = pyarrow.parquet.read_table(tmp_path / "out/parquet").to_pylist()
    assert [row["x"] for row in rows] == [float(row["x"]) for row in read_csv(tmp_path / "out/csv")]
    assert (rows[0]["occluded_by"], rows[2]["cut_by_frame"], rows[3]["model"]) == ([3], True, NAMES[BAR])
    assert [list(row.values()) for row in read_csv(tmp_path / "out/scenes")][:4] == [
        ["a.png", "done", "4", "", "", "false"],
        ["b.png", "done", "0", "", "", "false"],
        ["c.png", "failed", "", "truncated", "", ""],
        ["d.png", "pending", "", "", "", ""],
    ]


def test_only_a_table_with_more_than_ascii_starts_with_the_mark_that_excel_needs(tmp_path):
    catalogue = tuple(replace(entry, model=str(number)) for number, entry in enumerate(CATALOGUE))
    for name, start in (("dice.png", b"scene"), ("Würfel.png", b"\xef\xbb\xbfscene")):
        run = stored_run(tmp_path / name, {name: pile()}, catalogue)
        write_tables(run, OwnFiles(run.folder))
        export(run, "labels", run.folder.path / "labels")
        export(run, "csv", run.folder.path / "export.csv")
        tables = list(run.folder.path.rglob("*.csv"))
        assert len(tables) == 5
        assert all(table.read_bytes().startswith(start) and read_csv(table)[0]["scene"] == name for table in tables)


def test_missing_pyarrow_gives_the_install_command(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DistrecError, match="pip install pyarrow"):
        export(run, "parquet", tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()


@pytest.mark.parametrize("name", Format)
def test_exporting_at_a_score_equals_running_at_it(tmp_path, name):
    loose = stored_run(tmp_path / "loose", {"a.png": pile()})
    strict = stored_run(tmp_path / "strict", {"a.png": pile()}, min_score=0.75)
    export(loose, name, tmp_path / "first", min_score=0.75)
    export(strict, name, tmp_path / "second")
    export(loose, name, tmp_path / "third")
    assert contents(tmp_path / "first") == contents(tmp_path / "second") != contents(tmp_path / "third")


def test_empty_results_are_valid(tmp_path, caplog):
    run = stored_run(tmp_path, {"a.png": findings_of([])})
    for name in Format:
        export(run, name, tmp_path / f"out-{name}")
    assert (len(COCO(tmp_path / "out-coco").imgs), len(COCO(tmp_path / "out-coco").anns)) == (1, 0)
    assert json.loads((tmp_path / "out-coco-results").read_text()) == []
    assert "loadRes cannot read an empty list" in caplog.text
    assert pyarrow.parquet.read_table(tmp_path / "out-parquet").num_rows == 0
    assert len(read_yolo(tmp_path / "out-yolo")[0][2]) == 0
    assert not np.array(Image.open(tmp_path / "out-labels/a.png")).any()


def test_a_wholly_hidden_instance_is_kept_in_coco_and_counted_elsewhere(tmp_path):
    run = stored_run(
        tmp_path, {"a.png": findings_of([(PLATE, at(0, 0, scale=3), 0.9), (BAR, at(9, 9), 0.8)], [(0, 1)])}
    )
    export(run, "coco", tmp_path / "out.json")
    coco = COCO(tmp_path / "out.json")
    assert coco.anns[2]["area"] == coco.annToMask(coco.anns[2]).sum() == 0
    assert export(run, "yolo", tmp_path / "out").without_pixels == 1


def test_scenes_with_equal_stems_get_files_of_their_own(tmp_path):
    (tmp_path / "scenes").mkdir()
    page = Image.fromarray(noise(200, 150))
    page.save(tmp_path / "scenes/a.tif", save_all=True, append_images=[page])
    names = ["a.bmp", "a.png", "a.tif#0", "a.tif#1", "a_0.png", "b/a.png", "b__a.png", "c/A.png", "c/a.png"]
    export(stored_run(tmp_path, dict.fromkeys(names, pile())), "yolo", tmp_path / "out")
    stems = [row["stem"] for row in read_csv(tmp_path / "out/scenes.csv")]
    assert stems == ["a", "a_png", "a_0", "a_1", "a_0_png", "b__a", "b__a_png", "c__A", "c__a_png"]
    assert len(read_yolo(tmp_path / "out")) == len(names)


def test_awkward_names_keep_their_rows_and_get_portable_files(tmp_path):
    export(stored_run(tmp_path, dict.fromkeys(["a\r=1+1.png", "aux.png"], pile())), "labels", tmp_path / "out")
    rows = [(row["scene"], row["stem"]) for row in read_csv(tmp_path / "out/scenes.csv")]
    assert rows == [("a\n=1+1.png", "a_=1+1"), ("aux.png", "_aux")]


def test_a_turned_photograph_is_copied_upright(tmp_path):
    (tmp_path / "scenes").mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(noise(150, 200)).save(tmp_path / "scenes/turned.jpg", exif=exif)
    export(stored_run(tmp_path, {"plain.jpg": pile(), "turned.jpg": pile()}), "yolo", tmp_path / "out")
    assert Image.open(tmp_path / "out/images/turned.jpg").size == (200, 150)
    assert (tmp_path / "out/images/plain.jpg").read_bytes() == (tmp_path / "scenes/plain.jpg").read_bytes()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.BMP"])
def test_a_copy_has_the_scenes_pixels_and_not_where_it_was_taken(tmp_path, name):
    (tmp_path / "scenes").mkdir()
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "my home"
    picture = Image.linear_gradient("L").resize((200, 150))
    picture.save(tmp_path / "scenes" / name, exif=exif.tobytes(), xmp=b"<gps>my home</gps>")
    assert name == "a.BMP" or b"my home" in (tmp_path / "scenes" / name).read_bytes()
    run, out = stored_run(tmp_path, {name: pile()}), tmp_path / "out"
    export(run, "yolo", out / "yolo")
    export(run, "labelme", out / "labelme")
    write_report(run, out / "report")
    assert not any(b"my home" in content for content in contents(out).values())
    [(path, bgr, found)] = read_yolo(out / "yolo")
    assert (path[-5:], len(found)) == ("a.jpg" if name == "a.jpg" else "a.png", 4)
    np.testing.assert_allclose(bgr[..., 2], read_scene(run[name].ref)[..., 0], atol=2 if name == "a.jpg" else 0)


def test_the_command_says_what_it_wrote_and_left_out(run, tmp_path):
    result = CliRunner().invoke(app, ["export", run.url, "--format", "COCO", "-o", str(tmp_path / "out.json")])
    assert result.exit_code == 0
    assert "8 instances in 3 scenes" in result.output and "1 scene: failed" in result.output
