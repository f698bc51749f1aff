"""The grids laid over a picture, and the heads in each of their cells."""

import numpy as np

from whymiss.crowd.params import FeatureParams

STRIDE = 50  # of the published patches, which are twice as wide


def cell_grid(size: tuple[int, int], params: FeatureParams) -> tuple[int, int]:
    """The rows and columns of cells. The picture is resized to fill them exactly."""
    width, height = size
    if params.method == "patch":
        return max(2, round(height / STRIDE)), max(2, round(width / STRIDE))
    scale = min(1, params.longest_side / max(size))
    return max(1, round(height * scale / params.cell)), max(1, round(width * scale / params.cell))


def cell_counts(points: np.ndarray, size: tuple[int, int], grid: tuple[int, int]) -> np.ndarray:
    """Every point falls in exactly one cell: one on or past the picture's edge, in the nearest."""
    columns, rows = np.floor(points * grid[::-1] / size).clip(0, np.subtract(grid[::-1], 1)).astype(int).T
    return np.bincount(rows * grid[1] + columns, minlength=grid[0] * grid[1]).reshape(grid).astype(np.float32)


def patch_counts(cells: np.ndarray) -> np.ndarray:
    """A patch is two cells by two."""
    return cells[:-1, :-1] + cells[1:, :-1] + cells[:-1, 1:] + cells[1:, 1:]


def patch_weights(shape: tuple[int, ...]) -> np.ndarray:
    """The patches that do not overlap count in full. Where a side is even, its last patch counts half."""
    sides = [np.where(np.arange(side) % 2, (np.arange(side) == side - 1) / 2, 1) for side in shape]
    return np.outer(*sides)


def spread_over_cells(patches: np.ndarray) -> np.ndarray:
    """Share each patch's number among its four cells."""
    return patch_counts(np.pad(patches, 1)) / 4
