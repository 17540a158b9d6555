"""Objects made of traits, so that changing one trait gives a look-alike: another digit, emblem, hole or colour."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.synth.prints import smooth_field
from distrec.synth.sketch import TURN, box, polar, regular, stroke
from distrec.synth.stock import Stock, fitted, lettering, placed, word

SIDE_PX = 224  # of the canvas that most designs fill
MIDDLE = SIDE_PX / 2
CANVAS = (SIDE_PX, SIDE_PX)
SUBPIXEL_BITS = 4


class Design(NamedTuple):
    """A flat object, in float32."""

    colours: Floats  # (H, W, 3) RGB in 0..255; they go on past the outline
    alpha: Floats  # (H, W) 0 to 1
    relief: Floats | None = None  # (H, W) height of what is embossed on it, in pixels


@dataclass
class Traits:
    """Random choices by name. Each has its own stream, so one can change while the others stay."""

    seed: int
    changes: dict[str, int] = field(default_factory=dict)
    telling: list[str] = field(default_factory=list)  # the names that were asked for with `varied`

    def fixed(self, name: str) -> Generator:
        """The stream of something that all look-alikes share."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode()), self.changes.get(name, 0)])

    def varied(self, name: str) -> Generator:
        """The stream of something in which a look-alike may differ."""
        self.telling.append(name)
        return self.fixed(name)

    def look_alike(self, rng: Generator) -> "Traits":
        """These traits, once a design has been drawn from them, with one changed."""
        return Traits(self.seed, self.changes | {str(rng.choice(self.telling)): int(rng.integers(1, 1 << 30))})


def any_colour(rng: Generator) -> Floats:
    """A grey, a pale, a dull or a strong colour."""
    saturation = rng.choice([0, rng.uniform(0.05, 0.3), rng.uniform(0.3, 0.7), rng.uniform(0.6, 1)])
    hsv = np.array([[[rng.uniform(0, 360), saturation, 0.08 + 0.9 * rng.random() ** 0.7]]], np.float32)
    return 255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]


def unlike(rng: Generator, colour: Floats) -> Floats:
    """A colour that shows on another."""
    while np.abs((other := any_colour(rng)) - colour).max() < 70:
        pass
    return other


def painted(colours: Floats, mask: Floats, paint: Floats) -> Floats:
    """Colours with paint laid on them through a mask."""
    return colours + mask[..., None] * (paint - colours)


def filled(*rings: Floats) -> Floats:
    """The mask of rings around the middle of the canvas."""
    canvas = np.zeros(CANVAS, np.uint8)
    for ring in rings:
        points = np.rint((ring + MIDDLE - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(canvas, [points], (255,), cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas / np.float32(255)


def rounded_box(half_width: float, half_height: float, radius: float) -> Floats:
    """The ring of a rectangle with round corners."""
    corners = polar(radius)
    return corners + np.sign(corners + 1e-9) * [half_width - radius, half_height - radius]


def simple_ring(rng: Generator, radius: float = 100.0) -> Floats:
    """An everyday outline: a disc, an oval, a capsule, a box, a regular polygon, a star, a gear or a flower."""
    squeeze, lobes = rng.uniform(0.3, 1), int(rng.integers(3, 9))
    teeth = np.tanh(3 * np.sin(int(rng.integers(8, 26)) * TURN))
    rings = (
        *3 * [polar(1.0)],
        polar(1.0) * [1, squeeze],
        rounded_box(1, squeeze / 2, squeeze / 2),
        rounded_box(0.85, 0.85 * squeeze, rng.uniform(0.01, 0.2)),
        regular(lobes, 1)[:, ::-1],
        regular(6, 1),
        regular(2 * lobes, 1) * np.tile([1, rng.uniform(0.4, 0.75)], lobes)[:, None],
        polar(0.9 + rng.uniform(0.04, 0.1) * teeth),
        polar(0.8 + 0.2 * np.cos(lobes * TURN)),
    )
    return radius * rings[rng.integers(len(rings))]


def _plain(colour: Floats) -> Floats:
    return np.full((*CANVAS, 3), colour, np.float32)


def plate(traits: Traits, stock: Stock) -> Design:
    """A plain part with holes, slots and notches."""
    rng = traits.fixed("layout")
    size = simple_ring(traits.varied("outline")) * [traits.varied("length").choice([1, 1, 0.8, 0.6]), 1]
    alpha = filled(size)
    if rng.random() < 0.5:
        alpha *= 1 - filled(simple_ring(traits.varied("bore"), np.hypot(*size.T).min() * rng.uniform(0.2, 0.8)))
    for number in range(rng.choice([0, 0, 1, 2, 3, 4])):
        hole = traits.varied(f"hole {number}")
        place = size[hole.integers(len(size))] * hole.choice([1, 0.7, 0.6, 0.4])
        alpha *= 1 - filled(place + simple_ring(hole, hole.uniform(7, 18))) * (hole.random() < 0.7)
    return Design(_plain(any_colour(traits.varied("colour"))), alpha)


def bolt(traits: Traits, stock: Stock) -> Design:
    """A long part: a bolt, a shaft or a tool with ring handles."""
    rng = traits.fixed("layout")
    radius, end = rng.uniform(5, 22), traits.varied("length").uniform(10, 106)
    head = traits.varied("head")
    reach = radius * head.choice([1, head.uniform(1.3, 2.2)])
    alpha = filled(box(-104, -radius, end, radius), box(-104, -reach, -104 + head.uniform(10, 35), reach))
    if rng.random() < 0.35:
        spread, eye = head.uniform(18, 40), head.uniform(13, 22)
        arms = [stroke(np.linspace([-85, side], [end, -side / 12], 9), radius / 2 + 2) for side in (-spread, spread)]
        alpha = filled(*arms, polar(eye, -85, spread), polar(eye, -85, -spread))
        alpha *= 1 - filled(polar(eye - 5, -85, spread), polar(eye - 5, -85, -spread))
    along = np.arange(SIDE_PX, dtype=np.float32)
    thread = np.sin(along * rng.uniform(0.6, 1.3)) * (along > rng.uniform(40, 260))
    grooves = sum(np.exp(-(((along - place) / 2.5) ** 2)) for place in rng.uniform(20, 200, rng.integers(5)))
    return Design(_plain(any_colour(rng)), alpha, np.tile(thread - 2 * grooves, (SIDE_PX, 1)).astype(np.float32))


def blocks(traits: Traits, stock: Stock) -> Design:
    """Squares joined edge to edge."""
    rng, cells = traits.varied("outline"), [np.zeros(2)]
    for _ in range(traits.fixed("layout").integers(2, 7)):
        cells.append(cells[rng.integers(len(cells))] + np.roll([0, rng.choice([-1, 1])], rng.integers(2)))
    places = np.array(cells) * [1, (height := traits.fixed("height").uniform(0.55, 1))]
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    side = 200 / max(np.ptp(places, axis=0).max() + 1, 3)
    rings = [side * (place + box(-0.505, -0.505 * height, 0.505, 0.505 * height)) for place in places]
    return Design(_plain(any_colour(traits.varied("colour"))), filled(*rings))


def token(traits: Traits, stock: Stock) -> Design:
    """A sign, a button, a chip, a coin or a pill: an outline, perhaps a rim, and a mark that is printed or embossed."""
    rng = traits.fixed("layout")
    ring = simple_ring(traits.varied("outline") if rng.random() < 0.3 else rng)
    colour, inner = any_colour(traits.varied("colour")), np.hypot(*ring.T).min()
    colours, relief, rim = _plain(colour), np.zeros(CANVAS, np.float32), rng.uniform(0.68, 0.92)
    if rng.random() < 0.15:
        colours[:, int(MIDDLE) :] = any_colour(traits.varied("half"))
    if rng.random() < 0.55:
        relief -= 2 * filled(ring * rim)
        if rng.random() < 0.7:
            colour = unlike(rng, colour)
            colours = painted(colours, filled(ring * rim), colour)
    if rng.random() < 0.25:
        spot = simple_ring(rng, rng.uniform(5, 13))
        places = regular(int(traits.varied("spots").integers(3, 13)), inner * rng.uniform(0.6, 0.9))
        colours = painted(colours, filled(*(place + spot for place in places)), unlike(traits.fixed("spot"), colour))
    if rng.random() < 0.8:
        mark = _mark(traits, stock, rng)
        mask = placed(mark, CANVAS, MIDDLE, MIDDLE, *2 * [inner * rng.uniform(0.6, 1.3)])
        relief += rng.choice([-2.5, 2.5]) * mask
        colours = painted(colours, mask * rng.choice([0, 0.3, 1, 1, 1]), unlike(traits.varied("ink"), colour))
    return Design(colours, filled(ring), relief if rng.random() < 0.55 else None)


def _mark(traits: Traits, stock: Stock, rng: Generator) -> Floats:
    """An emblem, a plain figure, or a code of which one digit tells."""
    traits.varied("mark")  # twice as likely to change as other traits
    own, font, kind = traits.varied("mark"), stock.font(traits.fixed("font")), rng.random()
    if kind < 0.5:
        return stock.emblem(own)
    if kind < 0.62:
        return filled(simple_ring(own))
    code = [str(digit) for digit in rng.integers(0, 10, rng.integers(1, 4))]
    code[rng.integers(len(code))] = str(own.integers(10))
    return lettering(word(rng, 0, 1).upper() + "".join(code), font, int(rng.integers(3)))


def cover(traits: Traits, stock: Stock) -> Design:
    """A package, a book or a label: a photograph or a colour, an illustration and lines of text."""
    rng = traits.fixed("layout")
    half = np.array([rng.uniform(45, 108), 108])
    colour = any_colour(traits.varied("colour"))
    colours = _plain(colour)
    if rng.random() < 0.6:
        panel = filled(box(-MIDDLE, rng.choice([-MIDDLE, rng.uniform(-60, 20)]), MIDDLE, MIDDLE))
        colours = painted(colours, panel, stock.photograph(traits.varied("photograph"), *CANVAS))
    for number in range(rng.integers(3)):
        place, size = MIDDLE + half * rng.uniform(-0.6, 0.6, 2), rng.uniform(45, 130)
        figure = placed(stock.illustration(traits.varied(f"figure {number}")), CANVAS, place[0], place[1], size, size)
        colours = painted(colours, figure[..., 3], figure[..., :3])
    for number, y in enumerate(rng.permutation(np.arange(24, 210, 26))[: rng.integers(1, 6)]):
        text = lettering(word(traits.varied(f"line {number}")), stock.font(traits.fixed(f"font {number}")), 1)
        mask = placed(text, CANVAS, MIDDLE, y, 1.8 * half[0], rng.uniform(12, 36))
        colours = painted(colours, mask, unlike(traits.fixed(f"ink {number}"), colour))
    return Design(colours, filled(rounded_box(half[0], half[1], rng.choice([0.5, rng.uniform(2, 30)]))))


def playing_card(traits: Traits, stock: Stock) -> Design:
    """A pale card with an index in two corners, and a number of pips or an illustration."""
    rng = traits.fixed("layout")
    half_width, rank = rng.uniform(66, 84), traits.varied("rank")
    pip = stock.emblem(traits.varied("suit"))
    ink = np.array([[25, 20, 25], [200, 30, 40], [30, 60, 150]], np.float32)[traits.varied("ink").integers(3)]
    index = lettering(str(rank.choice(list("23456789AJQK"))), stock.font(rng), 2)
    mask = placed(index, CANVAS, MIDDLE - half_width + 15, 24, 18, 22)
    mask += placed(pip, CANVAS, MIDDLE - half_width + 15, 48, 15, 15)
    colours = _plain(rng.uniform(215, 250) + rng.normal(0, 4, 3))
    if rng.random() < 0.65:
        for place in rank.permutation(8)[: rank.integers(1, 6)]:
            mask += placed(pip, CANVAS, MIDDLE + (place % 3 - 1) * 0.42 * half_width, 44 + place // 3 * 34, 28, 28)
    else:
        figure = placed(stock.illustration(rank), CANVAS, MIDDLE, MIDDLE, 1.4 * half_width, 170)
        colours = painted(colours, figure[..., 3], figure[..., :3])
    mask = np.maximum(mask, mask[::-1, ::-1]).clip(0, 1)
    return Design(painted(colours, mask, ink), filled(rounded_box(half_width, 108, 9)))


def line_symbol(traits: Traits, stock: Stock) -> Design:
    """A symbol of a schematic drawing: a few lines, circles and triangles on a grid, some of them filled."""
    rng, canvas = traits.fixed("layout"), np.zeros(CANVAS, np.uint8)
    width, squeeze = int(rng.integers(4, 15)), rng.choice([1, rng.uniform(0.45, 1)])
    for number in range(rng.integers(2, 6)):
        part = traits.varied(f"part {number}")
        figures = (
            polar(part.choice([0.25, 0.5, 1])) * [squeeze, 1],
            np.array([[-1, -1], [1, 1], [1, -1], [-1, 1]]) * part.choice([0.6, 1]),
            part.integers(-1, 2, (3, 2)),
            part.integers(-2, 3, (2, 2)) / 2,
            np.array([[-1, 0], [1, 0]])[:, :: part.choice([-1, 1])],
            box(-1, -1, 1, 1) * part.choice([0.4, 1]),
        )
        figure = figures[part.integers(len(figures))]
        shift = part.integers(-1, 2, 2) * (1 - np.abs(figure).max(axis=0))
        points = np.rint(MIDDLE + (figure + shift) * [96, 96 * squeeze]).astype(np.int32)
        cv2.polylines(canvas, [points], True, (255,), width, cv2.LINE_AA)
        if traits.varied(f"fill {number}").random() < 0.18:
            cv2.fillPoly(canvas, [points], (255,), cv2.LINE_AA)
    alpha = canvas / np.float32(255)
    if rng.random() < 0.2:
        alpha = np.maximum(alpha, placed(_mark(traits, stock, rng), CANVAS, MIDDLE, MIDDLE, 110, 60 * squeeze))
    return Design(_plain(np.full(3, rng.uniform(0, 60))), alpha)


def logo(traits: Traits, stock: Stock) -> Design:
    """An icon, a word mark, or both, in one or two inks; perhaps in a frame, like a stamp."""
    rng, layout = traits.fixed("layout"), traits.fixed("kind").integers(5)
    ink = any_colour(rng) * rng.choice([0.15, 0.8])
    emblem = stock.emblem(traits.varied("mark")) if layout < 4 else np.zeros((2, 2), np.float32)
    if layout < 2:
        return Design(_plain(ink), placed(emblem, CANVAS, MIDDLE, MIDDLE, 200, 200))
    text = lettering(word(traits.varied("word"), 3, 7), stock.font(rng), int(rng.integers(4)))
    if layout == 2:
        figure, alpha = placed(emblem, CANVAS, MIDDLE, 85, 130, 130), placed(text, CANVAS, MIDDLE, 180, 205, 45)
    elif layout == 3:
        figure, alpha = placed(emblem, CANVAS, 40, MIDDLE, 62, 62), placed(text, CANVAS, 145, MIDDLE, 135, 50)
    else:
        frame = filled(rounded_box(106, 44, 5)) - filled(rounded_box(101, 39, 3))
        figure, alpha = frame * (rng.random() < 0.5), placed(text, CANVAS, MIDDLE, MIDDLE, 185, 55)
    return Design(
        painted(_plain(ink), figure, any_colour(rng) if rng.random() < 0.4 else ink), np.maximum(alpha, figure)
    )


def control(traits: Traits, stock: Stock) -> Design:
    """A button or an input field of a program, with its caption."""
    rng = traits.fixed("layout")
    width, height = int(rng.choice([rng.uniform(110, 260), rng.uniform(260, 640)])), int(rng.uniform(44, 80))
    colour = any_colour(traits.varied("colour")) if rng.random() < 0.5 else np.full(3, 250, np.float32)
    ink, colours = unlike(rng, colour), np.full((height, width, 3), colour, np.float32)
    caption = traits.varied("caption")
    text = lettering(" ".join(word(caption, 3, 7) for _ in range(rng.integers(1, 4))), stock.font(rng))
    if width < 150:
        text = stock.emblem(caption)
    length = min(0.85 * width, 0.4 * height * text.shape[1] / text.shape[0])
    is_field = width > 260
    x = 10 + length / 2 if is_field else width / 2
    y = height * (0.25 if is_field and rng.random() < 0.6 else 0.5)
    colours = painted(colours, placed(text, colours.shape, x, y, length, 0.4 * height), ink)
    top = height // 2 if y < height / 2 else 3
    cv2.rectangle(colours, (3, top), (width - 4, height - 4), ((ink + colour) / 2).tolist(), int(rng.integers(1, 4)))
    return Design(colours, np.pad(np.ones((height - 4, width - 4), np.float32), 2))


def illustration(traits: Traits, stock: Stock) -> Design:
    """An illustration, cut out along its own outline."""
    figure = placed(stock.illustration(traits.varied("figure")), CANVAS, MIDDLE, MIDDLE, 212, 212)
    weight = figure[..., 3:]
    around = cv2.blur(figure[..., :3] * weight, (15, 15)) / (cv2.blur(weight, (15, 15))[..., None] + 1e-3)
    return Design(painted(around, figure[..., 3], figure[..., :3]), figure[..., 3].clip(0, 1))


def speckled(design: Design, rng: Generator, strength: float, grain_px: float) -> Design:
    """A design with a grain that no two instances share."""
    height, width = design.alpha.shape
    grain = smooth_field(rng, width, height, grain_px, grain_px * rng.choice([1, 1, 6]))
    return design._replace(colours=design.colours * (1 + np.float32(strength) * grain[..., None]))


def from_cut_out(picture: Floats, colour: Floats) -> Design:
    """A plain design with the alpha of an RGBA picture."""
    return Design(
        _plain(colour),
        placed(fitted(picture[..., 3] / np.float32(255), *picture.shape[1::-1]), CANVAS, MIDDLE, MIDDLE, 208, 208),
    )


DESIGNS: dict[str, Callable[[Traits, Stock], Design]] = {
    "plates": plate,
    "bolts": bolt,
    "blocks": blocks,
    "tokens": token,
    "covers": cover,
    "playing-cards": playing_card,
    "symbols": line_symbol,
    "logos": logo,
    "controls": control,
    "illustrations": illustration,
}
