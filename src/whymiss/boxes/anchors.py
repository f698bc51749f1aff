"""Fitting k anchor shapes to a set of box shapes."""

import numpy as np

from whymiss.boxes.maths import shape_iou
from whymiss.errors import InputError

STARTS = 24
FINALISTS = 3
# Widths of the bins, in log size, that stand in for the boxes: coarse ones for searching, fine ones for the last step.
COARSE, FINE = 0.12, 0.02


def fit_shapes(shapes: np.ndarray, k: int, method: str = "refined", seed: int = 0) -> np.ndarray:
    """[k, 2] distinct anchors for positive shapes [N, 2], smallest first."""
    logs = np.log(shapes)
    fine = _binned(logs, FINE, k)
    if len(fine[0]) < k:
        raise InputError(f"cannot fit {k} distinct anchors: the boxes have only {len(fine[0])} distinct shapes")
    if method == "paper":
        from sklearn.cluster import KMeans

        anchors = KMeans(k, n_init=10, random_state=seed).fit(shapes).cluster_centers_
    else:
        coarse = _binned(logs, COARSE, 50 * k) if len(fine[0]) > 2000 else fine
        rng = np.random.default_rng(seed)
        starts = [_k_medians(_seeds(*coarse, k, rng), *coarse) for _ in range(STARTS)]
        starts.sort(key=lambda start: -_score(start, *coarse))
        if method == "iou":
            anchors = _k_medians(starts[0], *fine)
        else:
            refined = [_refine(start, *coarse) for start in starts]
            refined.sort(key=lambda start: -_score(start, *coarse))
            # Coarse bins cannot rank close rivals, so the best of each different basin is tried on the fine ones.
            rivals: list[np.ndarray] = []
            for start in refined:
                if all(shape_iou(start, other).max(axis=0).min() < 0.85 for other in rivals):
                    rivals.append(start)
            finished = [_refine(start, *fine) for start in rivals[:FINALISTS]]
            anchors = max(finished, key=lambda option: _score(option, *fine))
    anchors = _distinct(anchors, *fine)
    return anchors[np.argsort(anchors.prod(axis=1), kind="stable")]


def _binned(logs: np.ndarray, width: float, at_least: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean shape and the share of each bin. The boxes' order then no longer matters, nor their number."""
    while True:
        cells = np.floor(logs / width + 0.37).astype(np.int64)  # the offset keeps round sizes off the bins' edges
        _, member, counts = np.unique(cells[:, 0] * 2**31 + cells[:, 1], return_inverse=True, return_counts=True)
        if len(counts) >= at_least or width < 1e-4:
            means = np.stack([np.bincount(member, side) for side in logs.T], axis=1) / counts[:, None]
            return np.exp(means), counts / len(logs)
        width /= 2


def _score(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> float:
    return float((shape_iou(anchors, shapes).max(axis=0) * weights).sum())


def _seeds(shapes: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++, with 1 - IoU as the distance."""
    chosen, distance = [], np.ones(len(shapes))
    for _ in range(k):
        odds = weights * distance**2
        chosen.append(shapes[rng.choice(len(shapes), p=odds / odds.sum())])
        distance = np.minimum(distance, 1 - shape_iou(chosen[-1][None], shapes)[0])
    return np.array(chosen)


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


def _refine(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Climb mean IoU itself, in log size."""
    from scipy.optimize import minimize

    areas = shapes.prod(axis=1)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        current = np.exp(logs).reshape(-1, 2)
        ious = shape_iou(current, shapes)
        nearest, iou = ious.argmax(axis=0), ious.max(axis=0)
        own = current[nearest]
        own_area = own[:, 0] * own[:, 1]
        # Longer by a factor, a side always grows the anchor's area, and the overlap only while it is the shorter.
        union = (own_area + areas) / (1 + iou)
        slopes = (weights * iou)[:, None] * ((own < shapes) * (1 + iou)[:, None] - (own_area / union)[:, None])
        gradient = np.stack([np.bincount(nearest, side, len(current)) for side in slopes.T], axis=1)
        return -float((iou * weights).sum()), -gradient.ravel()

    bounds = list(zip(np.log(shapes.min(axis=0)), np.log(shapes.max(axis=0)), strict=True)) * len(anchors)
    options = {"maxfun": 150, "ftol": 1e-8}
    result = minimize(loss, np.log(anchors).ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return max(anchors, np.exp(result.x).reshape(-1, 2), key=lambda option: _score(option, shapes, weights))


def _distinct(anchors: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Move an anchor that repeats another to the shape that is served worst."""
    for index in range(1, len(anchors)):
        if shape_iou(anchors[:index], anchors[index : index + 1]).max() > 1 - 1e-9:
            anchors[index] = shapes[(weights * (1 - shape_iou(anchors, shapes).max(axis=0))).argmax()]
    return anchors
