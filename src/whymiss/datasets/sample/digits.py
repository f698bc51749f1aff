"""scikit-learn's handwritten digits, laid on its two bundled photographs."""

from functools import cache

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@cache
def _photographs() -> list[Image.Image]:
    return [Image.fromarray(pixels) for pixels in load_sample_images().images]


@cache
def glyphs(digit: int) -> np.ndarray:
    """Every handwritten copy of a digit, as uint8 [N, 8, 8]."""
    digits = load_digits()
    return (digits.images[digits.target == digit] * (255 / 16)).astype(np.uint8)


def backdrop(rng: np.random.Generator, width: int, height: int) -> Image.Image:
    """A dimmed patch of a photograph."""
    photograph = _photographs()[rng.integers(2)]
    zoom = rng.uniform(0.4, 1) * min(photograph.width / width, photograph.height / height)
    x, y = rng.uniform(0, photograph.width - width * zoom), rng.uniform(0, photograph.height - height * zoom)
    patch = photograph.resize((width, height), box=(x, y, x + width * zoom, y + height * zoom), reducing_gap=1)
    return Image.fromarray((np.asarray(patch) * 0.6).astype(np.uint8))


def stamp(
    rng: np.random.Generator, image: Image.Image, glyph: np.ndarray, box: tuple[int, int, int, int], ink: float
) -> None:
    """Write a glyph so that it fills `box` (x, y, width, height), with opacity `ink`."""
    x, y, width, height = box
    shape = Image.fromarray(glyph)
    strength = np.asarray(shape.crop(shape.getbbox()).resize((width, height), Image.Resampling.BICUBIC), np.float32)
    mask = Image.fromarray(((strength * 1.7 - 70).clip(0, 255) * ink).astype(np.uint8))
    image.paste(tuple(rng.integers(190, 256, 3).tolist()), (x, y, x + width, y + height), mask)
