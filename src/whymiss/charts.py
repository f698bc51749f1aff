"""The look that all charts share."""

from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from whymiss.colours import PALETTE


def new_chart(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 4), **options: Any
) -> tuple[Figure, Any]:
    """A figure that pyplot does not know of, so it needs no display and no closing."""
    style: Any = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=PALETTE),
    }
    with mpl.rc_context(style):
        figure = Figure(figsize=size, dpi=100, layout="constrained")
        return figure, figure.subplots(rows, columns, **options)


def literal(text: str, most: int = 32) -> str:
    """A user's name for something, shortened, and not to be read as TeX."""
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def picture_figure(image: Any) -> Figure:
    """A Pillow image as a figure of the same size."""
    figure = Figure(figsize=(image.width / 100, image.height / 100), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image)
    axes.set_axis_off()
    return figure
