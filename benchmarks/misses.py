"""Asking again at a new threshold against tidecv, and tracing against plain inference."""

import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torchvision.models import get_model
from torchvision.transforms.functional import to_tensor

from benchmarks.generated import write_labels
from benchmarks.timing import python, side_by_side, timed
from whymiss import Trace, write_trace
from whymiss.boxes.maths import corners
from whymiss.datasets.names import COCO80, COCO91
from whymiss.detectors.load import adapt_model
from whymiss.detectors.spec import DetectorSpec
from whymiss.misses.evidence import Labels, reduce_trace

# Its own loader of COCO files would also turn every polygon into a mask, which boxes do not need.
TIDE = """
import json, sys
from tidecv import TIDE, Data
truth, found = Data("truth"), Data("found")
for entry in json.load(open(sys.argv[1]))["annotations"]:
    truth.add_ground_truth(entry["image_id"], entry["category_id"], entry["bbox"])
for entry in json.load(open(sys.argv[2])):
    found.add_detection(entry["image_id"], entry["category_id"], entry["score"], entry["bbox"])
tide = TIDE()
tide.evaluate(truth, found, mode=TIDE.BOX)
tide.summarize()
"""


def write_traces(folder: Path, annotations: list[dict], images: int) -> None:
    """Ten boxes around each object and thirty strays, of which the best hundred over the floor are detections."""
    rng, by_image = np.random.default_rng(0), defaultdict(list)
    for entry in annotations:
        by_image[entry["image_id"]].append([*entry["bbox"], entry["category_id"] - 1])
    for image in range(images):
        strays = np.column_stack([rng.uniform(5, 300, (30, 4)), rng.integers(80, size=30)])
        seeds = np.vstack([np.reshape(by_image[image], (-1, 5)).repeat(10, axis=0), strays])
        boxes = corners(seeds[:, :4] + np.tile(seeds[:, 2:4], 2) * rng.uniform(-0.35, 0.35, (len(seeds), 4))).astype(
            "f4"
        )
        classes = np.where(rng.random(len(seeds)) < 0.8, seeds[:, 4], rng.integers(80, size=len(seeds))).astype(int)
        best, scores = (0.03 + 0.97 * rng.random(len(seeds)) ** 4).astype("f4"), np.zeros((len(seeds), 80), "f4")
        scores[np.arange(len(seeds)), classes] = best
        kept = np.argsort(-best)[: min(100, (best >= 0.05).sum())]
        found = {"detection_boxes": boxes[kept], "detection_scores": best[kept], "detection_classes": classes[kept]}
        write_trace(Trace(proposals=boxes[::2], boxes=boxes, scores=scores, **found), folder / f"{image:012}.npz")
    (folder / "classes.txt").write_text("\n".join(COCO80))


def asking_again(images: int, boxes: int) -> None:
    with TemporaryDirectory() as name:
        labels, traces, out = (Path(name) / part for part in ("labels.json", "traces", "out"))
        write_traces(traces, write_labels(labels, images, boxes, points=27), images)
        command = ["-m", "whymiss", "misses", labels, "--traces", traces, "--out", out, "--pictures", 0, "--json"]
        first = python(*command)
        detections = len(json.loads((out / "detections.json").read_text()))
        print(f"{images:,} images, {boxes:,} objects, {detections:,} detections")
        print(
            f"  first run: {first}; evidence {(out / 'evidence.sqlite').stat().st_size / images / 1e3:.1f} KB an image"
        )
        again = [*command, "--score", 0.5, "--iou", 0.6]
        ours, theirs = side_by_side(
            {"new thresholds": again, "tidecv": ["-c", TIDE, labels, out / "detections.json"]}
        ).values()
        print(f"  {ours.seconds / theirs.seconds:.2f} of tidecv's time")


def tracing(name: str, rounds: int = 5) -> None:
    """Random weights cost the same. The class scores are set so that about 3,000 pass the floor, as in a busy scene."""
    torch.manual_seed(0)
    model, rng = get_model(name, weights=None, weights_backbone=None).eval(), np.random.default_rng(0)
    image = Image.fromarray(load_sample_images().images[0]).resize((640, 480))
    detector = adapt_model(model, DetectorSpec(name, classes=COCO91))
    last = model.roi_heads.box_predictor.cls_score if "rcnn" in name else model.head.classification_head.cls_logits
    seen = []
    hook = last.register_forward_hook(lambda _, __, output: seen.append((output - output.mean()).flatten()))
    last.bias.data.zero_()
    with torch.no_grad():
        model([to_tensor(image)])
    hook.remove()
    last.weight.data /= torch.cat(seen).std() / 2
    last.bias.data -= (torch.cat(seen).topk(3000).values[-1] * 2 / torch.cat(seen).std() + 2.94) * ("rcnn" not in name)
    xywh = np.hstack([rng.uniform(0, 300, (8, 2)), np.exp(rng.uniform(2.5, 5.7, (8, 2)))])
    labels = Labels(xywh, rng.integers(1, 4, 8), np.zeros(8, bool), np.zeros(8, bool))
    label_of = np.arange(len(detector.classes), dtype=np.int32)

    # The model's own time varies by more than all that is added, so it is timed inside the traced run.
    forward, inside, added = model.forward, [], []
    model.forward = lambda *images: inside.append(timed(forward, *images)) or inside[-1][1]
    for _ in range(rounds):
        seconds, trace = timed(detector.trace, image)
        added.append(seconds - inside[-1][0] + timed(reduce_trace, trace, labels, label_of)[0])
    plain, extra = np.median([seconds for seconds, _ in inside]), np.median(added)
    print(f"{name}, {len(trace.boxes):,} boxes, {(trace.scores >= 0.05).sum():,} scores over the floor")
    print(f"  inference {plain:.2f} s; tracing and reducing add {extra * 1e3:.0f} ms, or {extra / plain:.1%}")


asking_again(500, 3_600)
asking_again(5_000, 36_000)
for builder in ("retinanet_resnet50_fpn", "fasterrcnn_resnet50_fpn"):
    tracing(builder, rounds=3)
