import re
from typing import Annotated, Literal

from typer import Option

from whymiss.cli.common import Annotations, Images, Json, Out, Split, finish
from whymiss.errors import InputError
lazy from whymiss.boxes.anchor_output import write_anchors
lazy from whymiss.boxes.anchor_study import study_anchors
lazy from whymiss.boxes.params import AnchorParams
lazy from whymiss.datasets.labels import read_boxes
lazy from whymiss.output import Output
lazy from whymiss.settings import validated


def run(
    annotations: Annotations,
    k: Annotated[int, Option("-k", help="How many anchors.")] = 5,
    method: Annotated[
        Literal["refined", "iou", "paper"], Option(help="k-means on IoU then refined, that alone, or Euclidean.")
    ] = "refined",
    input_size: Annotated[int, Option(help="The side of the network's square input, in pixels.")] = 640,
    resize: Annotated[Literal["stretch", "letterbox"], Option(help="How images are made to fit it.")] = "stretch",
    current: Annotated[str, Option(help="Your anchors in pixels at that size, to compare: '10,13, 16,30'.")] = "",
    seed: Annotated[int, Option(help="For the fit and the held-out images.")] = 0,
    images: Images = None,
    split: Split = "all",
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Fit anchor boxes, and compare them with fixed ones.

    \b
    Examples:
      whymiss anchors labels.json -k 6
      whymiss anchors export -k 9 --split train --resize letterbox --out anchors
    """
    sides = re.findall(r"[^\s,;x\[\]()]+", current)
    if len(sides) % 2:
        raise InputError(f"--current: expected pairs of width and height, found {len(sides)} numbers")
    values = {"k": k, "method": method, "input_size": input_size, "resize": resize, "seed": seed}
    params = validated(AnchorParams, values | {"current": list(zip(sides[::2], sides[1::2], strict=True))})
    study = study_anchors(read_boxes(annotations, images).split(split), params)
    with Output(out) as output:
        write_anchors(study, output)
    result = {"anchors": study.anchors.tolist(), "pixels": study.pixels.tolist(), "input_size": input_size}
    result |= {
        "resize": resize,
        "left_out": study.left_out,
        "scores": study.scores.set_index("anchors").to_dict("index"),
    }
    finish(output, study.metrics() | result, as_json)
