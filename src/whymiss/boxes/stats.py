"""What a set of labels holds, and what is wrong with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whymiss.boxes.maths import SIZES, size_index
from whymiss.datasets.splits import role
from whymiss.datasets.table import XYWH, BoxTable

RARE = 10  # boxes
EDGE = 1e-4  # of the image's side: YOLO's six decimals alone can put a box this far out
# Each kind of problem, and what is done about it.
PROBLEMS = {
    "empty_boxes": "no width or height; counted here, but not fitted or evaluated",
    "boxes_past_edge": "reach outside their image; kept as they are",
    "duplicate_boxes": "repeat the image, class and place of another; kept",
    "duplicate_annotation_ids": "repeat the id of another box on their image; kept",
    "images_without_labels": "pictures with no boxes",
    "labels_without_images": "no picture found, or several; a detector cannot run on them",
    "images_without_size": "neither the labels nor a picture gives a size, so results that need one leave them out",
    "size_mismatch": "the recorded size contradicts the picture; a detector does not run on them",
    "exif_rotation_ignored": "the recorded size is that of the unrotated pixels, so they are used unrotated",
    "unreadable_images": "cannot be decoded; a detector does not run on them",
    "images_shared_between_splits": "the same picture is in two splits",
    "rare_classes": f"fewer than {RARE} boxes",
    "unused_classes": "no boxes at all",
    "unnamed_classes": "no name is given, so they go by their number",
    "classes_sharing_a_name": "several ids have one name; merged",
    "polygons": "replaced by their enclosing box",
    "rotated_boxes": "replaced by their enclosing box",
    "listed_without_labels": "named in a split's list, with no label file",
}


@dataclass
class Problem:
    """Cases are only put into words when asked for: there may be a million."""

    cases: Sequence[Any] | np.ndarray
    describe: Callable[[Any], str] = str

    def examples(self, most: int) -> list[str]:
        return [self.describe(case) for case in self.cases[:most]]


@dataclass
class BoxStats:
    table: BoxTable
    by_class: pd.DataFrame
    shapes: np.ndarray  # [N, 2] as fractions of the image
    problems: dict[str, Problem]

    def summary(self) -> dict[str, Any]:
        used = self.by_class[self.by_class.boxes > 0]
        return {
            "data": self.table.name,
            "images": len(self.table.images) if self.table.grouped else None,
            "boxes": len(self.table.boxes),
            "classes": dict(zip(used["class"], used.boxes.tolist(), strict=True)),
            "problems": {kind: len(problem.cases) for kind, problem in self.problems.items()},
        }


def box_stats(table: BoxTable) -> BoxStats:
    label, count = table.boxes.label.to_numpy(), len(table.classes)
    by_size = np.bincount(label * len(SIZES) + size_index(table.areas()), minlength=count * len(SIZES))
    by_class = pd.DataFrame(by_size.reshape(count, len(SIZES)), columns=SIZES)
    by_class.insert(0, "boxes", by_class.sum(axis=1))
    by_class.insert(0, "class", table.classes)
    for flag in ("crowd", "difficult"):
        by_class[flag] = np.bincount(label[table.boxes[flag].to_numpy()], minlength=count)
    by_class = by_class.drop(columns=[name for name in ("unknown", "crowd", "difficult") if not by_class[name].any()])
    by_class = by_class.sort_values(["boxes", "class"], ascending=[False, True], ignore_index=True)

    fractions = table.fractions()
    problems = _box_problems(table, fractions) | (_image_problems(table) if table.grouped else {})
    problems["rare_classes"] = Problem(by_class["class"][by_class.boxes.between(1, RARE - 1)].tolist())
    problems["unused_classes"] = Problem(by_class["class"][by_class.boxes == 0].tolist())
    for kind, cases in table.notes.items():
        problems[kind] = Problem([*(problems[kind].examples(len(table.images)) if kind in problems else []), *cases])
    found = {kind: problems[kind] for kind in PROBLEMS if kind in problems and len(problems[kind].cases)}
    return BoxStats(table, by_class, fractions[~np.isnan(fractions[:, 2]), 2:], found)


def _repeats(frame: pd.DataFrame, rough: np.ndarray) -> np.ndarray:
    """Rows equal to an earlier one. `rough` is equal for equal rows, and spares comparing the rest."""
    ordered = np.sort(rough)
    suspects = np.flatnonzero(np.isin(rough, ordered[1:][ordered[1:] == ordered[:-1]]))
    return suspects[frame.iloc[suspects].duplicated().to_numpy()]


def _box_problems(table: BoxTable, fractions: np.ndarray) -> dict[str, Problem]:
    boxes = table.boxes

    def describe(row: int) -> str:
        box = ", ".join(f"{boxes[side].iat[row]:g}" for side in XYWH)
        name, image = table.classes[boxes.label.iat[row]], table.images.file_name.iat[boxes.image.iat[row]]
        return f"{image}, annotation {boxes.annotation_id.iat[row]}: {name} [{box}]"

    x, y, width, height = fractions.T
    past = (x < -EDGE) | (y < -EDGE) | (x + width > 1 + EDGE) | (y + height > 1 + EDGE)
    rough = (boxes.image * 1e4 + boxes.x + boxes.y * np.e + boxes.width * np.pi).to_numpy()
    id_hashes = np.fromiter(map(hash, boxes.annotation_id.tolist()), np.int64, len(boxes))
    found = {
        "empty_boxes": np.flatnonzero(~table.has_area()),
        "boxes_past_edge": np.flatnonzero(past),
        "duplicate_boxes": _repeats(boxes[["image", "label", *XYWH]], rough),
        "duplicate_annotation_ids": _repeats(boxes[["image", "annotation_id"]], id_hashes),
    }
    return {kind: Problem(rows, describe) for kind, rows in found.items()}


def _image_problems(table: BoxTable) -> dict[str, Problem]:
    images = table.images

    def describe(row: int) -> str:
        return str(images.file_name.iat[row]) + (f": {images.fault.iat[row]}" if images.fault.iat[row] else "")

    found = {
        "images_without_labels": np.bincount(table.boxes.image, minlength=len(images)) == 0,
        "labels_without_images": (images.path == "") & (table.image_root is not None),
        "images_without_size": images.width.isna(),
        "size_mismatch": ~images.fault.isin(["", "unreadable"]),
        "exif_rotation_ignored": ~images.upright,
        "unreadable_images": images.fault == "unreadable",
    }
    problems = {kind: Problem(np.flatnonzero(which), describe) for kind, which in found.items()}
    return problems | {"images_shared_between_splits": Problem(_shared(table))}


def _shared(table: BoxTable) -> list[str]:
    if len(table.splits) < 2:
        return []
    names, paths, digests = (table.images[column].tolist() for column in ("file_name", "path", "digest"))
    places: dict[str, dict[str, str]] = {}
    for split, rows in table.splits.items():
        for row in rows:
            # Roboflow names the augmented copies of a picture NAME.rf.HASH.jpg.
            original = names[row].rpartition("/")[2].partition(".rf.")[0] if ".rf." in names[row] else ""
            places.setdefault(original or digests[row] or paths[row] or names[row], {})[split] = names[row]
    shared = []
    for seen in places.values():
        if len(seen) > 1:
            roles = {role(split) for split in seen}
            # VOC's trainval is meant to repeat train and val.
            if len(roles - ({"trainval"} if roles & {"train", "val"} else set())) > 1:
                shared.append(" = ".join(f"{name} ({split})" for split, name in seen.items()))
    return shared
