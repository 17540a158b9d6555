"""Fit the weights in distrec/recognition/belief_score.py to generated scenes, and check them on others.

    python scripts/calibrate_appearance.py [--libraries 24] [--seed 0]

The scenes show printed cards as photographs show products: bent, creased, turned like cans, with a new banner,
under coloured light, partly hidden, and beside look-alikes that the library may or may not hold.
"""

import argparse
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

from distrec import appearance
from distrec.core.arrays import Bools, Floats, Pixels
from distrec.core.models import Model, View
from distrec.core.poses import apply
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.recognition.belief import contest
from distrec.recognition.belief_score import WEIGHTS, Signs, log_odds_of
from distrec.synth.prints import artwork, random_colour, smooth_field
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from distrec.synth.truth import Truth

CARDS = 14  # in a library, look-alikes aside
ABSENT = (0, 0, 20, 150)  # further models that no scene shows; the libraries take these counts in turn
SCENES = 10  # of each library
SIGHTINGS = 3  # different ways in which each card may look
SCALES = ((0.15, 0.35), (0.3, 0.6), (0.3, 0.6), (0.5, 1.1))
RIGHT_IOU = 0.5
RIDGE = 0.002  # on the squared weights; keeps them finite where the scenes are told apart without error


def small_print(rng: Generator, picture: Pixels) -> None:
    """Add a panel of lines of text, which on any two products look much alike."""
    height, width = picture.shape[:2]
    pitch, top = int(rng.integers(9, 24)), int(rng.integers(height * 3 // 4))
    bottom, paper = min(top + pitch * int(rng.integers(2, 7)), height), int(rng.choice([25, 230]))
    picture[top:bottom] = paper
    for baseline in range(top + pitch - 2, bottom, pitch):
        line = "".join(rng.choice(list("etaoinsrhlEAT  "), 40))
        cv2.putText(
            picture,
            line,
            (4, baseline),
            cv2.FONT_HERSHEY_SIMPLEX,
            pitch / 32,
            [255 - paper] * 3,
            1 + pitch // 16,
            cv2.LINE_AA,
        )


def card(rng: Generator, width: int, height: int) -> Pixels:
    """Artwork, some of it with large plain parts."""
    picture = artwork(rng, width, height)
    if rng.random() < 0.5:
        small_print(rng, picture)
    if rng.random() < 0.4:
        picture[region(rng, picture, rng.uniform(0.3, 0.75))] = random_colour(rng)
    return picture


def region(rng: Generator, picture: Pixels, share: float, band: bool = False) -> Bools:
    """A share of a picture: a band along its top or bottom, or else patches anywhere."""
    height, width = picture.shape[:2]
    field = smooth_field(rng, width, height, rng.uniform(40, 110))
    if band:
        field = 0.02 * field + rng.choice([-1, 1]) * np.linspace(0, 1, height)[:, None]
    return field < np.quantile(field, share)


def redrawn(rng: Generator, picture: Pixels, share: float, band: bool) -> Pixels:
    """The picture with other artwork in a share of it."""
    other = artwork(rng, *picture.shape[1::-1])
    return np.where(region(rng, picture, share, band)[..., None], other, picture)


def look_alike(rng: Generator, picture: Pixels) -> Pixels:
    """Another product of the same make: it shares some print, perhaps in other colours."""
    picture = redrawn(rng, picture, rng.uniform(0.45, 0.9), band=rng.random() < 0.25)
    if rng.random() < 0.5:
        picture = np.where(region(rng, picture, 0.5)[..., None], picture[..., rng.permutation(3)], picture)
    return picture


def sighting(rng: Generator, picture: Pixels) -> Pixels:
    """The card as one copy of it may look."""
    height, width = picture.shape[:2]
    if rng.random() < 0.3:
        picture = redrawn(rng, picture, rng.uniform(0.1, 0.35), band=rng.random() < 0.6)
    y, x = np.indices((height, width), np.float32)
    if rng.random() < 0.15:
        longitude = np.arcsin(2 * (x + 0.5) / width - 1) + rng.uniform(-0.6, 0.6)
        x = (width * (1 + np.sin(longitude)) / 2).astype(np.float32)
    crease_px = rng.choice([0, 1, 2, 3.5])
    x, y = (np.float32(axis + crease_px * smooth_field(rng, width, height, 70)) for axis in (x, y))
    shade = 1 + rng.uniform(0, 0.25) * smooth_field(rng, width, height, 90)[..., None]
    return (cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) * shade).clip(0, 255)


def model_of(name: str, *pictures: Pixels) -> Model:
    """A model whose views fill their pictures."""
    height, width = pictures[0].shape[:2]
    shape, mask = (
        Shape((np.array([[0.0, 0], [width, 0], [width, height], [0, height]]),)),
        np.ones((height, width), bool),
    )
    return Model(name, tuple(View(shape, np.ascontiguousarray(one, np.uint8), mask) for one in pictures))


def photographed(rng: Generator, pixels: Pixels) -> Pixels:
    """The scene under another light and camera, one in eight of them grey."""
    grey = pixels.mean(axis=2, keepdims=True, dtype=np.float32)
    if rng.random() < 0.125:
        return grey.astype(np.uint8)
    light = np.exp(rng.choice([0.03, 0.1, 0.3]) * rng.standard_normal(3)).astype(np.float32)
    pixels = (grey + np.float32(rng.uniform(0.6, 1.5)) * (pixels - grey)) * light / light.max()
    return (255 * (pixels.clip(0, 255) / 255) ** np.float32(rng.uniform(0.7, 1.4))).astype(np.uint8)


def library_and_scenes(
    rng: Generator, absent: int
) -> tuple[list[Model], tuple[float, float], list[tuple[Pixels, Truth]]]:
    """Models, their range of scales, and scenes of them and of strangers."""
    width, height = int(rng.integers(150, 200)), int(rng.integers(210, 250))
    pictures = {f"card-{n}": card(rng, width, height) for n in range(CARDS)}
    pictures |= {f"kin-{n}": look_alike(rng, pictures[f"card-{n}"]) for n in range(2)}
    pictures |= {f"twin-{n}": redrawn(rng, pictures[f"card-{n}"], rng.uniform(0.03, 0.2), False) for n in (2, 3)}
    models = [model_of(name, picture) for name, picture in pictures.items()]
    models += [model_of(f"absent-{n}", card(rng, width, height)) for n in range(absent)]
    pictures |= {f"stranger-{n}": look_alike(rng, pictures[f"card-{n}"]) for n in range(CARDS - 4, CARDS)}
    seen = [model_of(name, *(sighting(rng, one) for _ in range(SIGHTINGS))) for name, one in pictures.items()]
    scale = SCALES[rng.integers(len(SCALES))]
    count = round(2.8 / scale[0])
    style = replace(STYLES["covers"], size=(640, 480), scale=scale, objects=(count, count + 3), inset=0.15)
    style = replace(style, grounds=(*style.grounds, "clutter", "clutter", "steel"), blur=(0.4, 1.3), noise=(1, 7))
    style = replace(style, unknown=(1, count))
    styles = (replace(style, piling=rng.uniform(0, 0.8), glare=rng.uniform(0, 0.6)) for _ in range(SCENES))
    scenes = (render(seen, rng, one) for one in styles)
    return models, scale, [(photographed(rng, pixels), truth) for pixels, truth in scenes]


def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union of two convex rings."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    shared = cv2.intersectConvexConvex(first, second)[0]
    return float(shared / (cv2.contourArea(first) + cv2.contourArea(second) - shared))


def examples(seed: int, libraries: range) -> tuple[Signs, Bools]:
    """The signs of all survivors in the scenes of some libraries, and which of them are real."""
    all_signs, real = [], []
    for number in libraries:
        rng = np.random.default_rng([seed, number])
        models, scale, scenes = library_and_scenes(rng, ABSENT[number % len(ABSENT)])
        views, names = dict(enumerate(model.views[0] for model in models)), [model.name for model in models]
        index = appearance.AppearanceIndex.build(views, dict.fromkeys(views, scale), Search())
        for pixels, truth in scenes:
            features = appearance.extract(pixels, index.parts(*pixels.shape[1::-1]))
            scene, votes = appearance.screen(index, features, pixels)
            hypotheses = [one for entry in votes for one in appearance.match(index, scene, entry, votes[entry])]
            if rng.random() < 0.25:  # as if outlines had been found too, which fit all cards alike
                entries = rng.integers(len(models), size=len(truth)).tolist()
                hypotheses += [appearance.verify(index, scene, n, t.pose) for n, t in zip(entries, truth, strict=True)]
            if not hypotheses:
                continue
            survivors, signs = contest(scene, hypotheses, np.arange(len(models)))
            waiting, is_real = list(truth), np.zeros(len(survivors), bool)
            for n in np.argsort(-signs.support):
                found = hypotheses[survivors[n]]
                ring = apply(found.pose, views[found.entry].shape.rings[0])
                for true in waiting:
                    if true.model == names[found.entry] and overlap(ring, true.shape.rings[0]) >= RIGHT_IOU:
                        is_real[n], waiting = True, [other for other in waiting if other is not true]
                        break
            all_signs.append(signs)
            real.append(is_real)
    return Signs(*map(np.concatenate, zip(*all_signs, strict=True))), np.concatenate(real)


def fit(signs: Signs, real: Bools) -> list[list[float]]:
    """The weights of greatest likelihood."""
    bounds = np.cumsum([len(some) for some in WEIGHTS])[:-1]

    def loss(flat: Floats) -> float:
        log_odds = log_odds_of(signs, [some.tolist() for some in np.split(flat, bounds)])
        return float(np.logaddexp(0, np.where(real, -log_odds, log_odds)).sum() + RIDGE * flat @ flat)

    return [some.round(2).tolist() for some in np.split(minimize(loss, np.concatenate(WEIGHTS)).x, bounds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--libraries", type=int, default=24, help="to fit on; half as many more check the fit")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    weights = fit(*examples(args.seed, range(args.libraries)))
    print("WEIGHTS =", tuple(map(tuple, weights)))
    signs, real = examples(args.seed, range(args.libraries, args.libraries * 3 // 2))
    for name, some in (("fitted", weights), ("shipped", WEIGHTS)):
        scores = expit(log_odds_of(signs, some))
        print(f"\n{name} weights on other scenes\nscore        count  mean score  share real")
        for low, high in pairwise((0, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 1)):
            if (band := (low < scores) & (scores <= high)).any():
                print(f"{low:.2f}-{high:.2f}  {band.sum():7}  {scores[band].mean():10.3f}  {real[band].mean():10.3f}")


if __name__ == "__main__":
    main()
