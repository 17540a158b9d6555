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
from distrec.recognition.belief import contest
from distrec.recognition.belief_score import WEIGHTS, Signs, log_odds_of, tests_of
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

from distrec.core.arrays import Bools, Floats, Pixels
from distrec.core.models import Model, View
from distrec.core.poses import apply
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.matching import texture as appearance
from distrec.synth.prints import artwork, random_colour, scribble, smooth_field
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from distrec.synth.truth import Truth

CARDS = 14  # in a library, look-alikes aside
ABSENT = (0, 20, 40, 150)  # further models that no scene shows; the libraries take these counts in turn
SCENES = 8  # of each library; as many more show only unknown cards, and half as many only look-alikes
SIGHTINGS = 3  # different ways in which each card may look
SCALES = ((0.2, 0.4), (0.3, 0.6), (0.3, 0.6), (0.5, 1.1))
RIGHT_IOU = 0.5
RELATED_IOU = 0.2  # with a card of the same make: from here on, print agrees for a reason
CLOSE_MARGIN = 30.0  # nats; a survivor with less is an example for the third test, one with more for the second
RIDGE = 0.3  # on the squared weights of standardised inputs; drawn print is cleaner than photographed print


def emblem(rng: Generator, width: int, height: int) -> Pixels:
    """A few large shaded figures in two tones. Their corners and bars agree by chance with many things."""
    figures = np.zeros((height, width, 3), np.uint8)
    scribble(rng, figures, int(rng.integers(12, 30)), width)
    tones = np.where(figures[..., :1] > 90, random_colour(rng) * 1.3, random_colour(rng) * 0.4)
    shaded = tones * (1 + 0.12 * smooth_field(rng, width, height, 25)[..., None])
    return cv2.GaussianBlur(shaded, (0, 0), rng.uniform(0.7, 2)).clip(0, 255).astype(np.uint8)


def small_print(rng: Generator, picture: Pixels) -> None:
    """Add a panel of lines of text, which on any two products look much alike."""
    height = len(picture)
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
    if rng.random() < 0.3:
        return emblem(rng, width, height)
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
    """Another product of the same make: it shares some print, laid out anew and mostly in other colours."""
    height, width = picture.shape[:2]
    y, x = (axis + rng.uniform(0, 5) * smooth_field(rng, width, height, 60) for axis in np.indices((height, width)))
    picture = cv2.remap(picture, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    picture = redrawn(rng, picture, rng.uniform(0.4, 0.9), band=rng.random() < 0.25)
    if rng.random() < 0.75:
        dye = region(rng, picture, rng.uniform(0.4, 0.8))[..., None] * rng.uniform(-80, 80, 3)
        picture = (picture + dye).clip(0, 255).astype(np.uint8)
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
    pictures |= {f"stranger-{n}": look_alike(rng, pictures[f"card-{n}"]) for n in range(CARDS - 7, CARDS)}
    seen = [model_of(name, *(sighting(rng, one) for _ in range(SIGHTINGS))) for name, one in pictures.items()]
    scale = SCALES[rng.integers(len(SCALES))]
    count = round(2.8 / scale[0])
    style = replace(STYLES["covers"], size=(640, 480), scale=scale, objects=(count, count + 3), inset=0.15)
    style = replace(style, grounds=(*style.grounds, "clutter", "clutter", "steel"), blur=(0.4, 1.3), noise=(1, 7))
    piled = replace(style, unknown=(1, count), piling=0.7, glare=0.3)
    apart = replace(style, objects=(count // 2, count), unknown=(0, 1), piling=0, inset=0.3, glare=0.5)
    styles = (piled, apart) * (SCENES // 2)
    scenes = [render(seen, rng, one) for one in styles]
    unknown = [model_of(f"unknown-{n}", card(rng, width, height)) for n in range(2 * CARDS)]
    strangers = [model for model in seen if model.name.startswith("stranger")]
    scenes += [render(unknown, rng, piled) for _ in range(SCENES)]
    scenes += [render(strangers, rng, apart) for _ in range(SCENES // 2)]
    return models, scale, [(photographed(rng, pixels), truth) for pixels, truth in scenes]


def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union of two convex rings."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    shared = cv2.intersectConvexConvex(first, second)[0]
    return float(shared / (cv2.contourArea(first) + cv2.contourArea(second) - shared))


def make_of(name: str) -> str:
    """A card, its kin, its twin and its stranger share a number."""
    kind, number = name.split("-")
    return name if kind in ("absent", "unknown") else number


def judge(found: list[tuple[str, Floats]], truth: Truth) -> tuple[Bools, Bools]:
    """Which of the (model, ring) pairs, strongest first, are real; and which lie on a card of their make."""
    real, related, taken = np.zeros(len(found), bool), np.zeros(len(found), bool), set()
    for n, (name, ring) in enumerate(found):
        for k, true in enumerate(truth):
            if make_of(true.model) == make_of(name) and (shared := overlap(ring, true.shape.rings[0])) >= RELATED_IOU:
                related[n] = True
                if true.model == name and shared >= RIGHT_IOU and k not in taken and not real[n]:
                    real[n] = True
                    taken.add(k)
    return real, related


def examples(seed: int, libraries: range) -> tuple[Signs, Bools, Bools]:
    """The signs of all survivors in the scenes of some libraries, and how `judge` sees them."""
    all_signs, verdicts = [], []
    for number in libraries:
        rng = np.random.default_rng([seed, number])
        models, scale, scenes = library_and_scenes(rng, ABSENT[number % len(ABSENT)])
        views = dict(enumerate(model.views[0] for model in models))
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
            survivors, signs = contest(hypotheses, np.arange(len(models)))
            order = np.argsort(-signs.support)
            chosen = [hypotheses[n] for n in survivors[order]]
            found = [(models[one.entry].name, apply(one.pose, views[one.entry].shape.rings[0])) for one in chosen]
            all_signs.append([sign[order] for sign in signs])
            verdicts.append(judge(found, truth))
    real, related = np.hstack(verdicts)
    return Signs(*map(np.concatenate, zip(*all_signs, strict=True))), real, related


def regress(inputs: Floats, passed: Bools) -> tuple[float, ...]:
    """The weights of a logistic test."""
    signed, spread = inputs * np.where(passed, 1, -1)[:, None], inputs.std(axis=0)

    def loss(weights: Floats) -> float:
        return float(np.logaddexp(0, -signed @ weights).sum() + RIDGE * ((weights * spread) ** 2).sum())

    return tuple(minimize(loss, np.zeros(len(spread))).x.round(2).tolist())


def fit(signs: Signs, real: Bools, related: Bools) -> tuple[tuple[float, ...], ...]:
    """Each test learns from its own kind of mistake, so that it also holds where another is left out."""
    chance, look_alike, other_model = tests_of(signs)
    close, clear = related & (signs.margin < CLOSE_MARGIN), related & (signs.margin >= CLOSE_MARGIN)
    return regress(chance, related), regress(look_alike[clear], real[clear]), regress(other_model[close], real[close])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--libraries", type=int, default=24, help="to fit on; half as many more check the fit")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    weights = fit(*examples(args.seed, range(args.libraries)))
    print("WEIGHTS =", weights)
    signs, real, _ = examples(args.seed, range(args.libraries, args.libraries * 3 // 2))
    for name, some in (("fitted", weights), ("shipped", WEIGHTS)):
        scores = expit(log_odds_of(signs, some))
        print(f"\n{name} weights on other scenes\nscore        count  mean score  share real")
        for low, high in pairwise((0, 0.05, 0.2, 0.5, 0.85, 0.95, 0.99, 1)):
            if (band := (low < scores) & (scores <= high)).any():
                print(f"{low:.2f}-{high:.2f}  {band.sum():7}  {scores[band].mean():10.3f}  {real[band].mean():10.3f}")


if __name__ == "__main__":
    main()
