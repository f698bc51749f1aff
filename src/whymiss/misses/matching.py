"""Pairing detections with objects, and average precision, as pycocotools does both."""

from typing import NamedTuple

import numpy as np

from whymiss.misses.store import Evidence

MOST_DETECTIONS = 100  # per image and class, for AP alone


class Matches(NamedTuple):
    """Detections choose best first, so those above any score threshold are matched as if the rest were not there."""

    object_score: np.ndarray  # the score of the detection that found each object, or -1
    detection_object: np.ndarray  # the object that each detection found, or -1


def match(evidence: Evidence, ignored: np.ndarray, iou: float, matching: str = "coco") -> Matches:
    pairs = evidence.pairs[evidence.pairs["iou"] >= min(iou, 1 - 1e-10)]
    detections, objects = pairs["detection"], pairs["object"]
    if matching == "coco":
        kept, taken, last, reusable = [], set(), -1, ignored.tolist()
        for index, (detection, target) in enumerate(zip(detections.tolist(), objects.tolist(), strict=True)):
            if detection != last and (target not in taken or reusable[target]):
                kept.append(index)
                taken.add(target)
                last = detection
        detections, objects = detections[kept], objects[kept]
    object_score = np.full(len(ignored), -1, np.float32)
    np.maximum.at(object_score, objects, evidence.detections["score"][detections])
    detection_object = np.full(len(evidence.detections), -1)
    detection_object[detections] = objects
    return Matches(object_score, detection_object)


def average_precision(
    evidence: Evidence, labels: np.ndarray, ignored: np.ndarray, known: np.ndarray, image_ids: list[object]
) -> tuple[float, float]:
    """COCO's AP and AP50, over the classes `known` that have objects."""
    found, image = evidence.detections, evidence.detection_image
    # Equal scores go by image id.
    by_id = sorted(range(len(image_ids)), key=lambda row: (isinstance(image_ids[row], str), image_ids[row]))
    image_rank = np.argsort(by_id)[image]
    by_class = np.argsort(found["label"], kind="stable")
    label, run = found["label"][by_class], image[by_class]
    starts = np.flatnonzero(np.r_[True, (label[1:] != label[:-1]) | (run[1:] != run[:-1])])
    by_class = by_class[np.arange(len(run)) - np.repeat(starts, np.diff([*starts, len(run)])) < MOST_DETECTIONS]
    label = found["label"][by_class]

    targets = np.stack([match(evidence, ignored, iou).detection_object for iou in np.linspace(0.5, 0.95, 10)])
    totals = np.bincount(labels[~ignored], minlength=known.max() + 1)
    precisions = []
    for one in (one for one in np.unique(known[known >= 0]) if totals[one]):
        rows = by_class[slice(*np.searchsorted(label, (one, one + 1)))]
        rows = rows[np.lexsort((image_rank[rows], -found["score"][rows]))]
        precisions.append([_precision(target[rows], ignored, totals[one]) for target in targets])
    return float(np.mean(precisions)), float(np.mean(precisions, axis=0)[0])


def _precision(targets: np.ndarray, ignored: np.ndarray, total: int) -> float:
    """The mean, over 101 levels of recall, of the best precision at that recall or beyond."""
    hits = np.flatnonzero(targets[(targets < 0) | ~ignored[targets]] >= 0)
    true = np.arange(1, len(hits) + 1)
    best = np.append(np.maximum.accumulate((true / (hits + 1))[::-1])[::-1], 0)
    return float(best[np.searchsorted(true / total, np.linspace(0, 1, 101))].mean())
