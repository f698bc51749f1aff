"""A box data set as the pipeline keeps it: checked pictures, and the two splits."""

from pathlib import Path

import numpy as np

from whymiss.datasets.splits import Splits
from whymiss.datasets.table import BoxTable, load_table, save_table
from whymiss.files import read_stored, write_stored

VERSION = 1


def save_prepared(table: BoxTable, splits: Splits, folder: Path) -> None:
    save_table(table, folder / "boxes.json")
    write_stored(folder / "splits.json", "splits", VERSION, splits._asdict())


def load_prepared(folder: Path) -> tuple[BoxTable, Splits]:
    return load_table(folder / "boxes.json"), Splits(**read_stored(folder / "splits.json", "splits", VERSION))


def usable(table: BoxTable) -> np.ndarray:
    """The rows of the images whose picture was found and agrees with its labels."""
    return np.flatnonzero((table.images.path != "") & (table.images.fault == ""))
