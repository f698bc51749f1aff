"""Counting the people in a picture that has no labels."""

import collections
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
lazy from matplotlib.figure import Figure

from whymiss.crowd.backbone import Backbone
from whymiss.crowd.grids import density, make_grid
from whymiss.crowd.head import Head, predict
from whymiss.crowd.model import read_model
from whymiss.crowd.params import FeatureParams, RegressorParams
from whymiss.drawing import captioned, heat_overlay
from whymiss.files import file_stamp, replacing
from whymiss.images import load_image, read_header
from whymiss.output import Output, safe_name
from whymiss.progress import track
from whymiss.weights import under
lazy from whymiss.charts import picture_figure
lazy from whymiss.crowd.mrf import Smoothing, smooth

MAP_SIDE = 1280  # pixels, at most


@dataclass
class Count:
    count: float
    density: np.ndarray = field(repr=False)  # heads per cell, over the whole upright picture; it adds up to `count`
    trained_on: str
    preview: Image.Image = field(repr=False)

    def heat_map(self) -> Image.Image:
        hottest = max(self.density.max(), 1)
        lines = f"Count {self.count:,.1f}; the palest colour is {hottest:.1f} a cell", f"Trained on {self.trained_on}"
        return captioned(heat_overlay(self.preview, self.density / hottest), *lines)

    def figure(self) -> Figure:
        return picture_figure(self.heat_map())


class Counter:
    def __init__(self, path: Path, device: str = "auto") -> None:
        tensors, self.header = read_model(path)
        self.features = FeatureParams(**self.header["features"])
        self.backbone = Backbone(self.features, device, under("backbone", tensors))
        params, dense = RegressorParams(**self.header["regressor"]), self.features.method == "dense"
        self.heads = [Head(len(tensors["head0.centre"]), params, dense) for _ in range(self.header["heads"])]
        for index, head in enumerate(self.heads):
            head.to(self.backbone.device).load_state_dict(under(f"head{index}", tensors))

    def count(self, image: Image.Image) -> Count:
        raw, looks = (part.numpy() for part in predict(self.heads, self.backbone.features(image)))
        grid = make_grid(raw, looks, self.features.method)
        smoothed = grid.counts
        if self.header["smoothing"]:
            smoothed = smooth(grid, Smoothing(*self.header["smoothing"])).counts
        cells = density(raw, grid, smoothed, self.features.method)
        scale = np.clip(max(image.size), 384, MAP_SIDE) / max(image.size)
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        return Count(float(cells.sum()), cells, self.header["data"], image.resize(size, reducing_gap=2))


def open_counter(path: Path, device: str) -> Counter:
    """The last one is kept while its file stays the same, since loading takes longer than counting."""
    return _kept_counter(path, device, file_stamp(path) if path.is_file() else "")


@lru_cache(maxsize=1)
def _kept_counter(path: Path, device: str, stamp: str) -> Counter:
    return Counter(path, device)


def count_pictures(counter: Counter, files: list[Path], out: Output) -> dict[str, float]:
    for file in files:
        read_header(file, check_pixels=True)  # so that a bad one is named before the long work
    counts, stems = {}, collections.Counter(file.stem.casefold() for file in files)
    for file in track(files, "Counting", len(files)):
        result = counter.count(load_image(file))
        counts[str(file)] = round(result.count, 2)
        if out.folder:
            name = f"maps/{safe_name(file.stem if stems[file.stem.casefold()] == 1 else str(file))}"
            out.picture(f"{name}.jpg", result.heat_map(), f"{file}: {result.count:,.1f}")
            with replacing(out.path(f"{name}.npy")) as partial:
                np.save(partial, result.density)
    header = counter.header
    error = "" if header["mae"] is None else f", where it is off by {header['mae']:.1f} on average"
    findings = [
        f"{sum(counts.values()):,.0f} people in {len(files):,} pictures.",
        f"The model was trained on {header['data']} ({header['counts'][0]:,} to {header['counts'][1]:,} heads a "
        f"picture){error}. Other scenes may fare worse.",
    ]
    out.begin("Counts", "the given pictures", findings, {name: header[name] for name in ("features", "smoothing")})
    if header["data"] == "sample":
        out.section.warnings.append(
            "This model has seen only the generated sample. Its counts of real people mean nothing."
        )
    frame = pd.DataFrame({"file": list(counts), "count": list(counts.values()), "trained_on": header["data"]})
    out.table("Counts", frame, "counts.csv", headline=True)
    return counts
