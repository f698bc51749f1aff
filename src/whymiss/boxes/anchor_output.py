"""What the anchor study says and writes."""

import numpy as np
import pandas as pd

from whymiss.boxes.anchor_study import AnchorStudy
from whymiss.boxes.maths import mean_iou
from whymiss.output import Output
lazy from whymiss.boxes.anchor_charts import clusters_chart, coverage_chart, sweep_chart


def snippets(study: AnchorStudy) -> dict[str, str]:
    """The anchors, ready to paste."""
    params = study.params
    pairs = [f"{width},{height}" for width, height in np.maximum(study.pixels.round(), 1).astype(int)]
    where = f"pixels at {params.input_size} x {params.input_size}, {params.resize}"
    found = {f"Darknet ({where})": f"anchors = {',  '.join(pairs)}\nnum={params.k}"}
    if params.k % 3:
        found["YOLOv5"] = f"# needs k divisible by 3, one share for each level; k is {params.k}"
    else:
        levels = "".join(f"\n  - [{', '.join(level)}]" for level in np.reshape(pairs, (3, -1)))
        advice = "" if params.resize == "letterbox" else "# YOLOv5 letterboxes: fit that way unless images are square\n"
        found[f"YOLOv5 ({where})"] = f"{advice}anchors:{levels}"
    found["torchvision (fractions of the image)"] = (
        "from whymiss.detectors.anchors import FittedAnchors\n"
        f"generator = FittedAnchors({study.anchors.round(4).tolist()}, levels=5, resize={params.resize!r})"
    )
    return found


def write_anchors(study: AnchorStudy, out: Output) -> None:
    params = study.params
    bare = study.scores.set_index("anchors")["no positive anchor"]
    others = ", ".join(f"{share:.1%} with {name}'s" for name, share in bare.items() if name in ("RetinaNet", "SSD"))
    current = f"{bare['current']:.1%} with the current ones, " if "current" in bare else ""
    findings = [
        f"{params.k} fitted anchors reach a mean IoU of {study.mean_iou:.4f} on {len(study.shapes):,} boxes.",
        f"They leave {bare['fitted']:.1%} of objects with no positive anchor, against {current}{others}. "
        f"That is on {study.held_out}.",
    ]
    if study.left_out:
        findings.append(f"Left out: {', '.join(f'{count:,} {why}' for why, count in study.left_out.items())}.")
    out.begin("Anchors", study.data, findings, params.model_dump(mode="json"))
    units = "the image's width and height" if params.resize == "stretch" else "the image's longer side"
    anchors = pd.DataFrame(np.hstack([study.anchors, study.pixels.round(1)]))
    anchors.columns = ["width", "height", "width in pixels", "height in pixels"]
    out.table(f"Anchors, as fractions of {units} and in pixels at {params.input_size}", anchors, "anchors.csv", True)
    out.table("Fitted against fixed anchors", study.scores, "scores.csv", headline=True)
    out.table("Share with no positive anchor, by size", study.by_size, "coverage_by_size.csv", headline=True)
    out.table("Share with no positive anchor, by class", study.by_class, "coverage_by_class.csv")
    out.section.snippets = snippets(study)
    if out.folder:
        _draw(study, out)


def _draw(study: AnchorStudy, out: Output) -> None:
    rows = []
    for k, anchors in study.sweep.items():
        iou = mean_iou(anchors, study.shapes)
        distance = 1 - iou
        if study.params.method == "paper":
            distance = np.min([np.square(study.shapes - anchor).sum(axis=1) for anchor in anchors], axis=0).mean()
        rows.append({"k": k, "mean_iou": iou, "distance": distance})
        out.figure(f"k{k}.png", clusters_chart(study.shapes, anchors, study.params), f"k = {k}: mean IoU {iou:.4f}")
    sweep = pd.DataFrame(rows).round(5)
    out.csv("sweep.csv", sweep.assign(data=study.data), chart=True)
    out.figure("sweep.png", sweep_chart(sweep, study.params.method), "What each further anchor gains")
    out.figure("coverage.png", coverage_chart(study.by_size), f"Coverage on {study.held_out}")
