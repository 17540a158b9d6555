"""The poses that a search allows."""

import math

from distrec.core.kernels import bare_kernel, inline_kernel
from distrec.geometry.planar import dot, norm
from distrec.matching.contour.templates import Templates

ROUGH_SIZE, ROUGH_ANGLE = 1.1, 0.2  # factor and radians by which a label's pose may miss the limits
FITTED_SIZE, FITTED_ANGLE = 1.04, 0.01  # the same for a fitted pose


@inline_kernel
def is_sought(templates: Templates, template: int, level: int, turn: complex) -> bool:
    """Whether a label's rough pose lies in the sizes that this level serves, and in the allowed angles."""
    squared = dot(turn, turn)
    least, most = templates.served[template, level, 0] / ROUGH_SIZE, templates.served[template, level, 1] * ROUGH_SIZE
    return least * least <= squared <= most * most and _within_angles(templates, template, turn, ROUGH_ANGLE)


@bare_kernel
def is_allowed(templates: Templates, template: int, turn: complex) -> bool:
    """Whether a fitted pose lies in the allowed sizes and angles."""
    least, most = templates.allowed[template, 0] / FITTED_SIZE, templates.allowed[template, 1] * FITTED_SIZE
    return least <= norm(turn) <= most and _within_angles(templates, template, turn, FITTED_ANGLE)


@inline_kernel
def _within_angles(templates: Templates, template: int, turn: complex, slack: float) -> bool:
    middle, reach = templates.angles[0], templates.angles[1] + slack
    return (
        reach >= math.pi
        or abs(reduced(math.atan2(turn.imag, turn.real) - middle, templates.symmetry[template])) <= reach
    )


@bare_kernel
def reduced(angle: float, symmetry: int) -> float:
    """The angle nearest to zero that gives a shape of this symmetry the same look."""
    if symmetry == 0:
        return 0.0
    period = 2 * math.pi / symmetry
    return angle - period * math.floor(angle / period + 0.5)
