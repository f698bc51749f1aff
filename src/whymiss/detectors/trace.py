"""What a detector did with one image: the only thing that the miss study knows of a detector."""

import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Protocol

import numpy as np
lazy from PIL import Image

from whymiss.errors import InputError
from whymiss.files import check_format, replacing

VERSION = 1
FLOOR = 0.05
_SHAPES: dict[str, tuple[str | int, ...]] = {
    "boxes": ("N", 4),
    "scores": ("N", "C"),
    "detection_boxes": ("D", 4),
    "detection_scores": ("D",),
    "detection_classes": ("D",),
    "proposals": ("P", 4),
    "background": ("N",),
    "class_boxes": ("N", "C", 4),
    "clip_to": (2,),
    "box_cutoffs": ("N",),
    "class_cutoffs": ("C",),
}
_REQUIRED = list(_SHAPES)[:5]


@dataclass(kw_only=True)
class Trace:
    """Boxes are x1, y1, x2, y2 in the pixels of the original image, and scores are probabilities."""

    boxes: np.ndarray | None  # [N, 4] after regression, before any filtering; None if only detections are known
    scores: np.ndarray | None  # [N, C] of each foreground class
    detection_boxes: np.ndarray  # [D, 4] the final output, down to `score_floor`
    detection_scores: np.ndarray
    detection_classes: np.ndarray
    proposals: np.ndarray | None = None  # [P, 4] before regression: region proposals, or anchors
    background: np.ndarray | None = None  # [N]
    score_floor: float = FLOOR
    # The rest tells why a confident box was dropped.
    nms_iou: float | None = None
    agnostic_nms: bool = False  # a box of any class can suppress
    class_boxes: np.ndarray | None = None  # [N, C, 4] the box that each class would be reported with
    clip_to: np.ndarray | None = None  # the width and height that boxes are clipped to before NMS
    box_cutoffs: np.ndarray | None = None  # [N] the score below which a top-k limit cut each box before NMS
    class_cutoffs: np.ndarray | None = None  # [C] likewise, for each class
    max_detections: int | None = None
    best_class_only: bool = False  # a box is reported under its best class alone


class Detector(Protocol):
    classes: list[str]  # one name per column of `scores`
    settings: dict[str, Any]  # everything assumed, to be shown to the user
    model: Any

    def trace(self, image: Image.Image) -> Trace: ...


def unreadable(model: str) -> InputError:
    return InputError(f"cannot see inside {model}: write its traces, or give its predictions")


def write_trace(trace: Trace, path: Path | str) -> None:
    arrays = {name: value for name, value in vars(trace).items() if value is not None}
    with replacing(Path(path)) as partial, partial.open("wb") as file:
        np.savez(file, version=VERSION, **arrays)


def read_trace(path: Path, class_count: int) -> Trace:
    try:
        with np.load(path, allow_pickle=False) as file:
            version = int(file.get("version", 1))
            arrays = {field.name: file[field.name] for field in fields(Trace) if field.name in file}
    except MemoryError:
        raise InputError(f"{path}: its arrays do not fit in memory") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not an .npz file of plain arrays ({str(error).split('.')[0]})") from None
    check_format(path, {"format": "trace", "version": version}, "trace", VERSION)
    try:
        return checked_trace(arrays, class_count)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def checked_trace(arrays: dict[str, Any], class_count: int) -> Trace:
    """Check what someone else's code made."""
    if missing := [name for name in _REQUIRED if arrays.get(name) is None]:
        raise InputError(f"the trace has no `{missing[0]}`")
    lengths: dict[str | int, int] = {"C": class_count, 4: 4, 2: 2}
    values: dict[str, Any] = {}
    for name, given in arrays.items():
        if given is None:
            continue
        array, shape = np.asarray(given), _SHAPES.get(name, ())
        if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
            raise InputError(f"`{name}` holds values that are not finite numbers")
        if not shape and array.size == 1:
            values[name] = round(array.item(), 7)  # float32's 0.05 is a little over 0.05
            continue
        if shape and array.shape == (0,):
            array = array.reshape(0, *(lengths[axis] for axis in shape[1:]))
        expected = tuple(lengths.setdefault(axis, size) for axis, size in zip(shape, array.shape, strict=False))
        if array.ndim != len(shape) or array.shape != expected:
            wanted = " x ".join(str(lengths.get(axis, axis)) for axis in shape) or "one number"
            hint = f" (there are {class_count} class names; background is not a column)" if "C" in shape else ""
            raise InputError(f"`{name}`: expected {wanted}{hint}, found shape {array.shape}")
        values[name] = array.astype(np.float32)
    for name in ("scores", "detection_scores", "background"):
        if name in values and values[name].size and not 0 <= values[name].min() <= values[name].max() <= 1 + 1e-5:
            found = f"{values[name].min():.3g} to {values[name].max():.3g}"
            raise InputError(f"`{name}`: expected probabilities from 0 to 1, found {found}; are they logits?")
    boxes, classes = values["detection_boxes"], values["detection_classes"]
    if (boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum() > len(boxes) / 10:
        raise InputError("`detection_boxes`: expected x1, y1, x2, y2, found x2 < x1; are they x, y, width, height?")
    if len(wrong := classes[(classes < 0) | (classes >= class_count) | (classes % 1 != 0)]):
        raise InputError(f"`detection_classes`: expected whole numbers from 0 to {class_count - 1}, found {wrong[0]:g}")
    return Trace(**values | {"detection_classes": classes.astype(np.int64)})
