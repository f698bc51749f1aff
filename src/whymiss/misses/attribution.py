"""From evidence and two thresholds to a verdict on every object."""

import numpy as np

from whymiss.misses.dump import Dump, refuse_below_floor
from whymiss.misses.matching import match
from whymiss.misses.mechanisms import CAUSE, FOUND, NAMES
from whymiss.misses.params import MissParams
from whymiss.misses.store import Evidence


class Attribution:
    """Everything that depends on the IoU threshold. What depends on the score is then a comparison."""

    def __init__(self, dump: Dump, evidence: Evidence, params: MissParams) -> None:
        refuse_below_floor(params.score_threshold, evidence.floor)
        self.dump, self.evidence, self.params = dump, evidence, params
        boxes, self.iou = dump.table.boxes, np.float32(params.iou_threshold)
        self.labels = boxes.label.to_numpy()
        self.ignored = (boxes.crowd | boxes.difficult).to_numpy()
        self.known = np.isin(self.labels, dump.label_of)
        self.counted = self.known & ~self.ignored & dump.table.has_area()
        self.matches = match(evidence, self.ignored, params.iou_threshold, params.matching)
        self.own, self.other = self._best_points(True), self._best_points(False)
        # One more point, of no score, for -1 to index.
        self.points = np.append(evidence.points, np.array([-1], np.int8).astype(evidence.points.dtype))

        proposed, regressed = evidence.objects["proposal_iou"], evidence.objects["regressed_iou"]
        self._unscored = np.select(
            [np.isnan(regressed), regressed >= self.iou, np.isnan(proposed), proposed >= self.iou],
            [NAMES.index(name) for name in ("unknown", "background", "localisation", "regressor")],
            NAMES.index("proposal"),
        )
        self._rungs = [self.matches.object_score, self.points["score"][self.own], self.points["score"][self.other]]

    def _best_points(self, own: bool) -> np.ndarray:
        """For each object, the most confident point that is placed well enough, or -1."""
        points = self.evidence.points
        rows = np.flatnonzero((points["own"] == own) & (points["iou"] >= self.iou))
        objects, first = np.unique(points["object"][rows], return_index=True)  # a front runs down the scores
        best = np.full(len(self.labels), -1)
        best[objects] = rows[first]
        return best

    def verdicts(self, score: float) -> np.ndarray:
        """For each object, an index into the mechanisms, or FOUND. Only `counted` objects' mean anything."""
        choices = [FOUND, NAMES.index("calibration"), NAMES.index("interclass")]
        return np.select([rung >= np.float32(score) for rung in self._rungs], choices, self._unscored)

    def false_positives(self, score: float) -> np.ndarray:
        """The detections of the data set's classes that found nothing."""
        found = self.evidence.detections
        confident = np.flatnonzero(found["score"] >= np.float32(score))
        return confident[(found["label"][confident] >= 0) & (self.matches.detection_object[confident] < 0)]

    def causes(self) -> tuple[np.ndarray, np.ndarray]:
        """For each object, were it a `calibration` miss: the cause, and the detection that is to blame or -1."""
        points, pairs = self.points[self.own], self.evidence.pairs
        cause = np.where(points["final_iou"] < self.iou, CAUSE["different_box"], points["fate"])
        blamed = np.where(cause == CAUSE["suppressed"], points["suppressor"], -1)
        confident = self.evidence.detections["score"][pairs["detection"]] >= np.float32(self.params.score_threshold)
        taken = pairs[confident & (pairs["iou"] >= self.params.iou_threshold)]
        objects, first = np.unique(taken["object"], return_index=True)
        # If a better-placed box of its own was suppressed, NMS is still why the object has no detection to itself.
        rest = cause[objects] != CAUSE["suppressed"]
        cause[objects[rest]], blamed[objects[rest]] = CAUSE["matched_elsewhere"], taken["detection"][first[rest]]
        return cause, blamed
