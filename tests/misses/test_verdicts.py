"""Verdicts against cases worked by hand, a plain reading of the rules on the full trace, and pycocotools."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import batched_nms, box_iou

from tests.helpers import coco, real_data, trace, write, write_traces
from whymiss import InputError, explain_misses, read_labels
from whymiss.misses.evidence import _closest

ON, NEAR, OFF = (10, 10, 30, 30), (14, 10, 34, 30), (19, 10, 39, 30)  # IoU with the object: 1, 2/3 and 11/29
OBJECT = (0, 0, (10, 10, 20, 20))


def study_of(tmp_path, boxes, traces, classes=("cat", "dog"), **options):
    labels = read_labels(write(tmp_path / "labels.json", coco(boxes, images=len(traces))))
    return explain_misses(labels, traces=write_traces(tmp_path / "traces", traces, classes), **options)


@pytest.mark.parametrize(
    ("one", "mechanism", "cause"),
    [
        (trace([OFF], [0.9, 0], proposals=[OFF]), "proposal", ""),
        (trace([], [], proposals=np.empty((0, 4))), "proposal", ""),
        (trace([OFF], [0.9, 0], [0, 0], proposals=[NEAR]), "regressor", ""),
        (trace([OFF], [0.9, 0], [0, 0]), "localisation", ""),
        (trace([ON], [0.2, 0.3], [0, 1]), "interclass", ""),
        (trace([ON, OFF], [[0.29, 0.1], [0.9, 0.9]]), "background", ""),
        (trace([NEAR, OFF], [[0.8, 0], [0.9, 0]], [1, 0], nms_iou=0.5), "calibration", "suppressed"),
        (trace([NEAR, OFF], [[0.8, 0], [0.9, 0]], [1, 0]), "calibration", "unknown"),
        (trace([NEAR, OFF], [[0.8, 0], [0, 0.9]], [1, 1], nms_iou=0.5), "calibration", "unknown"),
        (trace([NEAR, OFF], [[0.8, 0], [0, 0.9]], [1, 1], nms_iou=0.5, agnostic_nms=True), "calibration", "suppressed"),
        (trace([NEAR, OFF], [[0.8, 0], [0.9, 0]], [1, 0], nms_iou=0.7, max_detections=1), "calibration", "top_k"),
        (trace([ON], [0.8, 0], box_cutoffs=[0.85]), "calibration", "top_k"),
        (trace([ON], [0.8, 0], class_cutoffs=[0.85, 0]), "calibration", "top_k"),
        (trace([ON], [0.4, 0.6], [0, 1], best_class_only=True), "calibration", "other_class"),
        (trace([ON], [0.4, 0.6], [0, 1], class_boxes=[[OFF, ON]]), "calibration", "different_box"),
        (trace([ON], [0.8, 0], [0, 0], detection_boxes=[(10, 10, 15, 30)]), "calibration", "different_box"),
    ],
)
def test_each_mechanism_and_cause(tmp_path, one, mechanism, cause):
    misses = study_of(tmp_path, [OBJECT], [one]).misses
    assert misses[["mechanism", "cause"]].to_numpy().tolist() == [[mechanism, cause]]
    if cause == "suppressed":
        assert misses[["class_score", "blamed_score", "blamed_x"]].iloc[0].tolist() == [0.8, 0.9, 19]


def test_one_detection_on_two_neighbours(tmp_path):
    study = study_of(tmp_path, [OBJECT, (0, 0, (14, 10, 20, 20))], [trace([ON], [0.9, 0], [0, 0], nms_iou=0.5)])
    assert study.misses[["annotation_id", "cause"]].to_numpy().tolist() == [[2, "matched_elsewhere"]]
    assert study.at(matching="paper").misses.empty


def test_thresholds_are_inclusive_and_stop_at_the_floor(tmp_path):
    one = trace([(10, 10, 30, 24)], [0.7, 0], [0, 0], score_floor=np.float32(0.1))
    study = study_of(tmp_path, [OBJECT], [one], score=0.7, iou=0.7)
    assert study.misses.empty
    assert study.at(score=0.1).sweep.score.min() == 0.1
    with pytest.raises(InputError, match=r"no scores below 0\.1"):
        study.at(score=0.09)


def test_what_is_never_a_miss(tmp_path):
    boxes = [OBJECT, (0, 0, (50, 10, 40, 40), True), (0, 0, (5, 5, 0, 9)), (0, 1, (0, 50, 9, 9))]
    traces = [trace([(55, 15, 60, 20)], [0, 0.9], [0, 1]), trace([ON], [0.9, 0.9], [(0, 0), (0, 1)])]
    summary = study_of(tmp_path, boxes, traces, classes=("bird", " CAT")).summary()
    assert [summary[key] for key in ("objects", "misses", "false_positives", "unknown_classes")] == [
        1,
        1,
        1,
        {"dog": 1},
    ]


def test_classes_go_by_name(tmp_path):
    one = trace([ON], [0, 0.9], [0, 1])
    assert study_of(tmp_path, [OBJECT], [one], ("dog", "cat")).misses.empty
    assert study_of(
        tmp_path, [OBJECT], [one], ("lion", "tiger"), class_map={"Lion": "cat", "tiger": "cat"}
    ).misses.empty
    for classes in (("lion", "tiger"), ("lion", "dog")):
        with pytest.raises(InputError, match="no object is left"):
            study_of(tmp_path, [OBJECT], [one], classes)


def test_doubts_about_the_set_up(tmp_path):
    shifted = study_of(tmp_path, [OBJECT], [trace([ON], [0.9, 0], [0, 0])], ("background", "cat")).warnings
    assert "one name too many" in shifted[0]
    assert "near zero" in shifted[1]
    assert "normalised" in study_of(tmp_path, [OBJECT], [trace([(0.1, 0.1, 0.3, 0.4)], [0.9, 0], [0, 0])]).warnings[0]
    assert study_of(tmp_path, [OBJECT], [trace([ON], [0.9, 0], [0, 0])]).warnings == []


def test_suspect_labels_and_the_sweep(tmp_path):
    boxes = [OBJECT, (0, 0, (50, 10, 20, 20)), (0, 1, (10, 50, 20, 20))]
    found = [ON, (80, 60, 90, 70), (59, 10, 79, 30), (10, 50, 30, 70), (10, 50, 30, 71), (0, 0, 5, 5)]
    scores = [[0, 0.7], [0.9, 0], [0.6, 0], [0, 0.22], [0, 0.21], [0.27, 0]]
    study = study_of(tmp_path, boxes, [trace(found, scores, list(enumerate([1, 0, 0, 1, 1, 0])))])
    suspects = study.suspect_labels[["suspicion", "annotation_id"]].to_numpy().tolist()
    assert suspects == [["missing_label", ""], ["wrong_class", 1], ["misplaced_box", 2]]
    sweep = study.sweep.set_index("score")[["misses", "recovered", "extra_false_positives"]]
    assert sweep.loc[[0.2, 0.25, 0.3]].to_numpy().tolist() == [[2, 1, 2], [3, 0, 1], [3, 0, 0]]


def random_case(seed, images=6):
    rng = np.random.default_rng(seed)
    objects, traces = [], []
    for image in range(images):
        xywh = np.hstack([rng.uniform(0, 50, (9, 2)), rng.uniform(15, 40, (9, 2))]).round()
        objects += [(image, int(rng.integers(2)), box, rng.random() < 0.1) for box in xywh[: 2 * image].tolist()]
        near = np.repeat(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), 25 * (image != 2), axis=0)
        proposals, boxes = (
            near + np.repeat(rng.uniform(0.5, 7, 9), len(near) // 9)[:, None] * rng.uniform(-1, 1, near.shape)
            for _ in "ab"
        )
        scores = (rng.random((len(boxes), 3)) ** rng.choice([2, 30, 200], 3)).round(2)
        rows, columns = np.nonzero(scores >= 0.05)
        kept = batched_nms(
            *(torch.tensor(part) for part in (boxes[rows], scores[rows, columns], columns)), 0.5 + 0.5 * (image == 5)
        ).numpy()
        traces.append(
            trace(boxes, scores, np.column_stack([rows[kept], columns[kept]]), 3, proposals=proposals.astype("f4"))
        )
    return objects, traces


def plain_verdict(box, label, one, score, iou):
    x, y, width, height = box

    def placed(boxes):
        return box_iou(torch.tensor([[x, y, x + width, y + height]]), torch.tensor(boxes))[0].numpy() >= iou

    if (placed(one.detection_boxes) & (one.detection_classes == label) & (one.detection_scores >= score)).any():
        return None
    confident = one.scores[placed(one.boxes)] >= score
    rules = {"calibration": confident[:, label], "interclass": confident, "background": placed(one.boxes)}
    return next(
        (name for name, holds in (rules | {"regressor": placed(one.proposals)}).items() if holds.any()), "proposal"
    )


@pytest.mark.parametrize("seed", range(4))
def test_evidence_agrees_with_the_full_trace_at_any_thresholds(tmp_path, seed):
    objects, traces = random_case(seed)
    study, seen = study_of(tmp_path, objects, traces, ("cat", "dog", "bird"), matching="paper"), set()
    for score, iou in np.random.default_rng(seed).uniform((0.05, 0.05), (1, 0.97), (25, 2)).tolist():
        verdicts = [
            None if crowd else plain_verdict(box, label, traces[image], score, iou)
            for image, label, box, crowd in objects
        ]
        misses = study.at(score, iou).misses
        assert dict(zip(misses.annotation_id, misses.mechanism, strict=True)) == {
            row + 1: name for row, name in enumerate(verdicts) if name
        }
        seen.update(verdicts)
    assert len(seen) == 6


@pytest.mark.parametrize("size", [0.5, 30, 900])
def test_the_shortlist_among_many_boxes_holds_the_closest(size):
    rng = np.random.default_rng(0)
    starts = rng.uniform(0, 300, (20_000, 2))
    boxes = np.hstack([starts, starts + rng.uniform(5, 60, (20_000, 2))]).astype("f4")
    truth = np.float32([[100, 100, 100 + size, 100 + size], [-90, -90, -80, -80]])
    best, closest, _ = _closest(truth, boxes)
    expected = box_iou(torch.tensor(truth), torch.tensor(boxes)).topk(16).values
    np.testing.assert_allclose(best, expected[:, 0], rtol=1e-5)
    np.testing.assert_allclose(box_iou(torch.tensor(truth[:1]), torch.tensor(closest[0]))[0], expected[0], rtol=1e-5)
    assert np.abs(closest[1, 0] - truth[1]).sum() == np.abs(boxes - truth[1]).sum(axis=1).min()


def evaluated(labels, results, **params):
    truth = COCO(labels)
    truth.dataset.setdefault("info", {})
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    vars(evaluation.params).update(params)
    evaluation.evaluate()
    return evaluation


def assert_equals_pycocotools(whymiss, labels, source, out):
    for score, iou in ((0.3, 0.5), (0.05, 0.75), (0.6, 0.2)):
        summary = whymiss("misses", labels, *source, "--score", score, "--iou", iou, "--out", out, "--pictures", 0)
        results = json.loads((out / "detections.json").read_text())
        confident = [result for result in results if result["score"] >= score - 1e-7]
        evaluation = evaluated(labels, confident, iouThrs=[iou], areaRng=[[0, 1e10]], maxDets=[10**6])
        images = [image for image in evaluation.evalImgs if image]
        unmatched = [
            gt
            for image in images
            for gt, met, skip in zip(image["gtIds"], image["gtMatches"][0], image["gtIgnore"], strict=True)
            if not met and not skip
        ]
        assert sorted(pd.read_csv(out / "misses.csv").annotation_id) == sorted(unmatched)
        assert summary["false_positives"] == sum(
            ((image["dtMatches"] == 0) & ~image["dtIgnore"]).sum() for image in images
        )
    evaluation = evaluated(labels, results)
    evaluation.accumulate()
    evaluation.summarize()
    assert [summary["ap"], summary["ap50"]] == pytest.approx(evaluation.stats[:2], abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_misses_false_positives_and_ap_equal_pycocotools(tmp_path, whymiss, seed):
    objects, traces = random_case(seed)
    content = coco(objects)
    content["images"].reverse()
    source = "--traces", write_traces(tmp_path / "traces", traces, ("cat", "dog", "bird"))
    assert_equals_pycocotools(whymiss, write(tmp_path / "labels.json", content), source, tmp_path / "out")


def test_real_results_equal_pycocotools(tmp_path, whymiss):
    source = "--predictions", real_data("exports/results.json")
    assert_equals_pycocotools(whymiss, real_data("exports/results_gt.json"), source, tmp_path)


def test_real_traces_give_the_rows_of_the_authors_program(tmp_path, whymiss):
    labels, traces = real_data("coco/annotations/instances_val2017.json"), real_data("traces")
    for (score, iou), expected in pd.read_csv(traces / "expected.csv").groupby(["score", "iou"]):
        whymiss(
            "misses",
            labels,
            "--traces",
            traces,
            "--matching",
            "paper",
            "--score",
            score,
            "--iou",
            iou,
            "--out",
            tmp_path,
            "--pictures",
            0,
        )
        columns = ["image_id", "annotation_id", "mechanism"]
        assert sorted(pd.read_csv(tmp_path / "misses.csv")[columns].values.tolist()) == sorted(
            expected[columns].values.tolist()
        )
    assert_equals_pycocotools(whymiss, labels, ("--traces", traces), tmp_path)
