"""Fit anchors to a data set, and score them beside fixed ones on images that the fit never saw."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from whymiss.boxes import coverage
from whymiss.boxes.anchor_file import AnchorSet
from whymiss.boxes.anchors import fit_shapes
from whymiss.boxes.maths import SIZES, mean_iou, size_index
from whymiss.boxes.params import AnchorParams
from whymiss.datasets.splits import seeded_split
from whymiss.datasets.table import BoxTable
from whymiss.errors import InputError
lazy from whymiss.boxes.anchor_charts import clusters_chart

HELD_OUT = 0.2


@dataclass
class AnchorStudy:
    data: str
    params: AnchorParams
    anchors: np.ndarray  # [k, 2] fractions of the input, smallest first
    mean_iou: float
    shapes: np.ndarray = field(repr=False)  # what they were fitted to
    left_out: dict[str, int] = field(repr=False)
    held_out: str  # which images `scores` and `coverage` are from
    held_out_mean_iou: float | None
    scores: pd.DataFrame = field(repr=False)  # a row per set of anchors
    by_class: pd.DataFrame = field(repr=False)  # the share of objects with no positive anchor, a column per set
    by_size: pd.DataFrame = field(repr=False)

    @property
    def pixels(self) -> np.ndarray:
        return self.anchors * self.params.input_size

    @cached_property
    def sweep(self) -> dict[int, np.ndarray]:
        """The anchors for each k of the sweep that the data can bear."""
        found = {self.params.k: self.anchors}
        for k in sorted(set(self.params.sweep) - {self.params.k}):
            try:
                found[k] = fit_shapes(self.shapes, k, self.params.method, self.params.seed)
            except InputError:
                break
        return dict(sorted(found.items()))

    def stored(self) -> AnchorSet:
        return AnchorSet(self.anchors.round(6).tolist(), self.params.resize)

    def metrics(self) -> dict[str, Any]:
        return {
            "data": self.data,
            "k": self.params.k,
            "mean_iou": self.mean_iou,
            "held_out_mean_iou": self.held_out_mean_iou,
            "no_positive_anchor": float(self.scores["no positive anchor"].iloc[0]),
        }

    def figure(self) -> Figure:
        """The boxes coloured by their anchor, beside the anchors."""
        return clusters_chart(self.shapes, self.anchors, self.params)


def _objects(table: BoxTable, resize: str) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """The boxes that count, as fractions of the network's square input; which they are; and why others do not."""
    boxes = table.fractions()
    if resize == "letterbox":
        sides = np.stack([table.of_image("width"), table.of_image("height")], axis=1)
        sides /= sides.max(axis=1, keepdims=True)
        boxes *= np.tile(sides, 2)
        boxes[:, :2] += (1 - sides) / 2
    crowd, empty, unsized = table.boxes.crowd.to_numpy(), ~table.has_area(), np.isnan(boxes[:, 2])
    counts = {"crowds": crowd, "empty boxes": empty & ~crowd, "boxes on images of unknown size": unsized}
    return boxes, ~(crowd | empty | unsized), {why: int(which.sum()) for why, which in counts.items() if which.any()}


def study_anchors(
    table: BoxTable, params: AnchorParams, train: list[int] | None = None, held: list[int] | None = None
) -> AnchorStudy:
    """Fit on the images `train` and score on `held`. Without them, fit on all, and score a second fit on a part."""
    boxes, counts, left_out = _objects(table, params.resize)
    if not counts.any():
        unsized = "boxes on images of unknown size" in left_out
        cause = "the labels give no image sizes; say where the pictures are" if unsized else "it has no usable boxes"
        raise InputError(f"cannot fit anchors to {table.name}: {cause}")

    def on(rows: list[int]) -> np.ndarray:
        return counts & np.isin(table.boxes.image.to_numpy(), rows)

    def fit(which: np.ndarray) -> np.ndarray:
        return fit_shapes(boxes[which, 2:], params.k, params.method, params.seed)

    fitted = on(train) if train else counts
    anchors = rival = fit(fitted)
    if train and held and on(held).any():
        scored, where = on(held), f"the {len(held):,} evaluation images"
    else:
        rows, others = seeded_split(table, np.unique(table.boxes.image[fitted]).tolist(), HELD_OUT, params.seed)
        scored, where = on(others), f"{len(others):,} held-out images, with the anchors refitted on the rest"
        try:
            rival = fit(on(rows))
        except InputError:
            scored[:] = False
    has_held_out = bool(scored.any())
    if not has_held_out:
        scored, where = fitted, "the fitted boxes themselves, which are too few to hold any out"

    size = params.input_size
    sets = {"fitted": coverage.on_every_level(rival * size, size)}
    if params.current:
        sets["current"] = coverage.on_every_level(np.array(params.current), size)
    sets |= {"RetinaNet": coverage.retinanet_levels(size), "SSD": coverage.ssd_levels(size)}
    pixels = boxes[scored] * size
    best = pd.DataFrame({name: coverage.best_iou(pixels, levels) for name, levels in sets.items()})
    shapes = {name: np.unique(np.vstack([level.shapes for level in levels]), axis=0) for name, levels in sets.items()}
    bare = best <= coverage.POSITIVE
    scores = pd.DataFrame(
        {
            "anchors": list(sets),
            "shapes": [len(own) for own in shapes.values()],
            "mean IoU": [mean_iou(own, pixels[:, 2:]) for own in shapes.values()],
            "no positive anchor": bare.mean().to_numpy(),
            "only ignored anchors": (bare & (best >= coverage.IGNORED)).mean().to_numpy(),
        }
    )
    # Where the images' own size is unknown, objects are sized as the network would see them.
    areas = table.areas()[scored]
    sizes = pd.Categorical.from_codes(size_index(np.where(np.isnan(areas), pixels[:, 2:].prod(axis=1), areas)), SIZES)

    def by(name: str, keys: Any) -> pd.DataFrame:
        groups = bare.groupby(pd.Series(keys, name=name), observed=True)
        return groups.mean().assign(objects=groups.size())[["objects", *sets]].reset_index()

    return AnchorStudy(
        table.name,
        params,
        anchors,
        mean_iou(anchors, boxes[fitted, 2:]),
        boxes[fitted, 2:],
        left_out,
        where,
        float(scores["mean IoU"].iloc[0]) if has_held_out else None,
        scores,
        by("class", table.class_names()[scored]).sort_values("fitted", ascending=False, kind="stable"),
        by("size", sizes),
    )
