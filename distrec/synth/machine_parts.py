"""Drawings of flat machine parts, chosen to be hard: round, straight-sided, thin, nearly symmetric and alike."""

import numpy as np

from distrec.synth.sketch import TURN, Picture, box, cut_out, polar, regular, stroke


def draw_parts() -> dict[str, Picture]:
    """Return every part by name, 75 to 230 px across."""
    bracket = cut_out([box(0, 0, 132, 34), box(0, 0, 34, 88)], [polar(8, 17, 17), polar(8, 112, 17)])
    return {
        "washer": cut_out([polar(46)], [polar(21)]),
        "gear-13": _gear(13, 56),
        "nut": cut_out([regular(6, 48)], [polar(25)]),
        "bracket": bracket,
        "bracket-mirrored": np.ascontiguousarray(bracket[:, ::-1]),
        "plate-3-holes": _plate(3),
        "plate-4-holes": _plate(4),
        "cam": cut_out([polar(42 + 17 * np.exp(3 * (np.cos(TURN) - 1)) + 3 * np.sin(2 * TURN))], [polar(11)]),
        "key": _key(),
        "hook": _hook(),
        "spanner": cut_out(
            [polar(27), box(0, -9, 150, 9), polar(19, 150)], [box(-30, -12, 4, 12), regular(6, 11.5, 150)]
        ),
        "rod": cut_out([box(0, -4, 170, 4), polar(11), box(164, -4, 172, 22)], [polar(5)]),
        "gear-16": _gear(16, 60),
        "circlip": cut_out([polar(50)], [polar(37, 5), box(20, -11, 60, 11)]),
        "link": cut_out(
            [polar(30), polar(18, 115), np.array([[0, -16], [115, -9], [115, 9], [0, 16.0]])],
            [polar(18), polar(9, 115)],
        ),
        "wedge": cut_out([np.array([[0, 0], [140, 0], [38, 76.0]])]),
    }


def _gear(teeth: int, radius: float) -> Picture:
    return cut_out([polar(radius - 7 + 7 * np.clip(1.7 * np.cos(teeth * TURN), -1, 1))], [polar(13)])


def _plate(holes: int) -> Picture:
    places = [(18, 18), (112, 18), (112, 62), (18, 62)]
    return cut_out([box(0, 0, 130, 80)], [polar(8, x, y) for x, y in places[:holes]])


def _key() -> Picture:
    bitting = np.column_stack([np.linspace(118, 38, 11), [2, 11, 3, 12, 5, 9, 1, 12, 6, 12, 12]])
    return cut_out([polar(27), np.vstack([[[15, -9], [112, -9]], bitting, [[15, 12]]])], [polar(7, -11)])


def _hook() -> Picture:
    angles = np.linspace(-np.pi / 2, 0.7 * np.pi, 80)
    shank = np.column_stack([np.linspace(-95, -1.5, 60), np.full(60, -30)])
    path = np.vstack([shank, 30 * np.column_stack([np.cos(angles), np.sin(angles)])])
    return cut_out([stroke(path, 13), polar(16, -100, -30)], [polar(7, -100, -30)])
