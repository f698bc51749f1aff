"""The upright box around a shape that is not one."""

import math
from collections.abc import Sequence

Box = tuple[float, float, float, float]


def around_polygon(coordinates: Sequence[float]) -> Box:
    """x, y, width, height around x1, y1, x2, y2, ..."""
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def around_rotated(box: Sequence[float], degrees: float) -> Box:
    """CVAT stores the box before it is turned about its centre."""
    x, y, width, height = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    wide, high = width * cos + height * sin, width * sin + height * cos
    return x + (width - wide) / 2, y + (height - high) / 2, wide, high
