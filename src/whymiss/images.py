"""Opening pictures as 8-bit RGB, the way up that a viewer shows them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from whymiss.errors import InputError
from whymiss.files import files_under

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".gif", ".avif")
MOST_PIXELS = 256_000_000
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below what some phones take
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


class Header(NamedTuple):
    width: int  # of the upright picture
    height: int
    turned: bool  # EXIF says to turn the stored pixels by a quarter


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def images_in(paths: Iterable[Path], but: Path | None = None) -> list[Path]:
    """The given files, and the pictures in the given folders, except those under `but`."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        inside = [path / name for name in files_under(path) if is_image(name)] if path.is_dir() else [path]
        inside = [file for file in inside if not (but and file.resolve().is_relative_to(but.resolve()))]
        if not inside:
            raise InputError(f"{path}: no pictures in this folder")
        found += inside
    return list(dict.fromkeys(found))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(f"{image.width:,} x {image.height:,} is over the limit of {MOST_PIXELS:,} pixels")
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture ({error})") from None


def read_header(path: Path, check_pixels: bool = False) -> Header:
    with _opened(path) as image:
        width, height = image.size
        # Pillow's TIFF reader gives the upright size itself.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        if check_pixels:
            image.draft("L", (1, 1))
            image.load()
    return Header(height, width, True) if turned else Header(width, height, False)


def load_image(path: Path, upright: bool = True) -> Image.Image:
    with _opened(path) as image:
        image.load()
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        return as_rgb(image)


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


def read_ahead[T, R](load: Callable[[T], R], items: Iterable[T], depth: int = 2) -> Iterator[R]:
    """`map(load, items)`, with a thread keeping a few results ready."""
    with ThreadPoolExecutor(1) as pool:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(load, item))
            if len(waiting) > depth:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def square(image: Image.Image, side: int) -> np.ndarray:
    """The middle of the picture, as uint8 [side, side, 3]."""
    return np.asarray(image if image.size == (side, side) else ImageOps.fit(image, (side, side)))
