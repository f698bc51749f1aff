"""Box arithmetic. Corner boxes are x1, y1, x2, y2; shapes are width, height."""

import numpy as np

SIZES = ("small", "medium", "large", "unknown")


def corners(xywh: np.ndarray) -> np.ndarray:
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], axis=-1)


def as_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], axis=-1)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M] IoU of corner boxes [N, 4] and [M, 4]. An empty box has 0 with everything."""
    a, b = first.T[:, :, None], np.ascontiguousarray(second.T)
    overlap = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    overlap *= np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    union -= overlap
    overlap /= np.maximum(union, 1e-12, out=union)
    return overlap


def shape_iou(anchors: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """[K, N] IoU of shapes [K, 2] and [N, 2] with their centres aligned."""
    width, height = np.ascontiguousarray(shapes.T)
    overlap = np.minimum(anchors[:, :1], width)
    overlap *= np.minimum(anchors[:, 1:], height)
    union = anchors[:, :1] * anchors[:, 1:] + width * height
    union -= overlap
    return overlap / union


def mean_iou(anchors: np.ndarray, shapes: np.ndarray) -> float:
    """The mean, over shapes, of the best IoU with any anchor."""
    blocks = (shapes[start : start + 2**14] for start in range(0, len(shapes), 2**14))
    return float(sum(shape_iou(anchors, block).max(axis=0).sum() for block in blocks) / len(shapes))


def size_index(areas: np.ndarray) -> np.ndarray:
    """Indices into SIZES: COCO's classes of under 32 x 32 pixels, under 96 x 96, and the rest."""
    return np.where(np.isnan(areas), 3, np.digitize(areas, (32**2, 96**2)))
