"""Drawing on photographs. Pillow does it some thirty times as fast as matplotlib."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

INK = "#1a1a1a"
LINE = 18
# Dark violet through red to pale yellow, rising in lightness so that it also reads in grey.
_WARM = np.array([(20, 10, 60), (100, 20, 110), (190, 55, 85), (245, 135, 15), (250, 250, 160)])


@cache
def font(size: int = 13) -> ImageFont.FreeTypeFont:
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def warmth(values: np.ndarray) -> np.ndarray:
    """uint8 RGB colours for values from 0 to 1."""
    stops = np.linspace(0, 1, len(_WARM))
    return np.stack([np.interp(values, stops, channel) for channel in _WARM.T], axis=-1).astype(np.uint8)


def heat_overlay(image: Image.Image, heat: np.ndarray) -> Image.Image:
    """Lay a map of values from 0 to 1, of any resolution, over a picture."""
    levels = Image.fromarray((heat.clip(0, 1) * 255).astype(np.uint8)).resize(image.size, Image.Resampling.BILINEAR)
    levels.putpalette(warmth(np.linspace(0, 1, 256)).tobytes())
    return Image.blend(image, levels.convert("RGB"), 0.55)


def shortened(text: str, width: float) -> str:
    text = " ".join(text.split())[:200]
    while len(text) > 1 and font().getlength(text) > width:
        text = text[:-2] + "…"
    return text


def captioned(image: Image.Image, *lines: str) -> Image.Image:
    """The picture with lines of text above it."""
    top = LINE * len(lines) + 4
    page = Image.new("RGB", (image.width, image.height + top), "white")
    page.paste(image, (0, top))
    draw = ImageDraw.Draw(page)
    for row, line in enumerate(lines):
        draw.text((2, 2 + LINE * row), shortened(line, image.width - 4), INK, font())
    return page


def sheet(rows: Sequence[Sequence[Image.Image]], gap: int = 6) -> Image.Image:
    """Pictures side by side, row under row."""
    heights = [max(tile.height for tile in row) for row in rows]
    width = max(sum(tile.width + gap for tile in row) for row in rows) - gap
    page = Image.new("RGB", (width, sum(heights) + gap * (len(rows) - 1)), "white")
    y = 0
    for row, height in zip(rows, heights, strict=True):
        x = 0
        for tile in row:
            page.paste(tile, (x, y + height - tile.height))
            x += tile.width + gap
        y += height + gap
    return page
