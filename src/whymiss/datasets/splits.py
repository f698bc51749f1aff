"""Which images are for training and which for evaluation."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whymiss.datasets.table import BoxTable
from whymiss.errors import InputError

_SPLIT = re.compile(r"(?<![a-z])(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(\d{4})?(?![a-z])")


class Splits(NamedTuple):
    train: list[int]
    evaluation: list[int]
    description: str


def split_in(parts: Iterable[str]) -> str | None:
    """The split that some folder or file names speak of, such as `val2017` in `instances_val2017`."""
    return next((match.group() for part in parts if (match := _SPLIT.search(part.lower()))), None)


def role(split: str) -> str:
    """`trainval`, `train`, `val` or `test`; any other name as it is."""
    return next((start for start in ("trainval", "train", "val", "test") if split.startswith(start)), split)


def identities(table: BoxTable) -> np.ndarray:
    """A number per image, shared by copies of one picture."""
    names = [digest or path or row for row, (digest, path) in enumerate(table.images[["digest", "path"]].to_numpy())]
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], int)


def seeded_split(table: BoxTable, rows: list[int], fraction: float, seed: int) -> tuple[list[int], list[int]]:
    identity = identities(table)[rows]
    distinct = np.random.default_rng(seed).permutation(np.unique(identity))
    held = np.isin(identity, distinct[: min(max(1, round(fraction * len(distinct))), len(distinct) - 1)])
    return np.array(rows, int)[~held].tolist(), np.array(rows, int)[held].tolist()


def choose_splits(table: BoxTable, train: str, evaluation: str, fraction: float, seed: int) -> Splits:
    """`auto` takes the data set's own splits, and else a seeded one. No evaluation picture is left in training."""
    labelled = set(table.boxes.image.unique().tolist())
    own = {role(name): name for name, rows in table.splits.items() if labelled.intersection(rows)}
    if evaluation == "auto" and (train != "auto" or {"train", "trainval"} & set(own)):
        evaluation = next((own[kind] for kind in ("test", "val") if own.get(kind, train) != train), "auto")
    if evaluation == "auto":
        pool = "all" if train == "auto" else train
        kept, held = seeded_split(table, table.rows_of(pool), fraction, seed)
        train, evaluation = (f"a seeded {share:.0%} of {pool}" for share in (1 - fraction, fraction))
    else:
        held = table.rows_of(evaluation)
        if train == "auto":
            train = own.get("trainval") or own.get("train") or "all"
        identity = identities(table)
        pool_rows = np.array(table.rows_of(train), int)
        kept = pool_rows[~np.isin(identity[pool_rows], identity[held])].tolist()
        train += " less the evaluation pictures" if len(kept) < len(pool_rows) else ""
    if not held:
        raise InputError(f"{table.name}: too few images to set some aside; set `coco.eval_split` to `all`")
    text = f"training on {train} ({len(kept):,} images), evaluation on {evaluation} ({len(held):,} images)"
    return Splits(kept, held, text)
