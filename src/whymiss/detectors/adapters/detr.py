"""DETR, from transformers. The first decoder layer's boxes stand for proposals."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_convert
lazy import transformers

from whymiss.detectors import hooks
from whymiss.detectors.hooks import array
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Trace, unreadable
from whymiss.errors import InputError

PUBLISHED = "facebook/detr-resnet-50"


class DetrDetector:
    def __init__(self, model: Any, processor: Any, spec: DetectorSpec) -> None:
        self.model, self.processor = model, processor
        self.floor, self.dtype = spec.score_floor, getattr(torch, spec.precision)
        labels = model.config.id2label
        self.classes = spec.classes or [labels[index] for index in range(len(labels))]
        if len(self.classes) != len(labels):
            raise InputError(f"the model has {len(labels)} classes, but {len(self.classes)} were named")
        size = {side: length for side, length in dict(processor.size).items() if length}
        self.settings = {"model": "DETR", "from": model.name_or_path, "input size": size}

    def trace(self, image: Image.Image) -> Trace:
        decoder = self.model.model.decoder
        with (
            hooks.evaluating(self.model) as device,
            hooks.sped_up([self.model.model.backbone], self.dtype),
            hooks.spying(decoder.layers[0], "forward") as calls,
        ):
            output = self.model(**self.processor(images=image, return_tensors="pt").to(device))
            first = self.model.bbox_predictor(decoder.layernorm(calls[0][1])).sigmoid()
        scale = np.array(image.size * 2, np.float32)
        proposals, boxes = (
            array(box_convert(part[0], "cxcywh", "xyxy")) * scale for part in (first, output.pred_boxes)
        )
        every = array(output.logits[0].softmax(dim=-1))
        scores = every[:, :-1]
        kept = scores.max(axis=1) >= self.floor
        return Trace(
            proposals=proposals,
            boxes=boxes,
            scores=scores,
            background=every[:, -1],
            detection_boxes=boxes[kept],
            detection_scores=scores[kept].max(axis=1),
            detection_classes=scores[kept].argmax(axis=1),
            score_floor=self.floor,
            best_class_only=True,
        )


def _pretrained(kind: str, source: str, **options: Any) -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError("DETR needs transformers: pip install transformers") from None
    transformers.logging.disable_progress_bar()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it lists harmless spare weights; missing ones are an error of ours
    try:
        return getattr(transformers, kind).from_pretrained(source, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{source}: could not be loaded as DETR: {str(error).splitlines()[0]}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)


def adapt(model: Any, spec: DetectorSpec) -> DetrDetector:
    if not isinstance(model, transformers.DetrForObjectDetection):
        raise unreadable(f"a {type(model).__name__}")
    source = model.name_or_path
    if source and (not Path(source).is_dir() or any(Path(source).glob("*processor_config.json"))):
        return DetrDetector(model, _pretrained("DetrImageProcessor", source, **spec.arguments), spec)
    return DetrDetector(model, transformers.DetrImageProcessor(**spec.arguments), spec)


def load(spec: DetectorSpec, device: torch.device) -> DetrDetector:
    source = spec.weights or PUBLISHED
    if Path(source).is_file():
        raise InputError(f"{source}: for DETR, give the folder that `save_pretrained` wrote, or a name on the hub")
    model, report = _pretrained("DetrForObjectDetection", source, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise InputError(f"{source}: not the weights of DETR; it lacks {min(report['missing_keys'])}")
    return adapt(model.to(device), spec)
