"""A trained counter as one file: backbone, heads and smoothing."""

from pathlib import Path
from typing import Any

from whymiss.crowd.feature_set import FeatureSet
from whymiss.crowd.head import Head
from whymiss.crowd.params import RegressorParams
from whymiss.weights import Tensors, load_tensors, save_tensors

VERSION = 1


def read_model(path: Path) -> tuple[Tensors, dict[str, Any]]:
    return load_tensors(path, "crowd model", VERSION)


def save_model(data: FeatureSet, heads: list[Head], params: RegressorParams, path: Path) -> None:
    tensors = {f"backbone.{name}": value for name, value in data.backbone.items()}
    for index, head in enumerate(heads):
        tensors |= head.state_dict(prefix=f"head{index}.")
    totals = [int(cells.sum()) for cells in data.cells]
    header = {"features": data.params.model_dump(), "regressor": params.model_dump(), "heads": len(heads)}
    about = {"data": data.data, "counts": [min(totals), max(totals)], "smoothing": None, "mae": None}
    save_tensors(path, "crowd model", VERSION, tensors, header | about)


def save_with_smoothing(source: Path, smoothing: tuple[Any, ...] | None, mae: float, path: Path) -> None:
    tensors, header = read_model(source)
    save_tensors(path, "crowd model", VERSION, tensors, header | {"smoothing": smoothing, "mae": round(mae, 2)})
