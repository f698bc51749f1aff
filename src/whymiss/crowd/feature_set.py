"""A folder of features: a file per picture, and an index with the labels and the backbone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from whymiss.crowd.params import FeatureParams
from whymiss.datasets.crowds import CrowdSet
from whymiss.weights import Tensors, load_tensors, save_tensors, under

VERSION = 1


@dataclass
class FeatureSet:
    data: str
    params: FeatureParams
    features: list[torch.Tensor]  # [rows, columns, channels] for each picture
    cells: list[np.ndarray]  # the heads in each cell
    test: np.ndarray
    scene: np.ndarray
    backbone: Tensors


def save_index(
    data: CrowdSet, params: FeatureParams, cells: list[torch.Tensor], backbone: Tensors, folder: Path
) -> None:
    tensors = {f"cells.{index}": counts for index, counts in enumerate(cells)}
    tensors |= {f"backbone.{name}": value for name, value in backbone.items()}
    header = {name: [getattr(image, name) for image in data.images] for name in ("digest", "test", "scene")}
    about = {"data": data.name, "params": params.model_dump()}
    save_tensors(folder / "index.safetensors", "crowd features", VERSION, tensors, header | about)


def load_features(folder: Path) -> FeatureSet:
    tensors, header = load_tensors(folder / "index.safetensors", "crowd features", VERSION)
    files = [folder / f"{digest}.safetensors" for digest in header["digest"]]
    return FeatureSet(
        header["data"],
        FeatureParams(**header["params"]),
        [load_tensors(file, "crowd features", VERSION)[0]["features"] for file in files],
        [tensors[f"cells.{index}"].numpy() for index in range(len(files))],
        np.array(header["test"]),
        np.array(header["scene"]),
        under("backbone", tensors),
    )
