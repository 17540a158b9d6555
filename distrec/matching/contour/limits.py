"""The poses that a search allows."""

import math

from distrec.core.kernels import inline_kernel
from distrec.geometry.nms import reduced
from distrec.geometry.planar import dot, norm
from distrec.matching.contour.templates import Templates

ROUGH_SIZE, ROUGH_ANGLE = 1.1, 0.2  # factor and radians by which a label's pose may miss the limits
FITTED_SIZE, FITTED_ANGLE = 1.04, 0.01  # the same for a fitted pose


@inline_kernel
def is_sought(templates: Templates, template: int, level: int, similarity: complex) -> bool:
    """Whether a label's rough pose lies in the sizes that this level serves, and in the allowed angles."""
    squared = dot(similarity, similarity)
    least, most = templates.served[template, level, 0] / ROUGH_SIZE, templates.served[template, level, 1] * ROUGH_SIZE
    return least * least <= squared <= most * most and _within_angles(templates, template, similarity, ROUGH_ANGLE)


@inline_kernel
def is_allowed(templates: Templates, template: int, similarity: complex) -> bool:
    """Whether a fitted pose lies in the allowed sizes and angles."""
    least, most = templates.allowed[template, 0] / FITTED_SIZE, templates.allowed[template, 1] * FITTED_SIZE
    return least <= norm(similarity) <= most and _within_angles(templates, template, similarity, FITTED_ANGLE)


@inline_kernel
def _within_angles(templates: Templates, template: int, similarity: complex, slack: float) -> bool:
    middle, reach = templates.angle_windows[template, 0], templates.angle_windows[template, 1] + slack
    return (
        reach >= math.pi
        or abs(reduced(math.atan2(similarity.imag, similarity.real) - middle, templates.symmetry[template])) <= reach
    )
