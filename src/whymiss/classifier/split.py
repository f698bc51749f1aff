"""The split into training and validation pictures."""

from pathlib import Path

import numpy as np

from whymiss.classifier.params import SplitParams
from whymiss.datasets.classes import ClassSet
from whymiss.errors import InputError
from whymiss.files import read_stored, write_stored

VERSION = 1


def split_pictures(data: ClassSet, params: SplitParams) -> np.ndarray:
    """Whether each picture is for validation. Copies of one picture always land on the same side."""
    if params.official:
        is_val = np.isin(data.identity, data.identity[data.official_val])
    else:
        rng = np.random.default_rng(params.seed)
        copied = np.bincount(data.identity)[data.identity] > 1
        is_val = np.zeros(len(copied), bool)
        room = np.round(params.val_fraction * np.bincount(data.labels)).astype(int)
        # Sets of copies go first, so that single pictures can then make up each class's share exactly.
        for identity in rng.permutation(np.unique(data.identity[copied])):
            members = np.flatnonzero(data.identity == identity)
            needed = np.bincount(data.labels[members], minlength=len(room))
            if rng.random() < params.val_fraction and (needed <= room).all():
                is_val[members], room = True, room - needed
        for label, count in enumerate(room):
            is_val[rng.permutation(np.flatnonzero((data.labels == label) & ~copied))[:count]] = True
    if not is_val.any() or (~is_val).sum() < 2:
        cause = "it has no split of its own" if params.official else "it has too few pictures"
        raise InputError(f"cannot split {data.name}: {cause}")
    return is_val


def save_split(is_val: np.ndarray, path: Path) -> None:
    write_stored(path, "split", VERSION, {"is_val": is_val.astype(int).tolist()})


def load_split(path: Path) -> np.ndarray:
    return np.array(read_stored(path, "split", VERSION)["is_val"], bool)
