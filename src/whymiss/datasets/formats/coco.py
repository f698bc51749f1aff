"""COCO JSON: labels, and results files."""

import codecs
import mmap
import re
from collections import Counter
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from whymiss.datasets.formats.shapes import around_polygon, around_rotated
from whymiss.datasets.table import BoxTable, box_frame, image_frame
from whymiss.errors import InputError

Id = int | str


# Fields that are not named here, the masks above all, are skipped without being built.
class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    coco_url: str | None = None
    width: float | None = None
    height: float | None = None


class _Attributes(msgspec.Struct, gc=False):
    rotation: float = 0.0


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    bbox: tuple[float, ...] | None = None
    id: Id | None = None
    category_id: Id | None = None
    area: float | None = None
    iscrowd: int | bool | None = None
    attributes: _Attributes | list[Any] | None = None


class _Category(msgspec.Struct):
    id: Id
    name: str | int | None = None


class _Labels(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category] | None = None


class _Mask(msgspec.Struct):
    segmentation: Any = None


class _Masks(msgspec.Struct):
    annotations: list[_Mask]


class Result(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    score: float


def _decode[T](path: Path, kind: type[T], opening: bytes, otherwise: str) -> T:
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = len(codecs.BOM_UTF8) if content[:3] == codecs.BOM_UTF8 else 0
        first = content[start : start + 4096].lstrip()[:1]
        if first != opening:
            raise InputError(f"{path}: {otherwise if first in b'[{' else 'not JSON, or not saved as UTF-8'}")
        with memoryview(content)[start:] as view:
            try:
                return msgspec.json.decode(view, type=kind, strict=False)
            except msgspec.ValidationError as error:
                fault = f"not in the COCO format: {error}"
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                fault = f"not valid JSON: {error}"
                if place := re.search(r"\(byte (\d+)\)", fault):
                    at = start + int(place[1])
                    fault += f", near {content[max(0, at - 30) : at + 20].decode(errors='replace')!r}"
    raise InputError(f"{path}: {fault}")


def read_results(path: Path) -> list[Result]:
    return _decode(path, list[Result], b"[", "expected a COCO results file (a list of detections), found an object")


def rows_by_id(ids: list[Any], wanted: list[Any]) -> np.ndarray:
    """Where each wanted id stands among `ids`, or -1. To tools, 7 and "7" are the same id."""
    row_of: dict[Any, int] = {str(value): row for row, value in enumerate(ids)}
    found = {value: row_of.get(str(value), -1) for value in set(wanted)}
    return np.fromiter(map(found.__getitem__, wanted), np.int64, len(wanted))


def read_coco(path: Path, folder: str = "") -> BoxTable:
    """`folder` is where the pictures are expected to be."""
    content = _decode(
        path, _Labels, b"{", "this is a list, as a COCO results file is. It holds detections, not labels: "
        "give it to `whymiss misses LABELS --predictions FILE`",
    )  # fmt: skip
    annotations = content.annotations

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), annotations))

    ids = [image.id for image in content.images]
    if len(set(map(str, ids))) < len(ids):
        raise InputError(f"{path}: image id {Counter(map(str, ids)).most_common(1)[0][0]} is used more than once")
    image = rows_by_id(ids, column("image_id"))
    if (image < 0).any():
        row = int(image.argmin())
        raise InputError(f"{path}: annotations[{row}] is on image {annotations[row].image_id!r}, which is not listed")
    names = [entry.file_name or (entry.coco_url or "").rpartition("/")[2] or str(entry.id) for entry in content.images]
    images = image_frame(
        image_id=ids,
        file_name=names,
        lookup=[f"{folder}/{name}" for name in names] if folder else names,
        width=[entry.width for entry in content.images],
        height=[entry.height for entry in content.images],
    )
    xywh, reshaped = _boxes(path, annotations)
    label, classes, class_ids, notes = _classes(content.categories or [], column("category_id"))
    given_ids = column("id")
    boxes = box_frame(
        xywh,
        image=image,
        label=label,
        area=np.array(column("area"), float),
        crowd=np.array(column("iscrowd"), bool),
        annotation_id=[row + 1 if value is None else value for row, value in enumerate(given_ids)]
        if None in given_ids
        else given_ids,
    )
    table = BoxTable(path.name, images, boxes, classes, class_ids, notes=notes)
    for kind, rows in reshaped.items():
        table.note(kind, [f"{names[image[row]]}, annotation {boxes.annotation_id.iat[row]}" for row in rows])
    return table


def _boxes(path: Path, annotations: list[_Annotation]) -> tuple[np.ndarray, dict[str, list[int]]]:
    boxes: list[Any] = [annotation.bbox for annotation in annotations]
    polygons = [row for row, box in enumerate(boxes) if box is None or len(box) != 4]
    masks = _decode(path, _Masks, b"{", "").annotations if polygons else []
    for row in polygons:
        outline = masks[row].segmentation
        try:
            points = np.hstack(outline).astype(float) if outline and not boxes[row] else np.empty(0)
            boxes[row] = around_polygon(points.tolist())
        except ValueError, TypeError:
            found = list(boxes[row]) if boxes[row] else "none"
            raise InputError(
                f"{path}: annotations[{row}]: expected a bbox of 4 numbers (x y width height), found {found}"
            ) from None
    rotated = []
    for row, attributes in enumerate(map(attrgetter("attributes"), annotations)):
        if attributes and isinstance(attributes, _Attributes) and attributes.rotation % 180:
            boxes[row] = around_rotated(boxes[row], attributes.rotation)
            rotated.append(row)
    xywh = np.fromiter(chain.from_iterable(boxes), float, 4 * len(boxes)).reshape(-1, 4)
    if not np.isfinite(xywh).all():
        row = int(np.isfinite(xywh).all(axis=1).argmin())
        raise InputError(f"{path}: annotations[{row}]: the bbox {xywh[row].tolist()} is not finite")
    return xywh, {"polygons": polygons, "rotated_boxes": rotated}


def _classes(
    categories: list[_Category], used: list[Any]
) -> tuple[np.ndarray, list[str], list[Any], dict[str, list[str]]]:
    """Classes go by name, so categories that share one are merged, under the id that is used."""
    seen = {str(value): value for value in set(used)}
    named = {str(entry.id): (entry.id, str(entry.id if entry.name is None else entry.name)) for entry in categories}
    unnamed = sorted(seen.keys() - named.keys(), key=lambda text: (len(text), text))
    if unnamed == ["None"] and len(named) == 1:  # no category_id, and only one that it could be
        used, unnamed = [categories[0].id] * len(used), []
    named |= {text: (1, "object") if seen[text] is None else (seen[text], text) for text in unnamed}
    id_of: dict[str, Any] = {}
    for text, (value, name) in named.items():
        if name not in id_of or text in seen:
            id_of[name] = value
    position = {name: index for index, name in enumerate(id_of)}
    label = np.array([position[name] for _, name in named.values()], np.int64)[rows_by_id(list(named), used)]
    uses = Counter(name for text, (_, name) in named.items() if text in seen)
    notes = {
        "unnamed_classes": [named[text][1] for text in unnamed],
        "classes_sharing_a_name": [name for name, count in uses.items() if count > 1],
    }
    return label, list(id_of), list(id_of.values()), {kind: cases for kind, cases in notes.items() if cases}
