import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from whymiss import Trace, write_trace

ROOT = Path(__file__).resolve().parent.parent


def real_data(name):
    """Public data is not part of the project. WHYMISS_TEST_DATA names a folder that holds it."""
    path = Path(os.environ.get("WHYMISS_TEST_DATA", ROOT / "missing")) / name
    if not path.exists():
        pytest.skip(f"{name} is not under WHYMISS_TEST_DATA")
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((text if isinstance(text, str) else json.dumps(text)).encode())
    return path


def picture(path, size=(100, 80), colour=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(list(path.name.encode())).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    (Image.new("RGB", size, colour) if colour else Image.fromarray(noise)).save(path, **options)
    return path


def coco(boxes, classes=("cat", "dog"), images=None, size=(100, 80)):
    """From (image, class, xywh) or (image, class, xywh, crowd). Annotation ids count from 1."""
    images = images or 1 + max(box[0] for box in boxes)
    return {
        "info": {},
        "images": [{"id": i, "file_name": f"{i}.png", "width": size[0], "height": size[1]} for i in range(images)],
        "categories": [{"id": 10 * index + 1, "name": name} for index, name in enumerate(classes)],
        "annotations": [
            {"id": row + 1, "image_id": image, "category_id": 10 * label + 1, "bbox": list(box)}
            | {"area": box[2] * box[3], "iscrowd": int(any(crowd))}
            for row, (image, label, box, *crowd) in enumerate(boxes)
        ],
    }


def trace(boxes, scores, kept=(), classes=2, **more):
    """`kept` are the (row, class) that became detections."""
    boxes, scores = np.reshape(boxes, (-1, 4)).astype("f4"), np.reshape(scores, (-1, classes)).astype("f4")
    rows, columns = np.reshape(kept, (-1, 2)).astype(int).T
    found = {"detection_boxes": boxes[rows], "detection_scores": scores[rows, columns], "detection_classes": columns}
    return Trace(boxes=boxes, scores=scores, **found | more)


def write_traces(folder, traces, classes=("cat", "dog")):
    write(folder / "classes.txt", "\n".join(classes))
    for index, one in enumerate(traces):
        write_trace(one, folder / f"{index}.npz")
    return folder
