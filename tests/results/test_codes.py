import numpy as np
import pytest
from pycocotools import mask as coco

from distrec.core.shapes import signed_area
from distrec.results import rle
from distrec.results.detections import Detections
from distrec.results.polygons import pixel_rings, polygon
from distrec.results.regions import Region
from tests.results.piles import BAR, CATALOGUE, WASHER, at, findings_of


@pytest.fixture(params=range(30))
def mask(request):
    rng = np.random.default_rng(request.param)
    specks = rng.random(rng.integers(1, 16, 2)) < [0, 0.1, 0.5, 0.95, 1][request.param % 5]
    return np.kron(specks, np.ones(rng.choice([1, 9], 2), bool))


def test_run_lengths_are_those_of_pycocotools(mask):
    region = Region.from_mask(mask)
    code = rle.encode(region)
    assert code["counts"] == coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert np.array_equal(rle.decode(code).runs, region.runs)


def test_run_lengths_as_a_list():
    assert rle.decode({"size": [2, 3], "counts": [1, 3, 2]}).mask().tolist() == [[0, 1, 0], [1, 1, 0]]
    with pytest.raises(ValueError, match="do not add up"):
        rle.decode({"size": [2, 3], "counts": [1, 3]})


def test_pixel_rings_are_exact(mask):
    rings = pixel_rings(Region.from_mask(mask))
    assert np.array_equal(Region.inside_rings(rings, *mask.shape[::-1]).mask(), mask)
    assert sum(map(signed_area, rings)) == mask.sum()


def test_one_polygon_holds_holes_and_separate_pieces():
    placed = [(WASHER, at(20, 10, scale=2), 0.9), (BAR, at(25, -5, scale=2), 0.8), (BAR, at(115, -5, scale=2), 0.8)]
    region = Detections(findings_of(placed, [(1, 0), (2, 0)]), CATALOGUE)[0].visible_region
    assert len(pixel_rings(region)) == 4
    filled = Region.inside_rings([polygon(region)], region.width, region.height)
    assert filled.minus(region).area + region.minus(filled).area < 0.02 * region.area
    assert len(polygon(region)) < sum(map(len, pixel_rings(region))) / 2
