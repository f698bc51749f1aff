"""Anchors laid on their grids, and how well the best of them overlaps each object."""

import math
from typing import NamedTuple

import numpy as np

POSITIVE, IGNORED = 0.5, 0.4
STRIDES = (8, 16, 32, 64, 128)


class Level(NamedTuple):
    """Shapes centred at `first + i * step` along both axes, for `cells` values of i. All in input pixels."""

    shapes: np.ndarray
    first: float
    step: float
    cells: int


def _pyramid(shapes: list[np.ndarray], size: int) -> list[Level]:
    """As torchvision lays them: on the cells' corners."""
    grids = [math.ceil(size / stride) for stride in STRIDES]
    return [Level(own, 0, size // cells, cells) for own, cells in zip(shapes, grids, strict=True)]


def on_every_level(shapes: np.ndarray, size: int) -> list[Level]:
    return _pyramid([shapes] * len(STRIDES), size)


def retinanet_levels(size: int) -> list[Level]:
    def shapes(stride: int) -> np.ndarray:
        sides = [int(4 * stride * 2 ** (third / 3)) for third in range(3)]
        exact = np.array([(side / ratio**0.5, side * ratio**0.5) for ratio in (0.5, 1, 2) for side in sides])
        return 2 * np.round(exact / 2)

    return _pyramid([shapes(stride) for stride in STRIDES], size)


def ssd_levels(size: int) -> list[Level]:
    """SSD300's default boxes, scaled to the input."""
    scales = (0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05)
    levels = []
    for index, (step, cells) in enumerate(((8, 38), (16, 19), (32, 10), (64, 5), (100, 3), (300, 1))):
        scale, between = scales[index], math.sqrt(scales[index] * scales[index + 1])
        ratios = (1, 2, 1 / 2, 3, 1 / 3) if 1 <= index <= 3 else (1, 2, 1 / 2)
        shapes = np.array([(between, between), *((scale * ratio**0.5, scale / ratio**0.5) for ratio in ratios)])
        levels.append(Level(np.minimum(shapes, 1) * size, step * size / 600, step * size / 300, cells))
    return levels


def best_iou(xywh: np.ndarray, levels: list[Level]) -> np.ndarray:
    """Each box's highest IoU with any anchor. Overlap falls with distance, so only the nearest cell is tried."""
    best = np.zeros(len(xywh))
    for start in range(0, len(xywh), 2**13):
        block = np.ascontiguousarray(xywh[start : start + 2**13].T)
        sides, centres = block[2:], block[:2] + block[2:] / 2
        for shapes, first, step, cells in levels:
            away = np.abs(centres - first - step * np.round((centres - first) / step).clip(0, cells - 1))
            anchor = shapes[:, :, None]
            spans = np.maximum(np.minimum((anchor + sides) / 2 - away, np.minimum(anchor, sides)), 0)
            overlap = spans[:, 0] * spans[:, 1]
            iou = overlap / (anchor[:, 0] * anchor[:, 1] + sides[0] * sides[1] - overlap)
            np.maximum(best[start : start + 2**13], iou.max(axis=0), out=best[start : start + 2**13])
    return best
