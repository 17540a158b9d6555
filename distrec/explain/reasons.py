"""What lowered a candidate's score, in plain words."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array
from distrec.recognition.score import odds_alone

MIN_GAIN_NATS = 0.25  # a flaw that costs less is not named
MAX_REASONS = 4

Measures = Mapping[str, float]


class Flaw(NamedTuple):
    """One way in which a candidate can fall short."""

    applies: Callable[[Measures], bool]
    words: Callable[[Measures], str]
    mended: Measures  # the measures of a candidate that is without it


def _edges(**values: float) -> Measures:
    return {f"{size}_{name}": value for size in ("loose", "fine") for name, value in values.items()}


FLAWS = (
    Flaw(
        lambda m: m["in_frame"] < 0.9, lambda m: f"{1 - m['in_frame']:.0%} of it is outside the frame", {"in_frame": 1}
    ),
    Flaw(
        lambda m: m["shown"] < 0.75,
        lambda m: f"only {m['shown']:.0%} of it shows; the rest is hidden, or is not there",
        {"shown": 0.95, **_edges(found=0.7)},
    ),
    Flaw(
        lambda m: m["worst_difference"] > 0,
        lambda m: "where it is marked red, the scene shows something else than the model",
        {"worst_difference": -4, "difference": -5},
    ),
    Flaw(
        lambda m: m["loose_contour_shown"] < 0.65,
        lambda m: f"where its outline should show, only {m['loose_contour_shown']:.0%} of it has an edge in the scene",
        _edges(contour_shown=0.85, found=0.75, response_shown=0.6),
    ),
    Flaw(
        lambda m: m["inner_edges"] > 0.2 and m["loose_inner_shown"] < 0.55,
        lambda m: f"only {m['loose_inner_shown']:.0%} of the edges inside the model were found",
        _edges(inner_shown=0.8),
    ),
    Flaw(
        lambda m: not m["shape_only"] and m["inner_edges"] > 0.2 and m["ncc_shown"] < 0.6,
        lambda m: "its pattern of light and dark differs from the model's",
        {"ncc_shown": 0.85, "gradient_cosine_shown": 0.8, "orientation_cosine_shown": 0.8},
    ),
    Flaw(
        lambda m: m["unexplained_shown"] > 0.4,
        lambda m: "the scene has edges inside it that the model lacks",
        {"unexplained_shown": 0.15},
    ),
    Flaw(
        lambda m: not m["shape_only"] and m["hue_gap_shown"] > 0.12,
        lambda m: "its colour differs from the model's; if only shape counts, give the model 'cues: outline'",
        {"hue_gap_shown": 0.03},
    ),
    Flaw(
        lambda m: not m["shape_only"] and abs(m["brightness_gap_shown"]) > 0.4,
        lambda m: "it is much lighter or darker than the model",
        {"brightness_gap_shown": 0},
    ),
    Flaw(
        lambda m: max(m["stretch"], m["perspective"], m["bend"]) > 0.06,
        lambda m: "the model fits only when it is stretched, tilted or bent; a view from this side would help",
        {"stretch": 0.01, "perspective": 0, "bend": 0},
    ),
    Flaw(
        lambda m: m["beyond_range"] > 0.02,
        lambda m: f"its size is {np.expm1(m['beyond_range']):.0%} outside the range of --scale",
        {"beyond_range": 0},
    ),
    Flaw(
        lambda m: max(m["smaller"], m["larger"]) > 0.5,
        lambda m: (
            f"it is {np.exp(m['larger'] - m['smaller']):.2g} times the model's size; if that is usual, give --scale"
        ),
        {"smaller": 0, "larger": 0, "free_scale": 0},
    ),
    Flaw(lambda m: m["size"] < 3, lambda m: "it has few pixels to be judged by", {"size": 4}),
    Flaw(
        lambda m: m["odds"] < 1,
        lambda m: "as a whole it looks unlike the model's picture",
        {"odds": 4, "coarse_odds": 4},
    ),
)


def reasons(measures: Array) -> list[str]:
    """The flaws in one candidate's (1,) measures, by how much its log odds would gain without each."""
    named = {name: float(measures[name][0]) for name in measures.dtype.names or ()}
    flaws = [flaw for flaw in FLAWS if flaw.applies(named)]
    mended = np.repeat(measures, len(flaws))
    for row, flaw in enumerate(flaws):
        for name, value in flaw.mended.items():
            mended[name][row] = value
    gains = odds_alone(mended) - odds_alone(measures)
    return [flaws[row].words(named) for row in np.argsort(-gains)[:MAX_REASONS] if gains[row] >= MIN_GAIN_NATS]
