"""Charts of the box statistics."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whymiss.charts import literal, new_chart
from whymiss.colours import BLUE

MOST_POINTS = 20_000
MOST_CLASSES = 80


def thinned(shapes: np.ndarray) -> np.ndarray:
    return shapes[:: 1 + len(shapes) // MOST_POINTS]


def scatter_shapes(axes: Axes, shapes: np.ndarray, colour: str) -> None:
    axes.plot(
        shapes[:, 0],
        shapes[:, 1],
        ".",
        color=colour,
        markersize=3 if len(shapes) > 2000 else 6,
        alpha=0.5,
        markeredgewidth=0,
    )
    axes.set(xlabel="width (fraction of the image)", ylabel="height (fraction of the image)")


def shapes_chart(shapes: np.ndarray) -> Figure:
    figure, axes = new_chart()
    scatter_shapes(axes, thinned(shapes), BLUE)
    axes.set_title(f"Box shapes ({len(thinned(shapes)):,} of {len(shapes):,} shown)")
    return figure


def classes_chart(by_class: pd.DataFrame) -> Figure:
    shown = by_class.head(MOST_CLASSES)
    figure, axes = new_chart(size=(6.4, max(4, 1 + 0.16 * len(shown))))
    axes.bar_label(axes.barh(range(len(shown)), shown.boxes), fmt="{:,.0f}", size=8, padding=2)
    axes.set_yticks(range(len(shown)), map(literal, shown["class"]), size=9)
    title = "Boxes by class" + (f" (the first {len(shown)} of {len(by_class):,})" if len(by_class) > len(shown) else "")
    axes.set(title=title, xlabel="boxes", ylabel="class", ylim=(len(shown) - 0.4, -0.6))
    return figure
