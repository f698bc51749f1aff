"""Where traces come from without running a detector: a folder of them, or a COCO results file."""

from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Protocol

import numpy as np

from whymiss.boxes.maths import corners
from whymiss.datasets.formats.coco import read_results, rows_by_id
from whymiss.datasets.names import read_names
from whymiss.datasets.pictures import find_beside
from whymiss.datasets.table import BoxTable
from whymiss.detectors.trace import Trace, read_trace
from whymiss.errors import InputError, listing
from whymiss.files import file_stamp, key_of


class Identity(NamedTuple):
    """A detector, as far as its evidence depends on it."""

    key: str
    classes: list[str]
    settings: dict[str, Any]
    warnings: list[str]
    recipe: str = ""  # how it was asked for; with `files`, lets a later run know it without loading it
    files: dict[str, str] | None = None  # path: stamp


class TraceSource(Protocol):
    needs_pictures: bool

    def identify(self, earlier: Identity | None) -> Identity:
        """`earlier` is what the stored evidence is from. Return it, if it is sure to be this detector."""

    def stamps(self, table: BoxTable) -> list[str]:
        """For each image, something that changes when its trace would."""

    def trace(self, table: BoxTable, row: int) -> Trace: ...


class TraceFolder:
    needs_pictures = False

    def __init__(self, folder: Path, classes: list[str] | None = None) -> None:
        if not (folder.is_dir() and (classes or (folder / "classes.txt").is_file())):
            raise InputError(f"{folder}: expected a folder of .npz traces with a classes.txt")
        self.folder, self.classes = folder, classes or read_names(folder / "classes.txt")
        self.files: list[str] = []

    def identify(self, earlier: Identity | None) -> Identity:
        return Identity("traces", self.classes, {"traces": str(self.folder)}, [])

    def stamps(self, table: BoxTable) -> list[str]:
        files = find_beside(table, self.folder, "npz")
        if missing := [name for name, file in zip(table.images.file_name, files, strict=True) if file is None]:
            raise InputError(f"{self.folder}: no trace for {len(missing):,} of the images: {listing(missing)}")
        self.files = [f"{self.folder}/{file}" for file in files]
        return [file_stamp(file) for file in self.files]

    def trace(self, table: BoxTable, row: int) -> Trace:
        return read_trace(Path(self.files[row]), len(self.classes))


class Predictions:
    """Without `classes`, a `category_id` is one of the labels'; with them, it is a position among them."""

    needs_pictures = False

    def __init__(self, path: Path, table: BoxTable, classes: list[str] | None = None) -> None:
        self.path, self.table, self.classes = path, table, classes
        self.key = key_of(file_stamp(path), classes, table.class_ids, table.classes, table.images.image_id.tolist())
        self.by_image: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]] | None = None
        self.warnings: list[str] = []

    def identify(self, earlier: Identity | None) -> Identity:
        if earlier and earlier.key == self.key:
            return earlier
        self._read()
        return Identity(self.key, self.classes or self.table.classes, {"predictions": str(self.path)}, self.warnings)

    def stamps(self, table: BoxTable) -> list[str]:
        return [str(image_id) for image_id in table.images.image_id]

    def trace(self, table: BoxTable, row: int) -> Trace:
        boxes, scores, columns = self._read()[str(table.images.image_id.iat[row])]
        found = {"detection_boxes": boxes, "detection_scores": scores, "detection_classes": columns}
        return Trace(boxes=None, scores=None, score_floor=0.0, **found)  # type: ignore[arg-type]

    def _read(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        if self.by_image is not None:
            return self.by_image
        results = read_results(self.path)
        image = self._images([result.image_id for result in results])
        column = self._columns([result.category_id for result in results])
        xywh = np.array([result.bbox for result in results]).reshape(-1, 4)
        scores = np.array([result.score for result in results], np.float32)
        if len(bad := np.flatnonzero(~((scores >= 0) & (scores <= 1) & np.isfinite(xywh).all(axis=1)))):
            raise InputError(f"{self.path}: expected a finite bbox and a score from 0 to 1, found {results[bad[0]]}")
        boxes = corners(xywh).astype(np.float32)
        ids, order = self.stamps(self.table), np.argsort(image, kind="stable")
        groups = np.split(order, np.searchsorted(image[order], range(len(ids))))
        self.by_image = {
            name: (boxes[rows], scores[rows], column[rows]) for name, rows in zip(ids, groups[1:], strict=False)
        }
        return self.by_image

    def _images(self, wanted: list[Any]) -> np.ndarray:
        ids = self.stamps(self.table)
        if len(set(ids)) < len(ids):
            raise InputError(f"{self.table.name} uses an image id twice, so detections cannot be placed; give --split")
        names = [PurePosixPath(name.replace("\\", "/")) for name in self.table.images.file_name]
        # Tools that never saw the labels put the file's name for its id, as a number if it is one.
        numbers = [int(name.stem) if name.stem.isdecimal() else name.stem for name in names]
        keys: list[list[Any]] = [ids, numbers, [name.stem for name in names], [name.name for name in names]]
        keys = [key for key in keys if len(set(key)) == len(ids)]
        image = max((rows_by_id(key, wanted) for key in keys), key=lambda rows: np.count_nonzero(rows >= 0))
        if strays := sorted({str(wanted[row]) for row in np.flatnonzero(image < 0)}):
            message = f"{self.path}: {(image < 0).sum():,} detections are on images that are not among the labels'"
            if (image < 0).all():
                raise InputError(f"{message}: it has {listing(strays, 3)}; they have {listing(ids, 3)}")
            self.warnings.append(f"{message}, and are left out: {listing(strays)}.")
        return image

    def _columns(self, wanted: list[Any]) -> np.ndarray:
        names = self.classes or self.table.classes
        ids = list(range(len(names))) if self.classes else self.table.class_ids
        column = max((rows_by_id(key, wanted) for key in (ids, names)), key=lambda rows: np.count_nonzero(rows >= 0))
        if strays := sorted({str(wanted[row]) for row in np.flatnonzero(column < 0)}):
            raise InputError(
                f"{self.path}: category_id {listing(strays)} is not among {listing(ids)}. Say how the detector numbers "
                "its classes with --classes: coco80, coco91, or its names from 0 up"
            )
        return column
