"""The files of one detector's run, which `compare` and other tools read."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from whymiss.datasets.formats.coco import Result
from whymiss.datasets.table import XYWH
from whymiss.files import key_of, read_stored, replacing, write_stored
from whymiss.misses.evidence import reported_boxes
from whymiss.misses.study import MissStudy
from whymiss.output import Output

VERSION = 1


def read_run(folder: Path) -> dict[str, Any]:
    return read_stored(folder / "run.json", "run", VERSION)


def write_run(study: MissStudy, out: Output, prefix: str) -> None:
    record, results = out.path(f"{prefix}run.json"), out.path(f"{prefix}detections.json")
    table = study.table
    evidence = key_of(study.dump.keys, table.images.image_id.tolist(), table.class_ids)
    earlier = read_run(record.parent) if record.exists() and results.exists() else {}
    record.unlink(missing_ok=True)  # it vouches for the files beside it, so it is written last
    if earlier.get("evidence") == evidence:
        study.average_precision = earlier["ap"], earlier["ap50"]  # no threshold changes these, nor the detections
    else:
        _write_results(study, results)
    for name in ("misses", "objects", "suspect_labels", "by_class", "by_size", "sweep"):
        out.csv(f"{prefix}{name}.csv", getattr(study, name))
    labels = key_of(np.ascontiguousarray(table.boxes[XYWH]).round(2).tobytes(), table.class_names().tolist())
    content = {"evidence": evidence, "labels": labels, "params": study.params.model_dump(exclude={"pictures"})}
    write_stored(record, "run", VERSION, content | study.summary())


def _write_results(study: MissStudy, path: Path) -> None:
    """The detections of the data set's classes, as a COCO results file."""
    known = study.evidence.detections["label"] >= 0
    found = study.evidence.detections[known]
    columns = (
        study.table.images.image_id.to_numpy()[study.evidence.detection_image[known]].tolist(),
        np.array(study.table.class_ids, object)[found["label"]].tolist(),
        reported_boxes(found).tolist(),
        found["score"].astype(float).round(9).tolist(),
    )
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(list(map(Result, *columns, strict=False))))
