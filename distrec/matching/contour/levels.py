"""Which pyramid level serves an object of which size. Tolerances are in a level's pixels, so they follow the size."""

import math

MIN_WORKING_PX = 80.0  # a scene is reduced only while the smallest object sought stays this large
MAX_WORKING_PX = 340.0  # above this, the next level takes over
HANDOVER_PX = 150.0  # and it starts here, a little under half of that, so that no size falls between two levels
MAX_LEVEL = 9  # objects of up to 170,000 pixels


def working_sizes(smallest: float, largest: float) -> dict[int, tuple[float, float]]:
    """Split a range of object sizes in scene pixels over levels: level -> the range it serves, in its own pixels."""
    first = min(max(math.floor(math.log2(smallest / MIN_WORKING_PX)), 0), MAX_LEVEL)
    sizes = {}
    for level in range(first, MAX_LEVEL + 1):
        top = largest / 2**level
        sizes[level] = (smallest / 2**level if level == first else HANDOVER_PX, min(top, MAX_WORKING_PX))
        if top <= MAX_WORKING_PX:
            break
    return sizes
