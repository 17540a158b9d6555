"""Kinds of scene. Vary one with `dataclasses.replace(STYLES["heap"], objects=(3, 5))`."""

from dataclasses import dataclass, replace
from typing import Literal

from distrec.core.errors import DistrecError

Finish = Literal["colour", "grey", "faint", "shiny", "backlit", "ink"]


@dataclass(frozen=True)
class Style:
    """How a scene is laid out, lit and photographed. A pair is a range to draw from, ends included."""

    size: tuple[int, int] = (640, 480)  # width, height
    objects: tuple[int, int] = (4, 7)
    unknown: tuple[int, int] = (0, 0)  # objects that are no model and get no label
    scale: tuple[float, float] | None = None  # None: 0.7 to 1.4 times a size that suits the frame
    diameter: tuple[float, float] = (0.12, 0.4)  # that size, over the frame's shorter side; models are zoomed into it
    mirror: bool = False  # half the objects lie face down
    angle: tuple[float, float] = (-180, 180)  # degrees; a model's own range comes first
    quarter_turns: bool = False  # a random multiple of 90 degrees is added to `angle`
    piling: float = 0.35  # share of objects dropped on another; the rest look for a free place
    inset: float = 0.35  # least distance from the frame to an object's centre, in diameters; at 0 half may be outside
    grounds: tuple[str, ...] = ("plain",)  # names in `grounds.GROUNDS`
    texture: float = 1.0  # contrast of the ground's pattern
    finish: Finish = "colour"  # printed and coloured models keep their own look, unless backlit
    mottle: float = 0.02  # spread of brightness over a painted object, as a share of it
    shadow: float = 0.3  # share of the light that a drop shadow takes
    thickness: float = 0.0  # greatest width of a visible side wall, in diameters
    tilt: float = 0.0  # perspective: spread of the change of scale across an object
    slant: tuple[float, float] | None = None  # degrees between an object's face and the picture's plane
    glare: float = 0.0  # share of white in the highlights
    material: tuple[float, float, float] | None = None  # a `shading.Material`: one lamp then lights and shades all
    lighting: float = 0.07  # spread of the light over the frame, as a share of it
    blur: tuple[float, float] = (0.5, 0.9)  # sigma in pixels
    noise: tuple[float, float] = (1.5, 4.0)  # sigma in grey levels
    jpeg: int | None = 90  # quality; None keeps every pixel


_TEXTURES = ("gravel", "bricks", "straw", "wood", "grid")
_TEXTURED = Style(size=(800, 600), objects=(5, 9), unknown=(0, 2), grounds=_TEXTURES, mottle=0.04)
_SOLID = replace(_TEXTURED, grounds=("plain", "wood"), thickness=0.05, shadow=0.45)
_PRINTED = Style(size=(1024, 768), piling=0, inset=0.55, finish="ink", mottle=0, shadow=0, lighting=0.02)

STYLES: dict[str, Style] = {
    "clean": Style(
        objects=(2, 4), piling=0, inset=0.55, mottle=0, shadow=0, lighting=0, blur=(0, 0), noise=(0, 0), jpeg=None
    ),
    "plain": Style(),
    "heap": Style(objects=(13, 19), piling=0.8),
    "backlit": Style(objects=(3, 6), piling=0.5, finish="backlit", mottle=0, shadow=0, lighting=0.03),
    "textured": _TEXTURED,
    "cluttered": replace(_TEXTURED, grounds=("clutter",), unknown=(3, 6)),
    "tray": replace(
        _TEXTURED,
        size=(1280, 960),
        objects=(22, 34),
        unknown=(4, 8),
        piling=0.45,
        texture=0.45,
        finish="grey",
        shadow=0.1,
    ),
    "faint": replace(_TEXTURED, grounds=("plain", "gravel", "wood"), texture=0.3, finish="faint", shadow=0.08),
    "shadows": Style(shadow=0.6, thickness=0.02, lighting=0.15),
    "thick": replace(_TEXTURED, grounds=("plain", "wood"), thickness=0.07, tilt=0.03, shadow=0.45, glare=0.4),
    "shiny": replace(_TEXTURED, objects=(2, 5), grounds=("steel", "plain"), finish="shiny", thickness=0.015, glare=0.9),
    "blurred": Style(blur=(1.8, 3.2)),
    "noisy": Style(noise=(10, 22)),
    "jpeg": Style(jpeg=20),
    "large": replace(_TEXTURED, size=(3200, 2400), objects=(10, 18), blur=(1, 2.5), thickness=0.02),
    "unknown": Style(objects=(3, 5), unknown=(4, 7), piling=0.6),
    "cut": Style(inset=0, piling=0.1),
    "covers": replace(_TEXTURED, size=(1024, 768), objects=(6, 11), unknown=(1, 3), piling=0.6, tilt=0.08, glare=0.2),
    "negative": replace(_TEXTURED, objects=(0, 0), unknown=(0, 14), grounds=("plain", "clutter", "steel", *_TEXTURES)),
    "glossy": replace(_SOLID, material=(0.5, 0.9, 0), thickness=0.03),
    "metal": replace(_SOLID, grounds=("plain", "steel"), texture=0.3, finish="grey", material=(0.35, 0.8, 0.9)),
    "low-sun": replace(_SOLID, material=(0.12, 0, 0), thickness=0.16, shadow=0.65),
    "tilted": replace(_SOLID, slant=(15, 45), material=(0.1, 0.3, 0)),
    "steep": replace(_TEXTURED, slant=(40, 60), glare=0.2),
    "page": replace(_PRINTED, grounds=("text",), objects=(1, 3), diameter=(0.12, 0.25), angle=(-3, 3)),
    "drawing": replace(
        _PRINTED, grounds=("wires",), objects=(8, 16), diameter=(0.05, 0.09), angle=(0, 0), quarter_turns=True
    ),
}
DEFAULT_STYLES = ("plain", "textured", "heap", "shadows", "cluttered", "blurred")  # everyday photographs


def named_style(name: str) -> Style:
    """Look a style up, or say which there are."""
    if name not in STYLES:
        raise DistrecError(f"there is no style called {name!r}; choose from {', '.join(STYLES)}")
    return STYLES[name]
