"""Labels and detections with COCO's proportions."""

from pathlib import Path

import msgspec
import numpy as np

from whymiss.datasets.names import COCO80


def write_labels(path: Path, images: int, boxes: int, points: int) -> list[dict]:
    """Each box has a polygon of `points` points."""
    rng = np.random.default_rng(0)
    sides = np.exp(rng.normal(4.1, 1.05, (boxes, 1)) + rng.normal(0, 0.38, (boxes, 2))).clip(1, (640, 480))
    xywh = np.hstack([rng.random((boxes, 2)) * ((640, 480) - sides), sides]).round(2)
    labels = rng.choice(80, boxes, p=(odds := 1 / np.arange(1, 81)) / odds.sum()).tolist()
    polygons = [
        msgspec.Raw(msgspec.json.encode([row])) for row in rng.uniform(0, 600, (999, 2 * points)).round(2).tolist()
    ]
    annotations = [
        {"segmentation": polygons[row % 999], "area": box[2] * box[3] * 0.6, "iscrowd": 0, "image_id": image}
        | {"bbox": box, "category_id": labels[row] + 1, "id": row + 1}
        for row, (image, box) in enumerate(zip(rng.integers(images, size=boxes).tolist(), xywh.tolist(), strict=True))
    ]
    extras = {"license": 1, "date_captured": "2013-11-14 17:02:52", "width": 640, "height": 480}
    content = {
        "info": {},
        "images": [{"id": image, "file_name": f"{image:012}.jpg", **extras} for image in range(images)],
        "annotations": annotations,
        "categories": [{"id": label + 1, "name": name} for label, name in enumerate(COCO80)],
    }
    path.write_bytes(msgspec.json.encode(content))
    return annotations
