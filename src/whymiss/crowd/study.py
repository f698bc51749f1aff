"""Choosing the MRF's settings on validation pictures, and scoring the counts before and after it."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from whymiss.crowd.grids import Prediction
from whymiss.crowd.mrf import Smoothed, Smoothing, smooth
from whymiss.crowd.params import MrfParams
from whymiss.datasets.crowds import CrowdSet
from whymiss.errors import InputError


@dataclass
class CrowdStudy:
    data: CrowdSet
    params: MrfParams
    chosen: Smoothing | None  # on all the validation pictures: what a trained model uses
    trials: pd.DataFrame  # the validation error of each setting
    tests: list[tuple[Prediction, np.ndarray]]  # each with its smoothed grid
    counts: pd.DataFrame  # a row per test picture
    baseline_mae: float

    def metrics(self) -> dict[str, Any]:
        counts = self.counts
        after, before = counts.predicted - counts.true, counts.before_mrf - counts.true
        return {
            "data": self.data.name,
            "mae": after.abs().mean(),
            "rmse": (after**2).mean() ** 0.5,
            "mae_before_mrf": before.abs().mean(),
            "rmse_before_mrf": (before**2).mean() ** 0.5,
            "mae_of_mean_guess": self.baseline_mae,
            **counts[["grid_mae", "grid_mae_before_mrf", "energy", "energy_before_mrf"]].mean(),
        }


def _smoothed(prediction: Prediction, settings: Smoothing | None, measure: Smoothing) -> Smoothed:
    """With no smoothing, the energy is that of the predictions under the settings `measure`."""
    if settings:
        return smooth(prediction.grid, settings)
    before = smooth(prediction.grid, measure._replace(levels=1, iterations=0)).energy_before
    return Smoothed(prediction.grid.counts, before, before)


def _errors(prediction: Prediction, counts: np.ndarray) -> tuple[float, float]:
    """Of the picture's total, and the mean over its grid."""
    return abs(prediction.grid.total(counts) - prediction.total), float(np.abs(counts - prediction.truth).mean())


def _best(errors: np.ndarray) -> int:
    """From errors [settings, pictures], where setting 0 is no smoothing.

    Among many settings one wins by luck, so it has to win by more than its standard error.
    """
    gains = errors[0] - errors
    return int((gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(errors.shape[1])).argmax())


def study_crowds(data: CrowdSet, predictions: list[Prediction], baseline_mae: float, params: MrfParams) -> CrowdStudy:
    grid = product(params.data_weight, params.data_cap, params.smooth_cap, params.log_scale, params.contrast)
    settings = [Smoothing(*values, params.whole_counts, params.levels, params.iterations) for values in grid]
    options = [None, *settings]
    val, tests = ([one for one in predictions if one.test == test] for test in (False, True))
    if params.choose and not val:
        raise InputError("mrf.choose needs validation pictures: raise regressor.val_fraction above 0")
    errors = np.array([[_errors(one, _smoothed(one, option, settings[0]).counts) for one in val] for option in options])
    trials = pd.DataFrame([option._asdict() if option else {} for option in options]).iloc[:, :5]
    trials.insert(0, "smoothing", [option is not None for option in options])
    if val:
        trials[["val_mae", "val_grid_mae"]] = errors.mean(axis=1)

    def choice(fold: int | None) -> Smoothing | None:
        # One fold's validation pictures are another's test pictures, so each fold chooses on its own.
        own = [index for index, one in enumerate(val) if fold in (None, one.fold)]
        return options[_best(errors[:, own, 0])] if params.choose else settings[0]

    by_fold = {fold: choice(fold) for fold in {one.fold for one in tests}}
    results = [_smoothed(one, by_fold[one.fold], settings[0]) for one in tests]
    counts = pd.DataFrame(
        {
            "file": data.images[one.image].file,
            "fold": one.fold,
            "true": one.total,
            "predicted": one.grid.total(result.counts),
            "before_mrf": one.grid.total(),
            "grid_mae": _errors(one, result.counts)[1],
            "grid_mae_before_mrf": _errors(one, one.grid.counts)[1],
            "energy": result.energy,
            "energy_before_mrf": result.energy_before,
        }
        for one, result in zip(tests, results, strict=True)
    )
    smoothed = [(one, result.counts) for one, result in zip(tests, results, strict=True)]
    return CrowdStudy(data, params, choice(None), trials, smoothed, counts, baseline_mae)
