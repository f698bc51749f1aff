"""Fitting k anchor shapes to a set of box shapes."""

import numpy as np
lazy from scipy.optimize import minimize
lazy from sklearn.cluster import KMeans

from whymiss.boxes.maths import shape_iou
from whymiss.errors import InputError

STARTS = 16
FINALISTS = 3
# Widths of the bins, in log size, that stand in for the boxes: coarse ones for searching, fine ones for the last step.
COARSE, FINE = 0.12, 0.02
ROUGH = 1e-6  # while searching, a climb ends at a step that gains less mean IoU than this


def fit_shapes(shapes: np.ndarray, k: int, method: str = "refined", seed: int = 0) -> np.ndarray:
    """[k, 2] distinct anchors for positive shapes [N, 2], smallest first."""
    logs = np.log(shapes)
    fine = _binned(logs, FINE, k)
    if len(fine[0]) < k:
        raise InputError(f"cannot fit {k} distinct anchors: the boxes have only {len(fine[0])} distinct shapes")
    if method == "paper":
        ordered = shapes[np.lexsort(_cells(logs, FINE).T)]  # so that the order in the file does not matter
        anchors = KMeans(k, n_init=10, random_state=seed).fit(ordered).cluster_centers_
    else:
        few = len(fine[0]) <= 2000
        coarse = _binned(logs, FINE, k, centred=True) if few else _binned(logs, COARSE, 50 * k)
        rng = np.random.default_rng(seed)
        starts = [_k_medians(_seeds(*coarse, k, rng), *coarse) for _ in range(STARTS)]
        if method == "iou":
            anchors = _k_medians(max(starts, key=lambda start: _score(start, *coarse)), *fine)
        else:
            finished = [(_polish if few else _refine)(start, *fine) for start in _finalists(starts, *coarse, rng)]
            anchors = max(finished, key=lambda option: _score(option, *fine))
    anchors = _distinct(anchors, *fine)
    return anchors[np.argsort(anchors.prod(axis=1), kind="stable")]


def _finalists(
    starts: list[np.ndarray], shapes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The best few sets that really differ. Coarse bins cannot rank close rivals."""
    found = [_refine(start, shapes, weights, ROUGH) for start in starts]
    # Refining only nudges anchors. Moving one of the best set's elsewhere can reach a better basin.
    for index in range(2 * len(starts[0])):
        found.sort(key=lambda option: -_score(option, shapes, weights))
        kept = np.delete(found[0], index // 2, axis=0)
        found.append(_refine(_seeds(shapes, weights, len(kept) + 1, rng, kept), shapes, weights, ROUGH))
    rivals: list[np.ndarray] = []
    for option in sorted(found, key=lambda option: -_score(option, shapes, weights)):
        if all(shape_iou(option, other).max(axis=0).min() < 0.85 for other in rivals):
            rivals.append(option)
    return rivals[:FINALISTS]


def _cells(logs: np.ndarray, width: float) -> np.ndarray:
    return np.round(logs / width).astype(np.int64)


def _binned(logs: np.ndarray, width: float, at_least: int, centred: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The mean shape and the share of each bin. The boxes' order then no longer matters, nor their number.

    If `centred`, nor do the last decimals that a file format kept, which would send a search another way.
    """
    while True:
        cells = _cells(logs, width)
        _, member, counts = np.unique(cells[:, 0] * 2**31 + cells[:, 1], return_inverse=True, return_counts=True)
        if len(counts) >= at_least or width < 1e-4:
            means = np.stack([np.bincount(member, side) for side in logs.T], axis=1) / counts[:, None]
            return np.exp(_cells(means, width) * width if centred else means), counts / len(logs)
        width /= 2


def _score(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> float:
    return float((shape_iou(anchors, shapes).max(axis=0) * weights).sum())


def _seeds(
    shapes: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator, kept: np.ndarray | None = None
) -> np.ndarray:
    """k-means++, with 1 - IoU as the distance."""
    chosen = shapes[:0] if kept is None else kept
    while len(chosen) < k:
        odds = weights * (1 - shape_iou(chosen, shapes).max(axis=0, initial=0)) ** 2
        chosen = np.vstack([chosen, shapes[rng.choice(len(shapes), p=odds / odds.sum())]])
    return chosen


def _k_medians(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    orders = np.argsort(shapes, axis=0).T
    clusters = np.arange(len(anchors))[:, None]
    for _ in range(40):
        nearest = shape_iou(anchors, shapes).argmax(axis=0)
        moved = anchors.copy()
        for side, order in enumerate(orders):
            running = np.cumsum((nearest[order] == clusters) * weights[order], axis=1)
            medians = shapes[order[(running >= running[:, -1:] / 2 - 1e-12).argmax(axis=1)], side]
            moved[:, side] = np.where(running[:, -1] > 0, medians, anchors[:, side])
        if np.array_equal(moved, anchors):
            break
        anchors = moved
    return anchors


def _refine(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray, least_gain: float = 1e-7) -> np.ndarray:
    """Climb mean IoU itself, in log size."""
    areas, sides = shapes.prod(axis=1), np.ascontiguousarray(shapes.T)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        current = np.exp(logs).reshape(-1, 2)
        ious = shape_iou(current, shapes)
        iou = ious.max(axis=0)
        # Longer by a factor, a side always grows the anchor's area, and the overlap only while it is the shorter.
        pull, own_area = (ious == iou) * (weights * iou * (1 + iou)), current[:, :1] * current[:, 1:]
        by_area = np.einsum("kn,kn->k", pull, own_area / (own_area + areas))
        by_overlap = np.einsum("kn,ksn->ks", pull, current[:, :, None] < sides)
        return -float((iou * weights).sum()), (by_area[:, None] - by_overlap).ravel()

    bounds = list(zip(np.log(shapes.min(axis=0)), np.log(shapes.max(axis=0)), strict=True)) * len(anchors)
    options = {"maxfun": 150, "ftol": least_gain}
    result = minimize(loss, np.log(anchors).ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return max(anchors, np.exp(result.x).reshape(-1, 2), key=lambda option: _score(option, shapes, weights))


def _polish(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With few boxes, mean IoU has a kink at each one's sides, and L-BFGS stalls on any. So try all that are near."""
    anchors = anchors.copy()
    for _ in range(20):
        before = anchors.copy()
        for index, anchor in enumerate(anchors):
            others = shape_iou(np.delete(anchors, index, axis=0), shapes).max(axis=0, initial=0)
            near = [side[np.abs(np.log(side / own)).argsort()[:16]] for side, own in zip(shapes.T, anchor, strict=True)]
            options = np.stack(np.meshgrid(*map(np.unique, near)), axis=-1).reshape(-1, 2)
            anchor[:] = options[(np.maximum(shape_iou(options, shapes), others) * weights).sum(axis=1).argmax()]
        if np.array_equal(before, anchors):
            break
    return anchors


def _distinct(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Move an anchor that repeats another to the shape that is served worst."""
    for index in range(1, len(anchors)):
        if shape_iou(anchors[:index], anchors[index : index + 1]).max() > 1 - 1e-9:
            anchors[index] = shapes[(weights * (1 - shape_iou(anchors, shapes).max(axis=0))).argmax()]
    return anchors
