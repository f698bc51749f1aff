"""Pictures with one class each, decoded once into one array."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whymiss.files import read_stored, write_stored

VERSION = 1


@dataclass
class ClassSet:
    name: str
    pixels: np.ndarray  # uint8 [N, side, side, 3]
    labels: np.ndarray
    classes: list[str]
    files: list[str]
    official_val: np.ndarray  # whether the data set itself puts the picture in validation
    identity: np.ndarray  # shared by copies of one picture


def save_class_set(data: ClassSet, folder: Path) -> None:
    lists = {name: getattr(data, name).tolist() for name in ("labels", "official_val", "identity")}
    index = {"name": data.name, "classes": data.classes, "files": data.files, **lists}
    write_stored(folder / "index.json", "class set", VERSION, index)
    np.save(folder / "pixels.npy", data.pixels)


def load_class_set(folder: Path) -> ClassSet:
    index = read_stored(folder / "index.json", "class set", VERSION)
    index |= {name: np.array(index[name]) for name in ("labels", "official_val", "identity")}
    return ClassSet(pixels=np.load(folder / "pixels.npy", mmap_mode="r"), **index)
