"""Ultralytics YOLO, run through its own `predict`. It is anchor-free, so there are no proposals."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_convert
lazy from ultralytics.utils.ops import scale_boxes

from whymiss.detectors import hooks
from whymiss.detectors.hooks import array
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Trace
from whymiss.errors import InputError


class YoloDetector:
    def __init__(self, yolo: Any, spec: DetectorSpec, **options: Any) -> None:
        self.yolo, self.model, self.floor = yolo, yolo.model, spec.score_floor
        if yolo.task != "detect" or not hasattr(getattr(self.model, "model", [None])[-1], "_inference"):
            raise InputError("cannot see inside this model: expected a YOLO detection model, as a .pt file")
        if spec.precision != "float32":
            raise InputError("YOLO runs in float32 here; for its own reduced precision, pass that to it with --arg")
        self.classes = spec.classes or [yolo.names[index] for index in range(len(yolo.names))]
        if len(self.classes) != len(yolo.names):
            raise InputError(f"the model has {len(yolo.names)} classes, but {len(self.classes)} were named")
        self.options = (
            options | spec.arguments | {"conf": hooks.just_under(self.floor), "verbose": False, "save": False}
        )
        try:
            yolo.predict(Image.new("RGB", (64, 64)), **self.options)  # builds the predictor that is then watched
        except (SyntaxError, TypeError, ValueError) as error:
            raise InputError(f"YOLO does not take {spec.arguments}: {str(error).splitlines()[0]}") from None
        used = yolo.predictor.args
        self.settings = {"model": "Ultralytics YOLO", "input size": used.imgsz, "nms_iou": used.iou}
        self.settings |= {"max_detections": used.max_det, **spec.arguments}

    def trace(self, image: Image.Image) -> Trace:
        predictor = self.yolo.predictor
        head = predictor.model.model.model[-1]
        with hooks.spying(predictor, "preprocess") as fed, hooks.spying(head, "_inference", torch.clone) as raw:
            found = self.yolo.predict(image, **self.options)[0].boxes
        outputs = raw[-1][1][0].T.float()
        boxes = outputs[:, :4] if head.end2end else box_convert(outputs[:, :4], "cxcywh", "xyxy")
        # `scale_boxes` also clips, but NMS saw the boxes whole. One pixel in the middle shows its mapping.
        height, width = fed[-1][1].shape[2:]
        middle = torch.tensor([[width / 2, height / 2, width / 2 + 1, height / 2 + 1]], dtype=torch.float64)
        mapped = scale_boxes((height, width), middle.clone(), (image.height, image.width))[0].numpy()
        scale, origin = np.tile(mapped[2:] - mapped[:2], 2), np.tile(mapped[:2], 2)
        return Trace(
            boxes=((array(boxes) - np.array([width, height] * 2) / 2) * scale + origin).astype(np.float32),
            scores=np.ascontiguousarray(array(outputs[:, 4:])),
            detection_boxes=array(found.xyxy),
            detection_scores=array(found.conf),
            detection_classes=array(found.cls).astype(int),
            score_floor=self.floor,
            nms_iou=None if head.end2end else predictor.args.iou,
            agnostic_nms=predictor.args.agnostic_nms,
            max_detections=predictor.args.max_det,
            best_class_only=not head.end2end,
        )


def adapt(yolo: Any, spec: DetectorSpec) -> YoloDetector:
    if not hasattr(yolo, "predictor"):
        raise InputError("give the YOLO(...) object itself, not the network inside it")
    return YoloDetector(yolo, spec)


def load(spec: DetectorSpec, device: torch.device) -> YoloDetector:
    if not spec.weights or not Path(spec.weights).is_file():
        raise InputError(f"yolo needs --weights with the path of a .pt file; found {spec.weights or 'none'}")
    if not spec.trust_weights:
        raise InputError(
            f"{spec.weights}: loading an Ultralytics .pt file runs code from it. "
            "If you trust where it came from, add --trust-weights"
        )
    os.environ.setdefault("YOLO_OFFLINE", "true")  # else it reports each use, and looks for updates
    os.environ.setdefault("YOLO_VERBOSE", "false")  # else it prints to standard output
    try:
        from ultralytics import YOLO
    except ImportError:
        raise InputError("Ultralytics is not installed: pip install ultralytics (its licence is the AGPL)") from None
    try:
        yolo = YOLO(spec.weights)
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{spec.weights}: Ultralytics cannot load it: {str(error).splitlines()[0]}") from None
    return YoloDetector(yolo, spec, device=device)
