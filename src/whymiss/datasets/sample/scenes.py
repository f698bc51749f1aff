"""The detectors' sample: digits of many sizes on photographs, in COCO's layout."""

from pathlib import Path

import numpy as np

from whymiss.datasets.sample.digits import NAMES, backdrop, glyphs, stamp
from whymiss.files import write_json

DIGITS = (0, 3, 4, 7)
WIDTH, HEIGHT = 256, 192


def _layout(rng: np.random.Generator) -> list[tuple[int, tuple[int, int, int, int]]]:
    """Mostly plain digits. Some are tiny, some stretched, and some have a twin that overlaps them."""
    placed: list[tuple[int, tuple[int, int, int, int]]] = []
    for _ in range(rng.integers(4, 9)):
        digit, kind = int(rng.choice(DIGITS)), rng.random()
        height = int(rng.uniform(14, 28) if kind < 0.08 else rng.uniform(34, 90))
        width = int(height * (rng.uniform(1.2, 1.8) if kind > 0.92 else rng.uniform(0.55, 0.9)))
        shift = width // 4 if 0.08 <= kind < 0.13 else 0
        x, y = int(rng.integers(WIDTH - width - shift)), int(rng.integers(HEIGHT - height))
        if all(x > a + c or a > x + width + shift or y > b + d or b > y + height for _, (a, b, c, d) in placed):
            placed += [(digit, (x + offset, y, width, height)) for offset in sorted({0, shift})]
    return placed


def write_sample(folder: Path, train: int = 400, val: int = 120) -> None:
    rng = np.random.default_rng(0)
    categories = [{"id": digit + 1, "name": NAMES[digit]} for digit in DIGITS]
    last_id = 0
    # The two splits draw on different handwriting.
    for split, ids, writers in (("train", range(train), (0, 130)), ("val", range(train, train + val), (130, 170))):
        (folder / split).mkdir(parents=True)
        images, annotations = [], []
        for image_id in ids:
            image = backdrop(rng, WIDTH, HEIGHT)
            for digit, box in _layout(rng):
                ink = rng.uniform(0.15, 0.3) if rng.random() < 0.07 else rng.uniform(0.7, 1)
                stamp(rng, image, glyphs(digit)[rng.integers(*writers)], box, ink)
                last_id += 1
                annotation = {"id": last_id, "image_id": image_id, "category_id": digit + 1, "bbox": box}
                annotations.append(annotation | {"area": box[2] * box[3], "iscrowd": 0})
            name = f"sample_{image_id:04}.jpg"
            image.save(folder / split / name, quality=90)
            images.append({"id": image_id, "file_name": name, "width": WIDTH, "height": HEIGHT})
        content = {"info": {"description": "sample"}, "images": images, "annotations": annotations}
        write_json(folder / f"annotations/instances_{split}.json", content | {"categories": categories}, indent=None)
