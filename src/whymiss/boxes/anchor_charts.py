"""Charts of the anchor study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from whymiss.boxes.maths import shape_iou
from whymiss.boxes.params import AnchorParams
from whymiss.boxes.stats_charts import scatter_shapes, thinned
from whymiss.charts import new_chart
from whymiss.colours import PALETTE


def clusters_chart(shapes: np.ndarray, anchors: np.ndarray, params: AnchorParams) -> Figure:
    figure, (scatter, drawn) = new_chart(1, 2, (8, 4))
    shown = thinned(shapes)
    if params.method == "paper":
        nearest = np.square(anchors[:, None] - shown).sum(axis=2).argmin(axis=0)
    else:
        nearest = shape_iou(anchors, shown).argmax(axis=0)
    for index, (width, height) in enumerate(anchors * params.input_size):
        colour = PALETTE[index % len(PALETTE)]
        scatter_shapes(scatter, shown[nearest == index], colour)
        drawn.add_patch(Rectangle((-width / 2, -height / 2), width, height, fill=False, color=colour, linewidth=2))
    scatter.plot(*anchors.T, "X", color="black", markeredgecolor="white", markersize=10)
    scatter.set_title(f"Boxes by their anchor, k = {len(anchors)}")
    reach = anchors.max() * params.input_size * 0.55
    drawn.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="pixels", ylabel="pixels")
    drawn.set_title(f"The anchors at {params.input_size} x {params.input_size}")
    return figure


def sweep_chart(sweep: pd.DataFrame, method: str) -> Figure:
    figure, (elbow, iou) = new_chart(1, 2, (8, 4))
    elbow.plot(sweep.k, sweep.distance, "o-")
    distance = "mean squared distance" if method == "paper" else "mean distance (1 - IoU)"
    elbow.set(title="Elbow", xlabel="anchors (k)", ylabel=distance, xticks=sweep.k)
    iou.plot(sweep.k, sweep.mean_iou, "o-")
    iou.set(title="Mean IoU against k", xlabel="anchors (k)", ylabel="mean IoU", xticks=sweep.k)
    return figure


def coverage_chart(by_size: pd.DataFrame) -> Figure:
    figure, axes = new_chart(size=(8, 4))
    sets = by_size.columns[2:]
    for index, name in enumerate(sets):
        places = np.arange(len(by_size)) + (index - (len(sets) - 1) / 2) * 0.8 / len(sets)
        axes.bar_label(axes.bar(places, 100 * by_size[name], 0.75 / len(sets), label=name), fmt="%.0f", size=8)
    axes.set_xticks(range(len(by_size)), [f"{size} ({count:,})" for size, count in by_size[["size", "objects"]].values])
    axes.set(title="Objects with no positive anchor", xlabel="object size", ylabel="% of objects")
    axes.legend(frameon=False)
    return figure
