"""The outline peer: OpenCV's LINE-2D over turned and scaled templates, then ICP and a check of the edges."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from edge_check import MARGIN_PX, EdgeModel, Proposal, verify
from harness import Array, Detection, Library, change_from_ground, command_line, serve

SPREAD = 4  # LINE-2D's T: pixels over which an orientation is spread
FEATURES = 63  # in a template; the most that LINE-2D takes
SEARCH_RADIUS_PX = 40  # objects are shrunk to this for LINE-2D
PADDING = 0.3  # around the scene, in object radii, for objects cut by the frame
CELL_PX = 8  # proposals are rationed by cells of this side
LEAST_SCORE = 0.2
SPECK_SHARE = 0.005  # of an object's area; smaller pieces and holes in its picture are noise


class LineMod:
    """Finds the objects of some pictures in scenes."""

    def __init__(self, library: Library, settings: argparse.Namespace) -> None:
        pictures, _, scales = library
        self.scales, self.settings = scales, settings
        masks, usual_scale = [_mask_of(picture) for picture in pictures], np.sqrt(np.prod(scales))
        radius = np.median([cv2.minEnclosingCircle(cv2.findNonZero(mask))[1] for mask in masks])
        self.shrink = min(1, settings.fine_radius / (radius * usual_scale))
        self.models = [
            EdgeModel(
                _shrunk(picture[..., :3], self.shrink),
                _shrunk(mask.astype(np.float32), self.shrink) > 0.5,
                settings.inner_edges,
            )
            for picture, mask in zip(pictures, masks, strict=True)
        ]
        radius = np.median([model.radius for model in self.models])
        self.zoom = min(1, SEARCH_RADIUS_PX / (radius * usual_scale))
        self.padding = int(PADDING * self.zoom * scales[1] * radius)
        self.detector = cv2.linemod.Detector([cv2.linemod.ColorGradient.create(settings.weak, FEATURES, 55)], [SPREAD])
        turns = [self._turns(model) for model in self.models]
        self.first_template, self.turns = np.cumsum([0, *map(len, turns)]), np.concatenate(turns)
        self.corners = np.concatenate([self._add_templates(number, own) for number, own in enumerate(turns)])

    def __call__(self, scene: Array) -> Iterator[Detection]:
        scene = _shrunk(scene, self.shrink)
        found = verify(self.models, scene, self._propose(scene), self.scales, self.settings.edge, LEAST_SCORE)
        for (number, turn, shift), score in found:
            corner = (MARGIN_PX - 0.5) * (1 + 1j) - self.models[number].centre  # OpenCV counts from a pixel's centre
            origin = (turn * corner + shift + 0.5 + 0.5j) / self.shrink
            transform = [[turn.real, -turn.imag, origin.real], [turn.imag, turn.real, origin.imag], [0, 0, 1]]
            yield Detection(number, score, np.array(transform))

    def _turns(self, model: EdgeModel) -> Array:
        """Scales and angles between which the rim moves by about one step."""
        (low, high), steps = self.scales, model.radius * self.zoom / self.settings.step
        count = max(1, int(np.ceil((high - low) * steps)))
        scales = low + (np.arange(count) + 0.5) * (high - low) / count
        angle_counts = np.clip(2 * np.pi * steps * scales, 24, 360).astype(int)
        circles = [np.exp(2j * np.pi * np.arange(count) / count) for count in angle_counts]
        return np.concatenate([scale * circle for scale, circle in zip(scales, circles, strict=True)])

    def _add_templates(self, number: int, turns: Array) -> Array:
        """Give the detector one template for each turn of a model; return their top left corners."""
        points = self.zoom * turns[:, None] * self.models[number].points[:FEATURES]
        corners = points.real.min(axis=1) + 1j * points.imag.min(axis=1)
        points -= corners[:, None]
        labels = np.round(np.angle(turns[:, None] * self.models[number].normals[:FEATURES]) * 8 / np.pi) % 8
        lines = [f'%YAML:1.0\n---\nclass_id: "{number}"\nmodalities: [ColorGradient]\npyramid_levels: 1']
        lines.append("template_pyramids:")
        for index, features in enumerate(np.dstack([points.real, points.imag, labels]).round().astype(int)):
            width, height, _ = features.max(axis=0)
            template = f"{{width: {width}, height: {height}, pyramid_level: 0, features: {features.tolist()}}}"
            lines.append(f"  - template_id: {index}\n    templates:\n      - {template}")
        with tempfile.TemporaryDirectory() as folder:  # Python can hand over its own templates only as files
            Path(folder, f"{number}.yml").write_text("\n".join(lines) + "\n")
            self.detector.readClasses([str(number)], str(Path(folder, "%s.yml")))
        return corners

    def _propose(self, scene: Array) -> list[Proposal]:
        """Return the matches worth checking: no place and no model may take them all."""
        settings, padding, scene = self.settings, self.padding, _shrunk(scene, self.zoom)
        bottom, right = (padding + -(side + 2 * padding) % 16 for side in scene.shape[:2])  # LINE-2D's grid
        scene = cv2.copyMakeBorder(scene, padding, bottom, padding, right, cv2.BORDER_REPLICATE)
        # A single pyramid level reads its threshold on a scale from 50% to 100%. Matches come best first.
        matches = self.detector.match([scene], 2 * settings.threshold - 100)[0][: 30 * settings.proposals]
        rows = [(int(match.class_id), match.template_id, match.x, match.y) for match in matches]
        model, template, x, y = np.array(rows, int).reshape(-1, 4).T
        index = self.first_template[model] + template
        turn, shift = self.turns[index], x + 1j * y - self.corners[index] - padding * (1 + 1j)

        cell = (shift.real // CELL_PX * 2**16 + shift.imag // CELL_PX).astype(np.int64)
        pose = (cell * len(self.models) + model) * 32 + np.round(2 * np.angle(turn)).astype(int)
        distinct = np.flatnonzero(_rank_among_equals(pose) == 0)
        by_place = np.flatnonzero(_rank_among_equals(cell[distinct]) < settings.per_cell)[: settings.proposals]
        by_model = np.flatnonzero(_rank_among_equals(model[distinct]) < settings.proposals / 2 / len(self.models))
        kept = distinct[np.union1d(by_place, by_model)]
        return list(map(Proposal, model[kept].tolist(), turn[kept].tolist(), (shift[kept] / self.zoom).tolist()))


def _mask_of(picture: Array) -> Array:
    """The object in a cut-out, or on a plain background."""
    if picture.shape[2] == 4 and picture[..., 3].min() < 128:
        return (picture[..., 3] > 127).astype(np.uint8)
    mask = cv2.threshold(change_from_ground(picture[..., :3])[0], 0, 1, cv2.THRESH_OTSU)[1]
    for value in (1, 0):
        _, labels, stats, _ = cv2.connectedComponentsWithStats((mask == value).astype(np.uint8))
        mask[(labels > 0) & (stats[labels, cv2.CC_STAT_AREA] < SPECK_SHARE * mask.sum())] = 1 - value
    return mask


def _shrunk(image: Array, factor: float) -> Array:
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _rank_among_equals(keys: Array) -> Array:
    order, ranks = np.argsort(keys, kind="stable"), np.empty(len(keys), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--inner-edges", action="store_true", help="use edges inside the outline too")
    parser.add_argument("--fine-radius", type=float, default=90, help="check with objects shrunk to this radius")
    parser.add_argument("--step", type=float, default=4, help="rim movement between templates, in shrunk pixels")
    parser.add_argument("--weak", type=float, default=25, help="least gradient that LINE-2D sees")
    parser.add_argument("--threshold", type=float, default=60, help="least LINE-2D similarity, in percent")
    parser.add_argument("--proposals", type=int, default=3000, help="poses checked by place; half as many by model")
    parser.add_argument("--per-cell", type=int, default=12, help="poses checked in each cell")
    parser.add_argument("--edge", type=float, default=20, help="Canny's low threshold")
    serve(parser.parse_args(), LineMod)
