"""Reducing a trace to the little that decides every verdict, at any thresholds."""

from typing import NamedTuple

import numpy as np
from pycocotools import mask

from whymiss.boxes.maths import as_xywh, box_iou, corners
from whymiss.detectors.trace import Trace
from whymiss.misses.mechanisms import CAUSE

CLOSEST = 16
_BOX = ("<f4", 4)
# `column` is a class of the detector's, and `label` one of the data set's. NaN is what the trace does not tell.
OBJECT = np.dtype([("proposal_iou", "<f4"), ("regressed_iou", "<f4"), ("background", "<f4")])
NEARBY = np.dtype([("proposals", "<f4", (CLOSEST, 4)), ("boxes", "<f4", (CLOSEST, 4))])
# A regressed box that no other beats in both IoU and score: for the object's own class, or for any other.
POINT = np.dtype(
    [
        *[("object", "<i4"), ("own", "?"), ("iou", "<f4"), ("score", "<f4"), ("column", "<i4"), ("box", *_BOX)],
        *[("final_iou", "<f4"), ("fate", "i1"), ("suppressor", "<i4")],
    ]
)
DETECTION = np.dtype(
    [("box", *_BOX), ("score", "<f4"), ("column", "<i4"), ("label", "<i4"), ("nearest", "<i4"), ("iou", "<f4")]
)
# A detection and an object of its class that overlap, in the order that COCO's matching tries them.
PAIR = np.dtype([("detection", "<i4"), ("object", "<i4"), ("iou", "<f8")])


class Labels(NamedTuple):
    """The objects of one image."""

    xywh: np.ndarray
    label: np.ndarray
    crowd: np.ndarray
    ignored: np.ndarray  # crowds and `difficult` objects: they absorb detections, and are never misses


class ImageEvidence(NamedTuple):
    floor: float
    objects: np.ndarray
    points: np.ndarray
    detections: np.ndarray  # best first
    pairs: np.ndarray
    nearby: np.ndarray


def reduce_trace(trace: Trace, labels: Labels, label_of: np.ndarray) -> ImageEvidence:
    """`label_of` gives the data set's class for each of the detector's."""
    detections, pairs = _detections(trace, labels, label_of)
    objects, nearby = np.full(len(labels.label), np.nan, OBJECT), np.full(len(labels.label), np.nan, NEARBY)
    points = np.empty(0, POINT)
    if trace.boxes is not None and len(objects):
        truth = corners(labels.xywh).astype(np.float32)
        objects["regressed_iou"], nearby["boxes"], best = _closest(truth, trace.boxes)
        if trace.background is not None and len(trace.boxes):
            objects["background"] = trace.background[best]
        if trace.proposals is not None:
            objects["proposal_iou"], nearby["proposals"], _ = _closest(truth, trace.proposals)
        points = _fronts(trace, truth, labels, label_of, detections)
    return ImageEvidence(trace.score_floor, objects, points, detections, pairs, nearby)


def reported_boxes(found: np.ndarray) -> np.ndarray:
    """As in a results file. Rounding undoes float32, so an IoU that is just on a threshold falls as in pycocotools."""
    return as_xywh(found["box"].astype(float)).round(3)


def _detections(trace: Trace, labels: Labels, label_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-trace.detection_scores, kind="stable")
    found = np.zeros(len(order), DETECTION)
    found["box"], found["score"] = trace.detection_boxes[order], trace.detection_scores[order]
    found["column"] = trace.detection_classes[order]
    found["label"], found["nearest"] = label_of[found["column"]], -1
    if not len(found) or not len(labels.label):
        return found, np.empty(0, PAIR)
    ious = mask.iou(reported_boxes(found), np.ascontiguousarray(labels.xywh), labels.crowd.tolist())
    found["nearest"], found["iou"] = ious.argmax(axis=1), ious.max(axis=1)
    detection, target = np.nonzero((ious > 0) & (found["label"][:, None] == labels.label))
    pairs = np.empty(len(target), PAIR)
    pairs["detection"], pairs["object"], pairs["iou"] = detection, target, ious[detection, target]
    return found, pairs[np.lexsort((-target, -pairs["iou"], labels.ignored[target], detection))]


def _closest(truth: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each object: the best IoU, the closest boxes (best first, then NaN), and the row of the best."""
    best, rows = np.zeros(len(truth), np.float32), np.zeros(len(truth), int)
    closest = np.full((len(truth), CLOSEST, 4), np.nan, np.float32)
    if not len(boxes):
        return best, closest, rows
    columns = np.ascontiguousarray(boxes.T)
    many = len(boxes) > 4096
    areas = (columns[2] - columns[0]) * (columns[3] - columns[1])
    step = 1 if many else 64
    for start in range(0, len(truth), step):
        block = slice(start, start + step)
        candidates = _shortlist(truth[start], columns, areas) if many else np.arange(len(boxes))
        ious = box_iou(truth[block], columns[:, candidates].T)
        rank = -ious
        if ((ious > 0).sum(axis=1) < CLOSEST).any():  # boxes that do not touch go by their distance
            away = sum(np.abs(truth[block, side, None] - columns[side, candidates]) for side in range(4))
            rank = np.where(ious > 0, rank, away + 1)
        count = min(CLOSEST, len(candidates))
        top = np.argpartition(rank, count - 1, axis=1)[:, :count]
        top = candidates[np.take_along_axis(top, np.take_along_axis(rank, top, axis=1).argsort(axis=1), axis=1)]
        best[block], rows[block], closest[block, :count] = ious.max(axis=1), top[:, 0], boxes[top]
    return best, closest, rows


def _shortlist(box: np.ndarray, columns: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Rows that are sure to include the closest, which spares computing 200,000 IoUs for every object."""
    touching = (columns[0] < box[2]) & (columns[2] > box[0]) & (columns[1] < box[3]) & (columns[3] > box[1])
    area = (box[2] - box[0]) * (box[3] - box[1])
    # An IoU of a third needs areas within a factor of three.
    alike = np.flatnonzero(touching & (areas > area / 3.01) & (areas < area * 3.01))
    good = alike[box_iou(box[None], columns[:, alike].T)[0] >= 1 / 3]
    if len(good) >= CLOSEST:
        return good
    return np.flatnonzero(touching) if np.count_nonzero(touching) >= CLOSEST else np.arange(len(areas))


def _fronts(trace: Trace, truth: np.ndarray, labels: Labels, label_of: np.ndarray, found: np.ndarray) -> np.ndarray:
    assert trace.boxes is not None and trace.scores is not None
    rows = np.unique(np.flatnonzero(trace.scores >= np.float32(trace.score_floor)) // trace.scores.shape[1])
    boxes, scores = trace.boxes[rows], trace.scores[rows]
    best = scores.argmax(axis=1)
    runner_up = np.where(label_of != label_of[best, None], scores, -1).argmax(axis=1)  # the best of another class
    parts = []
    for label in np.intersect1d(labels.label[~labels.ignored], label_of) if len(rows) else ():
        members = np.flatnonzero((labels.label == label) & ~labels.ignored)
        its = np.flatnonzero(label_of == label)
        columns = its[scores[:, its].argmax(axis=1)], np.where(label_of[best] == label, runner_up, best)
        for own, column in zip((True, False), columns, strict=True):
            score = np.where((label_of[column] == label) == own, scores[np.arange(len(rows)), column], -1)
            order = np.argsort(-score, kind="stable")[: np.count_nonzero(score >= np.float32(trace.score_floor))]
            for start in range(0, len(members) if len(order) else 0, 64):
                ious = box_iou(truth[members[start : start + 64]], boxes[order])
                # Going down the scores, a box is on the front when it fits better than all before it.
                member, place = np.nonzero(np.diff(np.maximum.accumulate(ious, axis=1), axis=1, prepend=0) > 0)
                part, chosen = np.zeros(len(place), POINT), order[place]
                part["object"], part["own"], part["iou"] = members[start + member], own, ious[member, place]
                part["score"], part["column"], part["box"] = score[chosen], column[chosen], boxes[chosen]
                parts.append((part, rows[chosen]))
    if not parts:
        return np.empty(0, POINT)
    points, source = (np.concatenate(each) for each in zip(*parts, strict=True))
    own_points = np.flatnonzero(points["own"])
    for start in range(0, len(own_points), 256):
        block = own_points[start : start + 256]
        points[block] = _with_fates(points[block], source[block], trace, truth, found)
    return points


def _with_fates(points: np.ndarray, rows: np.ndarray, trace: Trace, truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Follow each box through the detector's filters. The first filter to drop it has the last word here."""
    assert trace.scores is not None
    column, score = points["column"], points["score"]
    final = points["box"] if trace.class_boxes is None else trace.class_boxes[rows, column]
    if trace.clip_to is not None:
        final = final.clip(0, np.tile(trace.clip_to, 2)).astype(np.float32)
    points["final_iou"] = box_iou(final, truth[points["object"]]).diagonal()
    fate, points["suppressor"] = points["fate"], -1
    if len(found):
        if trace.max_detections and len(found) >= trace.max_detections:
            fate[score <= found["score"][-1]] = CAUSE["top_k"]
        overlap, same_class = box_iou(final, found["box"]), found["column"] == column[:, None]
        if trace.nms_iou is not None:
            able = (same_class | bool(trace.agnostic_nms)) & (found["score"] >= score[:, None] - 1e-6)
            able &= overlap > trace.nms_iou - 1e-6
            fate[able.any(axis=1)] = CAUSE["suppressed"]
            points["suppressor"] = np.where(able.any(axis=1), able.argmax(axis=1), -1)
        # A detection with the box's own score, lying within it, is that box: it got through, at most clipped.
        margins = (found["box"] - final[:, None]) * np.array([1, 1, -1, -1], np.float32)
        twins = same_class & (np.abs(found["score"] - score[:, None]) < 2e-7) & (margins > -0.01).all(axis=2)
        survived = twins.any(axis=1)
        fate[survived], points["suppressor"][survived] = CAUSE["different_box"], -1
    for cutoffs, index in ((trace.box_cutoffs, rows), (trace.class_cutoffs, column)):
        if cutoffs is not None:
            tied = (score == cutoffs[index]) & (fate == CAUSE["unknown"])
            fate[(score < cutoffs[index]) | tied] = CAUSE["top_k"]
    if trace.best_class_only:
        fate[trace.scores[rows].argmax(axis=1) != column] = CAUSE["other_class"]
    return points
