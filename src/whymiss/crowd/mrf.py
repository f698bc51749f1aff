"""Smoothing a grid of predicted counts with a Markov random field. No ground truth is involved."""

from typing import NamedTuple

import numpy as np

from whymiss.crowd.grids import Grid
from whymiss.crowd.propagation import propagate

LOG_STEPS = 10  # labels per factor of e, on the log scale


class Smoothing(NamedTuple):
    data_weight: float  # the paper's lambda
    data_cap: float  # DATA_K
    smooth_cap: float  # DISC_K
    log_scale: bool = False
    contrast: float = 0  # how much weaker the link between unlike patches is
    whole_counts: bool = False
    levels: int = 5
    iterations: int = 5


class Smoothed(NamedTuple):
    counts: np.ndarray
    energy_before: float  # of the predictions, rounded
    energy: float


def energy(labels: np.ndarray, observed: np.ndarray, links: np.ndarray, settings: Smoothing) -> float:
    data = settings.data_weight * np.minimum((observed - labels) ** 2, settings.data_cap)
    down, right = (np.minimum(np.diff(labels, axis=axis) ** 2, settings.smooth_cap) for axis in (0, 1))
    return float(data.sum() + (links[0, :-1] * down).sum() + (links[1, :, :-1] * right).sum())


def smooth(grid: Grid, settings: Smoothing) -> Smoothed:
    observed = LOG_STEPS * np.log1p(grid.counts) if settings.log_scale else grid.counts
    rounded, links = observed.round(), np.exp(-settings.contrast * grid.unlike)
    # No label outside the predictions' range can lower the energy, so there is no need for a cap on counts.
    choices = np.arange(rounded.min(), rounded.max() + 1, dtype=np.float32)
    data = settings.data_weight * np.minimum((observed.astype(np.float32)[..., None] - choices) ** 2, settings.data_cap)
    labels = choices[propagate(data, links, settings.smooth_cap, settings.levels, settings.iterations)].astype(float)
    # Rounding alone would turn a sparse scene's many 0.3s into nobody, so only the field's moves are applied.
    values = labels if settings.whole_counts else np.maximum(observed + labels - rounded, 0)
    counts = np.expm1(values / LOG_STEPS) if settings.log_scale else values
    return Smoothed(counts, *(energy(each, observed, links, settings) for each in (rounded, labels)))
