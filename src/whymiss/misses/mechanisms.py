"""The ways in which a detector loses an object, in the order that its parts run."""

from typing import NamedTuple

from whymiss import colours


class Mechanism(NamedTuple):
    colour: str
    story: str  # completes "58% of misses ..."
    advice: str


MECHANISMS = {
    "proposal": Mechanism(
        colours.BLUE,
        "were never proposed",
        "Change the anchors, the input size or the number of proposals: no starting box came near the object.",
    ),
    "regressor": Mechanism(
        colours.SKY,
        "were proposed and then moved off the object",
        "Change the box head or its loss, and check that the labelled boxes are drawn consistently.",
    ),
    "localisation": Mechanism(
        colours.YELLOW,
        "had no box placed on them",
        "Raise the input size or add a finer feature level: no box came near the object.",
    ),
    "interclass": Mechanism(
        colours.PURPLE,
        "were found and then given another class",
        "Change the class head's data: add examples of the confused classes, and check their labels.",
    ),
    "background": Mechanism(
        colours.ORANGE,
        "were found and then scored as background",
        "Change the class head's training: add hard examples, or lower the threshold if the sweep allows.",
    ),
    "calibration": Mechanism(
        colours.GREEN,
        "were found and scored well, and then dropped",
        "Change the post-processing: the NMS threshold, the top-k limits, or scores that reflect a box's fit.",
    ),
    "unknown": Mechanism(
        colours.GREY,
        "have an unknown mechanism, since final detections cannot tell",
        "Give the detector itself, or its traces, to see inside it.",
    ),
}
NAMES = list(MECHANISMS)
FIVE = ["proposal", "regressor", "interclass", "background", "calibration"]
FOUND = len(NAMES)  # a verdict is an index into NAMES, or this

# Why a well-placed, confident box did not count.
CAUSES = {
    "unknown": "the trace does not tell",
    "suppressed": "NMS suppressed it",
    "top_k": "a top-k limit cut it",
    "other_class": "it was reported under a class that scored higher still",
    "different_box": "its final box (the true class's own, or clipped) fits less well",
    "matched_elsewhere": "its detection was matched to another object",
}
CAUSE = {name: code for code, name in enumerate(CAUSES)}
