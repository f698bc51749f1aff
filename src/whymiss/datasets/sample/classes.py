"""The classifier's sample: one digit per picture, in Tiny ImageNet's layout."""

from pathlib import Path

import numpy as np

from whymiss.datasets.sample.digits import NAMES, backdrop, glyphs, stamp
from whymiss.files import write_text


def write_sample(folder: Path, per_class: int = 170) -> None:
    rng = np.random.default_rng(0)
    val: list[str] = []
    for digit in range(10):
        # No glyph is used twice, so none is on both sides of a split.
        for number, glyph in enumerate(glyphs(digit)[:per_class]):
            image = backdrop(rng, 64, 64)
            height = int(rng.integers(30, 48))
            width = int(height * rng.uniform(0.6, 0.85))
            x, y = int(rng.integers(64 - width)), int(rng.integers(64 - height))
            stamp(rng, image, glyph, (x, y, width, height), rng.uniform(0.5, 1))
            path = folder / f"train/d{digit}/images/d{digit}_{number}.JPEG"
            if number % 10 == 0:
                path = folder / f"val/images/val_{len(val)}.JPEG"
                val.append(f"{path.name}\td{digit}\t{x}\t{y}\t{x + width}\t{y + height}\n")
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path, quality=90)
    write_text(folder / "val/val_annotations.txt", "".join(val))
    write_text(folder / "wnids.txt", "".join(f"d{digit}\n" for digit in range(10)))
    write_text(folder / "words.txt", "".join(f"d{digit}\t{name}\n" for digit, name in enumerate(NAMES)))
