"""The Python interface. Tables are pandas frames, and pictures are matplotlib figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from PIL import Image, ImageOps

from whymiss.boxes.anchor_study import AnchorStudy, study_anchors
from whymiss.boxes.params import AnchorParams
from whymiss.datasets.labels import read_boxes
from whymiss.datasets.names import parse_names
from whymiss.datasets.table import BoxTable
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import FLOOR
from whymiss.images import as_rgb, load_image
from whymiss.misses.dump import dump_evidence
from whymiss.misses.params import MissParams
from whymiss.misses.running import choose_source
from whymiss.misses.store import Store, connect
from whymiss.misses.study import MissStudy
from whymiss.settings import validated
lazy from whymiss.crowd.count import Count, open_counter

PathLike = str | Path


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def read_labels(source: PathLike, images: PathLike | None = None, split: str = "all") -> BoxTable:
    """Read COCO JSON, Pascal VOC, YOLO or the one-line text format, from a file, a folder or an archive."""
    return read_boxes(Path(source).expanduser(), _path(images)).split(split)


def fit_anchors(
    labels: BoxTable,
    k: int = 5,
    *,
    method: str = "refined",
    input_size: int = 640,
    resize: str = "stretch",
    current: Sequence[tuple[float, float]] = (),
    seed: int = 0,
) -> AnchorStudy:
    """Fit k anchors to all the boxes. `current` are your own, in pixels at `input_size`, to be scored beside them."""
    values = {"k": k, "method": method, "input_size": input_size, "resize": resize, "current": current, "seed": seed}
    return study_anchors(labels, validated(AnchorParams, values))


def explain_misses(
    labels: BoxTable,
    detector: Any = None,
    *,
    weights: PathLike | None = None,
    classes: Sequence[str] | str | None = None,
    class_map: Mapping[str, str] | None = None,
    traces: PathLike | None = None,
    predictions: PathLike | None = None,
    score: float = 0.3,
    iou: float = 0.5,
    matching: str = "coco",
    score_floor: float = FLOOR,
    device: str = "auto",
    trust_weights: bool = False,
) -> MissStudy:
    """Name the mechanism behind every miss. Give one of `detector`, `traces` and `predictions`.

    `detector` is a live model, which stays on its device and is left as it was, or any name that `--detector` takes.
    """
    params = validated(MissParams, {"score_threshold": score, "iou_threshold": iou, "matching": matching})
    names = parse_names(classes) if isinstance(classes, str) else list(classes) if classes else None
    model = None if isinstance(detector, str) else detector
    name = detector if model is None else type(model).__name__
    spec = DetectorSpec(
        name or "", str(weights) if weights else None, names, score_floor=score_floor, trust_weights=trust_weights
    )
    source = choose_source(labels, spec, _path(traces), _path(predictions), device, model)
    store = Store(connect(None))
    return MissStudy(name or "detector", dump_evidence(labels, source, store, class_map or {}, score), store, params)


def count_crowd(image: PathLike | Image.Image, model: PathLike, device: str = "auto") -> Count:
    """Count the people in one picture, with a model that the pipeline trained."""
    picture = load_image(Path(image)) if isinstance(image, PathLike) else as_rgb(ImageOps.exif_transpose(image))
    return open_counter(Path(model), device).count(picture)
