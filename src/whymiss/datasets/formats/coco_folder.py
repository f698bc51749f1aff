"""A folder with one COCO file per split."""

import re
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from whymiss.datasets.formats.coco import read_coco
from whymiss.datasets.splits import split_in
from whymiss.datasets.table import BoxTable
from whymiss.errors import InputError, listing


def _is_labels(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb'"(images|annotations)"\s*:\s*\[', file.read(2**22)))


def read_coco_folder(root: Path, files: list[str]) -> BoxTable | None:
    """`files` are all the paths under `root`."""
    found = [PurePosixPath(name) for name in files if name.lower().endswith(".json")]
    # COCO's own download also holds captions and keypoints.
    found = [file for file in found if file.name.startswith("instances")] or found
    found = [file for file in found if _is_labels(root / file)]
    if not found:
        return None
    splits = [split_in([file.stem, *reversed(file.parent.parts)]) for file in found]
    if len(found) > 1 and (None in splits or len(set(splits)) < len(found)):
        raise InputError(f"{root}: holds several annotation files that are not splits ({listing(found)}); give one")
    tables = []
    for file, split in zip(found, splits, strict=True):
        folder = "/".join(part for part in file.parent.parts if part.lower() != "annotations")
        if split and not split_in(file.parent.parts):
            folder = f"{folder}/{split}".lstrip("/")
        tables.append(read_coco(root / file, folder))
    return _merge(root.resolve().name, tables, splits)


def _merge(name: str, tables: list[BoxTable], splits: list[str | None]) -> BoxTable:
    class_ids: dict[str, object] = {}
    for table in tables:
        for class_name, class_id in zip(table.classes, table.class_ids, strict=True):
            class_ids.setdefault(class_name, class_id)
    label_of = {class_name: label for label, class_name in enumerate(class_ids)}
    starts = np.cumsum([0] + [len(table.images) for table in tables]).tolist()
    boxes = [
        table.boxes.assign(
            image=table.boxes.image + start,
            label=np.array([label_of[class_name] for class_name in table.classes], int)[table.boxes.label],
        )
        for table, start in zip(tables, starts, strict=False)
    ]
    merged = BoxTable(
        name,
        pd.concat([table.images for table in tables], ignore_index=True),
        pd.concat(boxes, ignore_index=True),
        list(class_ids),
        list(class_ids.values()),
        {split: list(range(*starts[index : index + 2])) for index, split in enumerate(splits) if split},
    )
    for table in tables:
        for kind, cases in table.notes.items():
            merged.note(kind, cases)
    return merged
