"""Scoring detections, asking again at new thresholds, and drawing misses."""

import json
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import call, command, side_by_side


def scoring(labels, results):
    from whymiss import explain_misses, read_labels

    return lambda: explain_misses(read_labels(labels), predictions=results).summary()["ap50"]


def asking_again(labels, traces):
    from whymiss import explain_misses, read_labels

    study = explain_misses(read_labels(labels), traces=traces)
    return lambda: study.at(0.5, 0.6).counts


def coco_evaluation(reader, scorer, labels, results):
    reader, scorer = import_module(reader), import_module(scorer)

    def work():
        truth = reader.COCO(labels)
        evaluation = scorer.COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return float(evaluation.stats[1])

    return work


def tide(labels, results):
    from tidecv import TIDE, Data

    def work():
        # Its own loader of COCO files would also turn every polygon into a mask, which boxes do not need.
        truth, found = Data("truth"), Data("found")
        for entry in json.loads(Path(labels).read_text())["annotations"]:
            truth.add_ground_truth(entry["image_id"], entry["category_id"], entry["bbox"])
        for entry in json.loads(Path(results).read_text()):
            found.add_detection(entry["image_id"], entry["category_id"], entry["score"], entry["bbox"])
        return TIDE().evaluate(truth, found, mode=TIDE.BOX).ap / 100

    return work


def main(folder: Path, images: int, boxes: int, pictures: int, rounds: int) -> None:
    from benchmarks.generated import write_labels, write_photographs, write_traces

    labels, traces, out, results = (folder / part for part in ("labels.json", "traces", "out", "out/detections.json"))
    write_traces(traces, write_labels(labels, images, boxes, points=27), images)
    traced = ["misses", labels, "--traces", traces, "--out", out]
    side_by_side(f"{images:,} images, {boxes:,} objects", {"from traces": command(*traced, "--pictures", 0)}, {}, 1)
    ours = {
        "whymiss misses --predictions": command("misses", labels, "--predictions", results),
        "explain_misses": call(scoring, labels, results),
        "new thresholds, by command": command(*traced, "--pictures", 0, "--score", 0.5, "--iou", 0.6),
        "new thresholds, by study.at": call(asking_again, labels, traces),
    }
    theirs = {
        "pycocotools": call(coco_evaluation, "pycocotools.coco", "pycocotools.cocoeval", labels, results),
        "hotcoco": call(coco_evaluation, "hotcoco", "hotcoco", labels, results),
        "tidecv": call(tide, labels, results),
    }
    runs = side_by_side(f"Scoring {len(json.loads(results.read_text())):,} detections", ours, theirs, rounds)
    assert all(abs(runs[name].result - runs["explain_misses"].result) < 1e-3 for name in theirs), runs
    others = {"whymiss compare": command("compare", out, out)}
    if pictures:
        write_photographs(folder / "images", images)
        others[f"{pictures:,} pictures"] = command(*traced, "--images", folder / "images", "--pictures", pictures)
    side_by_side("Further commands", others, {}, 1)
    assert len([file for file in out.glob("pictures/*/*.jpg") if file.parent.name != "detections"]) == pictures


if __name__ == "__main__":
    for size in ((500, 3_600, 1_000, 3), (5_000, 36_000, 0, 1)):
        with TemporaryDirectory() as name:
            main(Path(name), *size)
