import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from whymiss.cli.common import Annotations, Device, Images, Json, Out, Split, finish, pairs
from whymiss.errors import InputError
lazy from whymiss.datasets.labels import read_boxes
lazy from whymiss.datasets.names import parse_names
lazy from whymiss.detectors.spec import DetectorSpec, parse_arguments
lazy from whymiss.misses.dump import dump_evidence, refuse_below_floor
lazy from whymiss.misses.output import write_misses
lazy from whymiss.misses.params import MissParams
lazy from whymiss.misses.running import choose_source
lazy from whymiss.misses.store import FILE, open_store
lazy from whymiss.misses.study import MissStudy
lazy from whymiss.output import Output
lazy from whymiss.process import expect_any_size, reuse_freed_memory
lazy from whymiss.settings import validated


def run(
    annotations: Annotations,
    images: Images = None,
    detector: Annotated[
        str | None,
        Option(help="A torchvision builder's name, detr, yolo, detectron2, faster_rcnn, retinanet or module:function."),
    ] = None,
    traces: Annotated[Path | None, Option(help="A folder of .npz traces, in place of a detector.")] = None,
    predictions: Annotated[Path | None, Option(help="A COCO results file, in place of a detector.")] = None,
    weights: Annotated[str | None, Option(help="Your checkpoint. Without it, the published weights.")] = None,
    classes: Annotated[str | None, Option(help="The detector's, in order: a,b,c, a file, coco80 or coco91.")] = None,
    class_map: Annotated[list[str] | None, Option(help="DETECTOR_NAME=LABEL_NAME; repeat it.")] = None,
    arg: Annotated[
        list[str] | None, Option(help="NAME=VALUE for the builder, such as min_size=320; repeat it.")
    ] = None,
    config_file: Annotated[str | None, Option(help="detectron2's config: a path, or a name in its zoo.")] = None,
    opts: Annotated[list[str] | None, Option(help="detectron2's overrides, quoted: 'KEY VALUE KEY VALUE'.")] = None,
    trust_weights: Annotated[bool, Option("--trust-weights", help="Let the weights file run code.")] = False,
    score: Annotated[float, Option(help="The score threshold.")] = 0.3,
    iou: Annotated[float, Option(help="The IoU threshold.")] = 0.5,
    matching: Annotated[Literal["coco", "paper"], Option(help="One to one, or one detection to many.")] = "coco",
    score_floor: Annotated[float, Option(min=1e-4, max=1, help="The lowest score that a detector keeps.")] = 0.05,
    precision: Annotated[Literal["float32", "bfloat16"], Option(help="bfloat16 may change verdicts.")] = "float32",
    pictures: Annotated[int, Option(help="How many misses to draw; 0 draws nothing, charts included.")] = 200,
    draw: Annotated[list[str] | None, Option(help="Draw this miss: ANNOTATION_ID or IMAGE_ID:ANNOTATION_ID.")] = None,
    split: Split = "all",
    device: Device = "auto",
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Name the part of a detector that lost each missed object.

    Run it again with the same --out and other thresholds: it reuses the evidence, and loads no detector.

    \b
    Examples:
      whymiss misses labels.json --images val --detector detr --out why
      whymiss misses voc --split test --detector fasterrcnn_resnet50_fpn \\
          --weights model.pth --classes cat,dog --out why
      whymiss misses export --detector yolo --weights best.pt --trust-weights
      whymiss misses labels.json --predictions results.json --out why
    """
    params = validated(
        MissParams, {"score_threshold": score, "iou_threshold": iou, "matching": matching, "pictures": pictures}
    )
    if draw and not out:
        raise InputError("--draw needs --out")
    refuse_below_floor(score, score_floor if detector else 0)
    overrides = [word for entry in opts or [] for word in shlex.split(entry.replace("=", " "))]
    names, arguments = parse_names(classes) if classes else None, parse_arguments(pairs("--arg", arg))
    spec = DetectorSpec(
        detector or "", weights, names, arguments, config_file, overrides, score_floor, precision, trust_weights
    )
    table = read_boxes(annotations, images).split(split)
    if detector:
        reuse_freed_memory()
        expect_any_size()
    source = choose_source(table, spec, traces, predictions, device)
    with open_store(out and out / FILE) as store, Output(out) as output:
        dump = dump_evidence(table, source, store, pairs("--class-map", class_map), score)
        study = MissStudy(detector or (traces or predictions or Path()).resolve().name, dump, store, params)
        write_misses([study], output, draw=draw or [])
    if split == "all" and len(table.splits) > 1:
        note = f"All splits were evaluated, training images too ({', '.join(table.splits)}); choose one with --split."
        output.section.warnings.append(note)
    finish(output, study.summary(), as_json)
