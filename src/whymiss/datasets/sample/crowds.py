"""The crowd sample: rendered figures, smaller with distance, in ShanghaiTech's layout."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.io import savemat

from whymiss.datasets.sample.digits import backdrop

WIDTH, HEIGHT = 384, 256
_SKIN = ((240, 200, 170), (215, 165, 125), (170, 120, 85), (130, 90, 65))


def _crowd(rng: np.random.Generator) -> tuple[Image.Image, np.ndarray]:
    count = int(rng.uniform(4, 20) ** 2)
    centres = rng.uniform((0, 0), (WIDTH, HEIGHT), (3, 2))
    points = (centres[rng.integers(3, size=count)] + rng.normal(0, 55, (count, 2))) % (WIDTH, HEIGHT)
    image = backdrop(rng, WIDTH, HEIGHT)
    draw = ImageDraw.Draw(image)
    for x, y in points[np.argsort(points[:, 1])]:
        radius = 2 + 2.5 * y / HEIGHT
        body = (x - 1.5 * radius, y + 0.7 * radius, x + 1.5 * radius, y + 5 * radius)
        draw.ellipse(body, tuple(rng.integers(20, 200, 3).tolist()))
        head = (x - radius, y - radius, x + radius, y + radius)
        draw.ellipse(head, _SKIN[rng.integers(len(_SKIN))])
        draw.chord(head, 190, 350, (25, 20, 15))
    return image, points


def write_sample(folder: Path, train: int = 60, test: int = 20) -> None:
    rng = np.random.default_rng(0)
    for split, count in (("train_data", train), ("test_data", test)):
        for part in ("images", "ground_truth"):
            (folder / split / part).mkdir(parents=True)
        for number in range(1, count + 1):
            image, points = _crowd(rng)
            image.save(folder / split / f"images/IMG_{number}.jpg", quality=90)
            info = np.empty((1, 1), object)
            info[0, 0] = {"location": points, "number": len(points)}
            with (folder / split / f"ground_truth/GT_IMG_{number}.mat").open("wb") as file:
                savemat(file, {"image_info": info})
                file.seek(0)
                file.write(b"MATLAB 5.0 MAT-file, whymiss sample".ljust(116))  # in place of the time of writing
