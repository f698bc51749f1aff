"""Training the heads, and predicting only pictures that they never saw."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from whymiss.crowd.feature_set import FeatureSet
from whymiss.crowd.grids import Prediction, make_grid, pooled_truth
from whymiss.crowd.head import Head, predict
from whymiss.crowd.params import RegressorParams
from whymiss.crowd.patches import patch_counts
from whymiss.devices import pick_device, pick_dtype
from whymiss.errors import InputError
from whymiss.progress import track

CROP, CROPS = 24, 8  # cells a side, and crops a step
PATCHES = 256  # a step
BLUR = (0.12, 0.76, 0.12)  # a head near a cell's edge shows in the next cell too


@dataclass
class Regression:
    heads: list[Head]
    predictions: list[Prediction]
    baseline_mae: float  # of always guessing the training pictures' mean count


def _by_scene(scene: np.ndarray, rows: np.ndarray, parts: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Seeded parts, with copies of one photograph in the same part."""
    return [rows[np.isin(scene[rows], some)] for some in np.array_split(rng.permutation(np.unique(scene[rows])), parts)]


def folds_to_test(data: FeatureSet, params: RegressorParams) -> list[np.ndarray]:
    """The data set's own test pictures, or else every picture once."""
    if data.test.any():
        folds = [np.flatnonzero(data.test)]
    else:
        folds = _by_scene(data.scene, np.arange(len(data.test)), params.folds, np.random.default_rng(params.seed))
    if any(not len(fold) or len(np.unique(np.delete(data.scene, fold))) < 2 for fold in folds):
        raise InputError(f"{data.data}: {len(data.test)} pictures are too few, or lower regressor.folds")
    return folds


def regress(data: FeatureSet, params: RegressorParams, device: str = "auto") -> Regression:
    """Each member of the ensemble leaves out other pictures, and its predictions for those are the validation."""
    place, totals = pick_device(device), np.array([cells.sum() for cells in data.cells])
    result, guesses = Regression([], [], 0), []

    def predictions(heads: list[Head], rows: np.ndarray, fold: int, test: bool) -> list[Prediction]:
        method = data.params.method
        outputs = (predict(heads, data.features[row]) for row in rows)
        grids = [make_grid(counts.numpy(), looks.numpy(), method) for counts, looks in outputs]
        return [
            Prediction(int(row), fold, test, float(totals[row]), pooled_truth(data.cells[row], method), grid)
            for row, grid in zip(rows, grids, strict=True)
        ]

    for fold, test in enumerate(folds_to_test(data, params)):
        train, heads = np.setdiff1d(np.arange(len(totals)), test), []
        held = [train[:0]]
        if params.val_fraction:
            parts = min(round(1 / params.val_fraction), len(np.unique(data.scene[train])))
            held = _by_scene(data.scene, train, parts, np.random.default_rng([params.seed, fold]))
        for member in range(params.members):
            val = held[member % len(held)]
            seed = int(np.random.default_rng([params.seed, fold, member]).integers(2**31))
            heads.append(train_head(data, np.setdiff1d(train, val), params, seed, place))
            result.predictions += predictions(heads[-1:], val, fold, test=False)
        result.predictions += predictions(heads, test, fold, test=True)
        result.heads += heads
        guesses.append(np.abs(totals[test] - totals[train].mean()))
    result.baseline_mae = float(np.concatenate(guesses).mean())
    return result


def _targets(cells: np.ndarray, dense: bool) -> torch.Tensor:
    if not dense:
        return torch.from_numpy(patch_counts(cells))
    padded = functional.pad(torch.from_numpy(cells)[None, None], (1, 1, 1, 1), mode="replicate")
    return functional.conv2d(padded, torch.outer(torch.tensor(BLUR), torch.tensor(BLUR))[None, None])[0, 0]


class _Crops:
    """Random square pieces of the training pictures' grids."""

    def __init__(self, data: FeatureSet, rows: np.ndarray, dense: bool, device: torch.device) -> None:
        self.side, self.count = (CROP, CROPS) if dense else (1, PATCHES)
        self.features = torch.cat([data.features[row].flatten(0, 1) for row in rows]).to(device)
        self.targets = torch.cat([_targets(data.cells[row], dense).flatten() for row in rows]).to(device)
        self.shapes = torch.tensor([data.features[row].shape[:2] for row in rows])
        self.ends = self.shapes.prod(dim=1).cumsum(dim=0)

    def draw(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Features, targets, and the mask of the cells that lie inside their picture."""
        if self.side == 1:  # every patch is as likely as any other
            picture = torch.searchsorted(self.ends, torch.randint(len(self.targets), (self.count,)), right=True)
        else:  # every picture is, as each weighs the same in the error
            picture = torch.randint(len(self.ends), (self.count,))
        shapes = self.shapes[picture]
        corner = (torch.rand(self.count, 2) * shapes).long() - self.side // 2
        corner = torch.minimum(corner, shapes - self.side).clamp(min=0)
        places = corner[:, :, None] + torch.arange(self.side)
        rows, columns = places[:, 0, :, None], places[:, 1, None, :]
        heights, widths = shapes.T[:, :, None, None]
        inside = (rows < heights) & (columns < widths)
        index = (self.ends[picture, None, None] - heights * widths + rows * widths + columns) * inside
        index, inside = index.to(self.targets.device), inside.to(self.targets.device)
        features = self.features.index_select(0, index.flatten()).view(*index.shape, -1)
        return features, self.targets[index] * inside, inside


def _loss(kind: str, counts: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    errors = counts - targets
    if kind == "poisson":  # plus the error of each crop's total, since that is what is scored
        return (counts - targets * (counts.clamp(min=0) + 1e-4).log()).mean() + 0.3 * errors.mean((1, 2)).abs().mean()
    return errors.square().mean() if kind == "squared" else errors.abs().mean()


def train_head(data: FeatureSet, rows: np.ndarray, params: RegressorParams, seed: int, device: torch.device) -> Head:
    torch.manual_seed(seed)
    dense, dtype = data.params.method == "dense", pick_dtype(params.precision, device)
    crops = _Crops(data, rows, dense, device)
    head = Head(crops.features.shape[1], params, dense).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    spread, head.centre = torch.std_mean(
        crops.features[:: 1 + len(crops.targets) // 20_000].float(), dim=0, correction=0
    )
    head.spread = spread + 0.1 * spread.mean() + 1e-6
    mean = crops.targets.mean().item() + 1e-3
    head.last.bias.data.fill_(mean + math.log(-math.expm1(-mean)) if dense else mean)

    steps = max(20, round(params.epochs * len(crops.targets) / (crops.count * crops.side**2)))
    optimiser = torch.optim.AdamW(head.parameters(), params.learning_rate, weight_decay=params.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(10 * (step + 1) / steps, 1 - step / steps))
    for _ in track(range(steps), "Training the regressor", steps):
        features, targets, inside = crops.draw()
        loss = _loss(params.loss, head(features, inside, dtype)[0], targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    if not loss.isfinite():
        raise InputError("training the regressor diverged: lower regressor.learning_rate")
    return head.eval()
