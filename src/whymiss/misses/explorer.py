"""The pictures that are drawn, and what the report needs to lead from any total to its examples."""

from typing import Any

import numpy as np
import pandas as pd

from whymiss.boxes.maths import SIZES
from whymiss.errors import InputError
from whymiss.misses.mechanisms import FOUND, MECHANISMS, NAMES
from whymiss.misses.study import MissStudy
from whymiss.output import Output, safe_name
from whymiss.progress import track, warn
lazy from whymiss.misses.pictures import MissPainter

DETECTION_PICTURES = 2


def _spread(study: MissStudy) -> list[int]:
    """The misses to draw: one of every mechanism first, then of every class and size within it, and so on."""
    images = study.table.images
    rows = study.missed[
        ((images.path != "") & (images.fault == "")).to_numpy()[study.evidence.object_image[study.missed]]
    ]
    rows = np.random.default_rng(0).permutation(rows)
    kinds = pd.DataFrame(
        {"how": study.verdicts[rows], "label": study.attribution.labels[rows], "size": study.sizes[rows]}
    )
    kinds = kinds.iloc[np.argsort(kinds.groupby(["how", "label", "size"]).cumcount().to_numpy(), kind="stable")]
    kinds = kinds.iloc[np.argsort(kinds.groupby("how").cumcount().to_numpy(), kind="stable")]
    return rows[kinds.index[: study.params.pictures]].tolist()


def draw_misses(study: MissStudy, out: Output, prefix: str, wanted: list[int]) -> dict[int, str]:
    """Returns the file of each object that was drawn, the most varied first."""
    chosen = list(dict.fromkeys([*wanted, *_spread(study)]))
    if not chosen:
        return {}
    painter, objects = MissPainter(study, chosen), study.objects
    files: dict[int, str] = {}
    for index in track(sorted(chosen), "Drawing misses", len(chosen)):
        name = safe_name(f"{objects.image_id[index]}_{objects.annotation_id[index]}")
        name = f"{prefix}pictures/{objects.verdict[index]}/{name}"
        try:
            files[index] = out.picture(
                f"{name}{f'_{index}' * (f'{name}.jpg' in files.values())}.jpg", painter.miss(index)
            )
        except InputError as error:
            if index in wanted:
                raise
            warn(str(error))
    drawn = np.unique(study.evidence.object_image[list(files)])
    misses = np.bincount(study.evidence.object_image[study.missed])[drawn]
    for row in drawn[np.argsort(-misses, kind="stable")[: min(DETECTION_PICTURES, study.params.pictures)]]:
        name = study.table.images.file_name[row]
        file = f"{prefix}pictures/detections/{safe_name(name)}.jpg"
        out.picture(file, painter.detections(row), f"{study.name}: the detections on {name}")
    return {index: files[index] for index in chosen if index in files}


def explorer(study: MissStudy, pictures: dict[int, str]) -> dict[str, Any]:
    """Each object's verdict at each score, as one digit per object, so that the page only has to count."""
    scores = study.sweep.score.tolist()
    verdicts = np.stack([study.attribution.verdicts(score) for score in scores])
    rows = np.flatnonzero(study.counted)
    place = np.cumsum(study.counted) - 1
    return {
        "name": study.name,
        "scores": scores,
        "start": scores.index(study.params.score_threshold),
        "found": FOUND,
        "mechanisms": [
            {"code": NAMES.index(name), "name": name, **MECHANISMS[name]._asdict()} for name in study.mechanisms
        ],
        "verdicts": [(digits + ord("0")).astype(np.uint8).tobytes().decode() for digits in verdicts[:, rows]],
        "false_positives": study.sweep.false_positives.tolist(),
        "classes": study.table.classes,
        "sizes": SIZES,
        "files": study.table.images.file_name.tolist(),
        "label": study.attribution.labels[rows].tolist(),
        "size": study.sizes[rows].tolist(),
        "image": study.evidence.object_image[rows].tolist(),
        "annotation": list(map(str, study.table.boxes.annotation_id.to_numpy()[rows])),
        "drawn": place[list(pictures)].tolist(),
        "pictures": list(pictures.values()),
    }
