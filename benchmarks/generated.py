"""Labels, pictures and traces with COCO's proportions."""

from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from whymiss import Trace, write_trace
from whymiss.boxes.maths import corners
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


def write_photographs(folder: Path, count: int, size: tuple[int, int] = (640, 480)) -> list[Path]:
    """Different parts of scikit-learn's two photographs, named as in `write_labels`."""
    rng, photographs = np.random.default_rng(0), [Image.fromarray(pixels) for pixels in load_sample_images().images]
    folder.mkdir(parents=True)
    files = [folder / f"{image:012}.jpg" for image in range(count)]
    for image, file in enumerate(files):
        left, top = rng.integers(100, size=2).tolist()
        photographs[image % 2].resize(size, box=(left, top, left + 540, top + 327)).save(file, quality=92)
    return files


def write_traces(folder: Path, annotations: list[dict], images: int) -> None:
    """Ten boxes around each object and thirty strays, of which the best hundred over the floor are detections."""
    rng, by_image = np.random.default_rng(0), defaultdict(list)
    for entry in annotations:
        by_image[entry["image_id"]].append([*entry["bbox"], entry["category_id"] - 1])
    for image in range(images):
        strays = np.column_stack([rng.uniform(5, 300, (30, 4)), rng.integers(80, size=30)])
        seeds = np.vstack([np.reshape(by_image[image], (-1, 5)).repeat(10, axis=0), strays])
        boxes = corners(seeds[:, :4] + np.tile(seeds[:, 2:4], 2) * rng.uniform(-0.35, 0.35, (len(seeds), 4))).astype(
            "f4"
        )
        classes = np.where(rng.random(len(seeds)) < 0.8, seeds[:, 4], rng.integers(80, size=len(seeds))).astype(int)
        best, scores = (0.03 + 0.97 * rng.random(len(seeds)) ** 4).astype("f4"), np.zeros((len(seeds), 80), "f4")
        scores[np.arange(len(seeds)), classes] = best
        kept = np.argsort(-best)[: min(100, (best >= 0.05).sum())]
        found = {"detection_boxes": boxes[kept], "detection_scores": best[kept], "detection_classes": classes[kept]}
        write_trace(Trace(proposals=boxes[::2], boxes=boxes, scores=scores, **found), folder / f"{image:012}.npz")
    (folder / "classes.txt").write_text("\n".join(COCO80))
