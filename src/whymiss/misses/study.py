"""One detector's misses, as tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from whymiss.boxes.maths import SIZES, as_xywh, size_index
from whymiss.datasets.table import XYWH
from whymiss.errors import InputError, listing
from whymiss.misses.attribution import Attribution
from whymiss.misses.doubts import doubts
from whymiss.misses.dump import Dump
from whymiss.misses.matching import average_precision
from whymiss.misses.mechanisms import CAUSES, FIVE, FOUND, NAMES
from whymiss.misses.params import MissParams
from whymiss.misses.store import Store
from whymiss.settings import validated
lazy from whymiss.charts import picture_figure
lazy from whymiss.misses.pictures import MissPainter

SUSPECT_SCORE = 0.5


class MissStudy:
    """`misses`, `objects`, `by_class`, `by_size`, `sweep` and `suspect_labels` are pandas frames."""

    def __init__(self, name: str, dump: Dump, store: Store, params: MissParams) -> None:
        self.name, self.dump, self.store, self.params, self.table = name, dump, store, params, dump.table
        self.evidence = store.load(dump.keys)
        self.attribution = Attribution(dump, self.evidence, params)
        self.counted = self.attribution.counted
        self.verdicts = self.attribution.verdicts(params.score_threshold)
        self.missed = np.flatnonzero(self.counted & (self.verdicts != FOUND))
        self.false_positives = self.attribution.false_positives(params.score_threshold)
        self.recall = float(1 - len(self.missed) / self.counted.sum())
        self.sizes = size_index(self.table.areas())
        self.warnings = doubts(self.attribution, self.recall)

        blind, unproposed = (np.isnan(self.evidence.objects[name]) for name in ("regressed_iou", "proposal_iou"))
        possible = set(FIVE if not unproposed.all() else [])
        possible |= {"localisation", *FIVE[2:]} if (unproposed & ~blind).any() else set()
        self.mechanisms = [name for name in NAMES if name in possible or (name == "unknown" and blind.any())]

    def __repr__(self) -> str:
        return f"MissStudy({self.name}: {len(self.missed):,} misses of {self.counted.sum():,} objects, {self.counts})"

    def at(self, score: float | None = None, iou: float | None = None, matching: str | None = None) -> MissStudy:
        """The same evidence, asked at other thresholds."""
        given = {"score_threshold": score, "iou_threshold": iou, "matching": matching}
        values = self.params.model_dump() | {name: value for name, value in given.items() if value is not None}
        return MissStudy(self.name, self.dump, self.store, validated(MissParams, values))

    def figure(self, annotation: object) -> Figure:
        """The two-panel picture of a miss, given as its annotation id or as `IMAGE_ID:ANNOTATION_ID`."""
        index = self.find_miss(annotation)
        return picture_figure(MissPainter(self, [index]).miss(index))

    def find_miss(self, annotation: object) -> int:
        objects = self.objects
        ids = objects.annotation_id.astype(str)
        named = objects[(ids == str(annotation)) | (objects.image_id.astype(str) + ":" + ids == str(annotation))]
        if len(named) > 1:
            options = listing(f"{image_id}:{annotation}" for image_id in named.image_id)
            raise InputError(f"several objects have the annotation id {annotation}; say which: {options}")
        if named.empty or named.index[0] not in self.missed:
            verdict = "not among the labels" if named.empty else named.verdict.iloc[0]
            raise InputError(f"annotation {annotation} is not a miss: it is {verdict}")
        return int(named.index[0])

    @cached_property
    def average_precision(self) -> tuple[float, float]:
        """AP and AP50."""
        labels, ignored, ids = self.attribution.labels, self.attribution.ignored, self.table.images.image_id.tolist()
        return average_precision(self.evidence, labels, ignored, self.dump.label_of, ids)

    @cached_property
    def counts(self) -> dict[str, int]:
        return self._count(self.verdicts)

    def _count(self, verdicts: np.ndarray) -> dict[str, int]:
        counts = np.bincount(verdicts[self.counted], minlength=FOUND)
        return {name: int(counts[NAMES.index(name)]) for name in self.mechanisms}

    @cached_property
    def unknown_classes(self) -> dict[str, int]:
        """The objects of classes that the detector does not know."""
        apart = ~self.attribution.known & ~self.attribution.ignored
        labels, counts = np.unique(self.attribution.labels[apart], return_counts=True)
        return {self.table.classes[label]: int(count) for label, count in zip(labels, counts, strict=True)}

    def summary(self) -> dict[str, Any]:
        objects, misses = int(self.counted.sum()), len(self.missed)
        return {
            "data": self.table.name,
            "warnings": self.warnings,
            "images": len(self.table.images),
            "objects": objects,
            "misses": misses,
            "mechanisms": self.counts,
            "false_positives": len(self.false_positives),
            "recall": self.recall,
            "precision": (objects - misses) / max(objects - misses + len(self.false_positives), 1),
            **dict(zip(("ap", "ap50"), self.average_precision, strict=True)),
            "unknown_classes": self.unknown_classes,
            "images_set_apart": len(self.dump.set_apart),
        }

    def metrics(self) -> dict[str, Any]:
        kept = ("data", "ap", "ap50", "objects", "misses", "false_positives")
        return {name: value for name, value in self.summary().items() if name in kept} | self.counts

    @cached_property
    def objects(self) -> pd.DataFrame:
        """Every labelled box, with its verdict."""
        verdicts = np.array([*NAMES, "found", "not evaluated"], object)[np.where(self.counted, self.verdicts, -1)]
        columns = {
            "image_id": self.table.of_image("image_id"),
            "file_name": self.table.of_image("file_name"),
            "annotation_id": self.table.boxes.annotation_id,
            "verdict": verdicts,
            "class": self.table.class_names(),
        }
        return pd.DataFrame(columns, dtype=object)

    @cached_property
    def misses(self) -> pd.DataFrame:
        """One row per miss, with the numbers behind its verdict."""
        rows, attribution = self.missed, self.attribution
        frame = self.objects.iloc[rows].rename(columns={"verdict": "mechanism"})
        frame[XYWH] = self.table.boxes[XYWH].to_numpy()[rows].round(2)
        frame["size"] = np.array(SIZES, object)[self.sizes[rows]]
        own, other = attribution.points[attribution.own[rows]], attribution.points[attribution.other[rows]]
        facts = self.evidence.objects[rows]
        numbers = {
            "proposal_iou": facts["proposal_iou"],
            "regressed_iou": facts["regressed_iou"],
            "background_score": facts["background"],
            "class_score": own["score"],
            "other_score": other["score"],
        }
        for name, values in numbers.items():
            frame[name] = np.where(values >= 0, values.astype(float).round(4), np.nan)
        frame["other_class"] = np.array([*self.dump.detector.classes, ""], object)[other["column"]]
        cause, blamed = (column[rows] for column in attribution.causes())
        dropped = self.verdicts[rows] == NAMES.index("calibration")
        frame["cause"] = np.where(dropped, np.array(list(CAUSES), object)[cause], "")
        culprits = np.full((len(rows), 5), np.nan)
        found = self.evidence.detections[blamed[dropped & (blamed >= 0)]]
        culprits[dropped & (blamed >= 0)] = np.column_stack([found["score"], as_xywh(found["box"])])
        frame[[f"blamed_{name}" for name in ("score", *XYWH)]] = culprits.round(3)
        return frame.reset_index(drop=True)

    def _grouped(self, name: str, groups: np.ndarray, names: list[str]) -> pd.DataFrame:
        cells = groups[self.counted] * (FOUND + 1) + self.verdicts[self.counted]
        counts = np.bincount(cells, minlength=len(names) * (FOUND + 1)).reshape(len(names), -1)
        objects = counts.sum(axis=1)
        totals = {"objects": objects, "misses": objects - counts[:, FOUND]}
        by_mechanism = {mechanism: counts[:, NAMES.index(mechanism)] for mechanism in self.mechanisms}
        return pd.DataFrame({name: names, **totals, **by_mechanism})

    @cached_property
    def by_class(self) -> pd.DataFrame:
        frame = self._grouped("class", self.attribution.labels, self.table.classes)
        wrong = self.evidence.detections["label"][self.false_positives]
        frame["false_positives"] = np.bincount(wrong, minlength=len(frame))
        frame = frame[(frame.objects > 0) | (frame.false_positives > 0)]
        return frame.sort_values("misses", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def by_size(self) -> pd.DataFrame:
        frame = self._grouped("size", self.sizes, list(SIZES))
        return frame[frame.objects > 0]

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """The misses and false positives at each score threshold that the evidence can answer."""
        steps = {step / 20 for step in range(1, 20) if np.float32(step / 20) >= np.float32(self.evidence.floor)}
        scores = sorted(steps | {self.params.score_threshold})
        wrong = self.evidence.detections["score"][self.attribution.false_positives(scores[0])]
        rows = []
        for score in scores:
            counts = self._count(self.attribution.verdicts(score))
            false_positives = np.count_nonzero(wrong >= np.float32(score))
            rows.append({"score": score, "misses": sum(counts.values()), **counts, "false_positives": false_positives})
        frame = pd.DataFrame(rows)
        frame["recovered"] = len(self.missed) - frame.misses
        frame["extra_false_positives"] = frame.false_positives - len(self.false_positives)
        return frame

    @cached_property
    def suspect_labels(self) -> pd.DataFrame:
        """Confident detections that disagree with the labels, most confident first."""
        rows = self.attribution.false_positives(max(self.params.score_threshold, SUSPECT_SCORE))
        rows = rows[np.argsort(-self.evidence.detections["score"][rows], kind="stable")]
        found = self.evidence.detections[rows]
        nearest = found["nearest"]
        same, on_it = self.attribution.labels[nearest] == found["label"], found["iou"] >= self.attribution.iou
        outscored = self.attribution.matches.object_score[nearest] < found["score"]
        kind = np.select(
            [on_it & ~same & outscored & ~self.attribution.ignored[nearest], on_it, ~same | (found["iou"] < 0.1)],
            ["wrong_class", "", "missing_label"],
            np.where(np.isin(nearest, self.missed), "misplaced_box", ""),
        )
        images, about_label = self.table.images.iloc[self.evidence.detection_image[rows]], kind != "missing_label"
        frame = pd.DataFrame(
            {
                "suspicion": kind,
                "score": found["score"].astype(float).round(4),
                "image_id": images.image_id.to_numpy(),
                "file_name": images.file_name.to_numpy(),
                "annotation_id": np.where(about_label, self.table.boxes.annotation_id.to_numpy()[nearest], ""),
                "labelled_class": np.where(about_label, self.table.class_names()[nearest], ""),
                "detected_class": np.array(self.table.classes, object)[found["label"]],
                "iou": found["iou"].astype(float).round(3),
                **dict(zip(XYWH, as_xywh(found["box"]).astype(float).round(1).T, strict=True)),
            }
        )
        return frame[kind != ""].reset_index(drop=True)
