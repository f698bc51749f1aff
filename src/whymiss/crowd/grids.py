"""The grid of predicted counts that the MRF smooths."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whymiss.crowd.patches import patch_counts, patch_weights, spread_over_cells
from whymiss.files import read_stored, write_stored

VERSION = 1
BLOCK = 4  # cells a side: a dense head's single cells hold too few heads to be labelled with whole numbers


class Grid(NamedTuple):
    counts: np.ndarray  # [H, W]
    weights: np.ndarray  # [H, W] what each adds to the picture's total
    unlike: np.ndarray  # [2, H, W] how much each differs in looks from the one below, and the one to its right

    def total(self, counts: np.ndarray | None = None) -> float:
        return float(((self.counts if counts is None else counts) * self.weights).sum())


@dataclass
class Prediction:
    """For a picture that the regressor was not trained on."""

    image: int
    fold: int
    test: bool  # else it is for validation
    total: float  # the true count
    truth: np.ndarray  # the true grid
    grid: Grid


def _block_sums(values: np.ndarray) -> np.ndarray:
    for axis in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], BLOCK), axis=axis)
    return values


def _block_weights(shape: tuple[int, ...]) -> np.ndarray:
    """A block cut short by the edge is smoothed as if it were whole, and then counts for less."""
    return _block_sums(np.ones(shape)) / BLOCK**2


def pooled_truth(cells: np.ndarray, method: str) -> np.ndarray:
    return patch_counts(cells) if method == "patch" else _block_sums(cells) / _block_weights(cells.shape)


def make_grid(counts: np.ndarray, looks: np.ndarray, method: str) -> Grid:
    """From the regressor's counts [H, W] and its last hidden layer [H, W, E]."""
    if method == "patch":
        weights = patch_weights(counts.shape)
    else:
        weights = _block_weights(counts.shape)
        counts, looks = _block_sums(counts) / weights, _block_sums(looks)
    looks = looks / (np.linalg.norm(looks, axis=2, keepdims=True) + 1e-9)
    unlike = np.zeros((2, *counts.shape))
    unlike[0, :-1], unlike[1, :, :-1] = (np.linalg.norm(np.diff(looks, axis=axis), axis=2) for axis in (0, 1))
    return Grid(counts.astype(float), weights, unlike / (unlike.mean() + 1e-9))


def density(raw: np.ndarray, grid: Grid, smoothed: np.ndarray, method: str) -> np.ndarray:
    """Heads per cell, adding up to the smoothed total. `raw` is what the regressor gave."""
    if method == "patch":
        return spread_over_cells(smoothed * grid.weights)
    raw = raw.astype(float) + 1e-12
    factor = smoothed * grid.weights / _block_sums(raw)
    return raw * factor.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)[: raw.shape[0], : raw.shape[1]]


def save_predictions(predictions: list[Prediction], baseline_mae: float, path: Path) -> None:
    def plain(one: Prediction) -> dict[str, Any]:
        return vars(one) | {"truth": one.truth.tolist(), "grid": [part.round(5).tolist() for part in one.grid]}

    write_stored(path, "crowd grids", VERSION, {"baseline_mae": baseline_mae, "grids": list(map(plain, predictions))})


def load_predictions(path: Path) -> tuple[list[Prediction], float]:
    content = read_stored(path, "crowd grids", VERSION)
    arrays = [
        one | {"truth": np.array(one["truth"]), "grid": Grid(*map(np.array, one["grid"]))} for one in content["grids"]
    ]
    return [Prediction(**one) for one in arrays], content["baseline_mae"]
