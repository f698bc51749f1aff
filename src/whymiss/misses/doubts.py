"""Signs that the set-up, not the detector, is what misses."""

import numpy as np

from whymiss.errors import listing
from whymiss.misses.attribution import Attribution


def doubts(attribution: Attribution, recall: float) -> list[str]:
    """To be said before any finding."""
    dump, found, table = attribution.dump, attribution.evidence.detections, attribution.dump.table
    said = []
    confident = found[found["score"] >= np.float32(attribution.params.score_threshold)]
    placed = confident[confident["iou"] >= attribution.iou]
    padded = np.r_[-1, dump.label_of, -1]
    for shift, advice in ((1, "one name too many at the start"), (-1, "a name missing at the start")):
        right = np.unique(
            placed["nearest"][padded[placed["column"] + 1 + shift] == attribution.labels[placed["nearest"]]]
        )
        shifted = attribution.counted[right].sum() / attribution.counted.sum()
        if shifted > max(1.5 * recall, recall + 0.1):
            said.append(
                f"Check the class names: shifting the classes by one raises recall from {recall:.0%} to about "
                f"{shifted:.0%}. The detector's list may have {advice}."
            )
    if len(found) and np.quantile(np.abs(found["box"][:10_000]), 0.95) <= 1.5:
        said.append("The detector's boxes look normalised, from 0 to 1. They must be in the pixels of the image.")
    if table.boxes[["width", "height"]].max(axis=None) <= 1.5:
        said.append("The labelled boxes look normalised, from 0 to 1, in a format that counts pixels.")
    if recall < 0.05:
        said.append(
            f"Recall is near zero ({recall:.1%}). Check the weights, the class names, the input size and the boxes' "
            "convention before you blame the detector."
        )
    if dump.set_apart:
        said.append(f"{len(dump.set_apart):,} images were not evaluated: {listing(dump.set_apart)}.")
    return said + dump.detector.warnings
