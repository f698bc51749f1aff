"""The one table that every annotation format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whymiss.errors import InputError, listing
from whymiss.files import read_stored, write_stored

VERSION = 1
XYWH = ["x", "y", "width", "height"]
IMAGE_COLUMNS: dict[str, tuple[Any, Any]] = {  # type, and the value where a format gives none
    "image_id": (object, None),
    "file_name": (object, ""),
    "width": (float, np.nan),
    "height": (float, np.nan),
    "relative": (bool, False),  # its boxes are fractions of the image, whose size is unknown
    "lookup": (object, ""),  # where to look for the picture
    "path": (object, ""),  # where it was found, under `image_root`
    "upright": (bool, True),  # the boxes were drawn with the EXIF rotation applied
    "fault": (object, ""),  # why the picture cannot be used
    "digest": (object, ""),
}
BOX_COLUMNS: dict[str, tuple[Any, Any]] = {
    "image": (np.int64, None),  # a row of `images`
    "annotation_id": (object, None),
    "label": (np.int64, None),  # an index into `classes`
    **dict.fromkeys(XYWH, (float, None)),
    "area": (float, np.nan),  # of the mask, where the format gives one
    "crowd": (bool, False),
    "difficult": (bool, False),
}


def _frame(columns: dict[str, tuple[Any, Any]], values: dict[str, Any], length: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: pd.Series(values[name] if name in values else np.full(length, default, kind), dtype=kind)
            for name, (kind, default) in columns.items()
        },
        copy=False,
    )


def image_frame(**values: Any) -> pd.DataFrame:
    frame = _frame(IMAGE_COLUMNS, values, len(values["image_id"]))
    unknown = ~((frame.width > 0) & (frame.height > 0))  # tools write 0 for a size that they could not read
    frame.loc[unknown, ["width", "height"]] = np.nan
    return frame


def box_frame(xywh: Any = None, **values: Any) -> pd.DataFrame:
    count = len(values["image"])
    if xywh is not None:
        values |= dict(zip(XYWH, np.asarray(xywh, float).reshape(count, 4).T, strict=True))
    if "annotation_id" not in values:
        values["annotation_id"] = np.arange(1, count + 1)
    return _frame(BOX_COLUMNS, values, count)


@dataclass
class BoxTable:
    """Labelled boxes as two frames: `images`, and `boxes` as x, y, width, height from the top left, in pixels."""

    name: str
    images: pd.DataFrame = field(repr=False)
    boxes: pd.DataFrame = field(repr=False)
    classes: list[str]
    class_ids: list[Any] = field(repr=False)  # as the file numbers them
    splits: dict[str, list[int]] = field(default_factory=dict, repr=False)  # rows of `images`; they may overlap
    notes: dict[str, list[str]] = field(default_factory=dict, repr=False)  # what the reader noticed: kind, cases
    image_root: Path | None = None
    grouped: bool = True  # False if the format does not say which boxes share an image

    def of_image(self, column: str) -> np.ndarray:
        """For each box, that column of its image."""
        return self.images[column].to_numpy()[self.boxes.image.to_numpy()]

    def _scale(self) -> np.ndarray:
        return np.tile(self.images[["width", "height"]].to_numpy(), 2)[self.boxes.image.to_numpy()]

    def fractions(self) -> np.ndarray:
        """[N, 4] boxes as fractions of their image; NaN where that needs a size that is unknown."""
        scale = self._scale()
        scale[self.of_image("relative")] = 1
        return np.divide(self.boxes[XYWH].to_numpy(), scale, out=scale)

    def areas(self) -> np.ndarray:
        """In pixels, as COCO sizes objects: the mask's if known, else the box's; NaN if neither is."""
        given = self.boxes.area.to_numpy()
        of_box = np.where(self.of_image("relative"), np.nan, self.boxes.width * self.boxes.height)
        return np.where(given > 0, given, of_box)

    def has_area(self) -> np.ndarray:
        return ((self.boxes.width > 0) & (self.boxes.height > 0)).to_numpy()

    def class_names(self) -> np.ndarray:
        """For each box, the name of its class."""
        return np.array(self.classes, object)[self.boxes.label.to_numpy()]

    def boxes_by_image(self) -> list[np.ndarray]:
        """For each image, its rows of `boxes`."""
        image = self.boxes.image.to_numpy()
        ends = np.cumsum(np.bincount(image, minlength=len(self.images)))
        return np.split(np.argsort(image, kind="stable"), ends)[:-1]

    def image_path(self, row: int) -> Path | None:
        path = self.images.path.iat[row]
        return self.image_root / path if self.image_root and path else None

    def note(self, kind: str, cases: Sequence[str]) -> None:
        if len(cases):
            self.notes.setdefault(kind, []).extend(cases)

    def subset(self, rows: Sequence[int] | np.ndarray) -> BoxTable:
        """These images, with their boxes."""
        rows, new_row = np.asarray(rows, int), np.full(len(self.images), -1)
        new_row[rows] = np.arange(len(rows))
        boxes = self.boxes.assign(image=new_row[self.boxes.image.to_numpy()])
        splits = {name: new_row[np.asarray(members, int)] for name, members in self.splits.items()}
        return replace(
            self,
            images=self.images.iloc[rows].reset_index(drop=True),
            boxes=boxes[boxes.image >= 0].reset_index(drop=True),
            splits={name: kept[kept >= 0].tolist() for name, kept in splits.items() if (kept >= 0).any()},
            notes={kind: list(cases) for kind, cases in self.notes.items()},
        )

    def rows_of(self, split: str) -> list[int]:
        """The images of a split, of several joined by `+`, or of `all`."""
        if split == "all":
            return list(range(len(self.images)))
        if missing := [name for name in split.split("+") if name not in self.splits]:
            raise InputError(f"{self.name} has no split {missing[0]!r}; it has {listing(['all', *self.splits], 12)}")
        return sorted({row for name in split.split("+") for row in self.splits[name]})

    def split(self, name: str) -> BoxTable:
        return self if name == "all" else self.subset(self.rows_of(name))


def save_table(table: BoxTable, path: Path) -> None:
    content = vars(table) | {
        "images": table.images.to_dict("list"),
        "boxes": table.boxes.to_dict("list"),
        "image_root": table.image_root and table.image_root.as_posix(),
    }
    write_stored(path, "box table", VERSION, content)


def load_table(path: Path) -> BoxTable:
    content = read_stored(path, "box table", VERSION)
    content["images"], content["boxes"] = image_frame(**content["images"]), box_frame(**content["boxes"])
    content["image_root"] = content["image_root"] and Path(content["image_root"])
    return BoxTable(**content)
