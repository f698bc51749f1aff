"""torchvision's Faster R-CNN, RetinaNet and SSD."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import models
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.ssd import SSD
from torchvision.ops import clip_boxes_to_image
from torchvision.transforms.functional import to_tensor

from whymiss.detectors import hooks
from whymiss.detectors.checkpoints import load_into, read_checkpoint
from whymiss.detectors.hooks import array
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Trace, unreadable
from whymiss.errors import InputError

BACKGROUND = "__background__"
BUILDERS = [name for name in models.list_models(models.detection) if not name.startswith("fcos")]


def _is_background(name: str) -> bool:
    return name.strip("_").lower() in ("background", "bg")


def heavy_parts(model: Any) -> list[torch.nn.Module]:
    """The parts that hold nearly all the arithmetic, and no box coordinates."""
    if isinstance(model, FasterRCNN):
        return [model.backbone, model.rpn.head, model.roi_heads.box_head]
    return [model.backbone, model.head]


def _outputs(model: Any) -> int:
    if isinstance(model, FasterRCNN):
        return model.roi_heads.box_predictor.cls_score.out_features
    head = model.head.classification_head
    return head.num_classes if isinstance(model, RetinaNet) else head.num_columns


class TorchvisionDetector:
    def __init__(self, model: Any, spec: DetectorSpec) -> None:
        self.model, self.floor, self.dtype = model, spec.score_floor, getattr(torch, spec.precision)
        self.filter = model.roi_heads if isinstance(model, FasterRCNN) else model  # the part that makes detections
        outputs, names = _outputs(model), spec.classes
        if not names:
            raise InputError("a torchvision model holds no class names: give them with --classes, in training order")
        if len(names) == outputs - 1 and not _is_background(names[0]):
            names = [BACKGROUND, *names]
        # RetinaNet has no background class, though most people leave its first output unused.
        self.first = 0 if isinstance(model, RetinaNet) else 1
        if len(names) != outputs or (self.first and not _is_background(names[0])):
            raise InputError(f"the model has {outputs - 1} classes besides background, but {len(names)} were named")
        self.classes = names[self.first :]
        transform = model.transform
        self.settings = {
            "model": type(model).__name__,
            "output 0": names[0],
            "input size": list(transform.fixed_size or ())
            or f"shorter side {transform.min_size[-1]}, longer at most {transform.max_size}",
            "mean": list(transform.image_mean),
            "std": list(transform.image_std),
            "anchors": _describe_anchors(model.rpn if isinstance(model, FasterRCNN) else model),
            "nms_iou": self.filter.nms_thresh,
            "max_detections": self.filter.detections_per_img,
        }
        if isinstance(model, FasterRCNN):
            self.settings["proposals"] = model.rpn._post_nms_top_n["testing"]

    def trace(self, image: Image.Image) -> Trace:
        with (
            hooks.evaluating(self.model) as device,
            hooks.replaced(self.filter, "score_thresh", hooks.just_under(self.floor)),
            hooks.sped_up(heavy_parts(self.model), self.dtype),
            hooks.spying(self.filter, "postprocess_detections") as calls,
        ):
            (output,) = self.model([to_tensor(image).to(device)])
            *inside, ((height, width),) = calls[0][0]
            scale = torch.tensor([image.width / width, image.height / height] * 2, device=device)
            if isinstance(self.model, FasterRCNN):
                parts = self._two_stage(scale, (height, width), *inside)
            else:
                parts = self._one_stage(scale, *inside)
        return Trace(
            detection_boxes=array(output["boxes"]),
            detection_scores=array(output["scores"]),
            detection_classes=array(output["labels"]) - self.first,
            score_floor=self.floor,
            nms_iou=self.filter.nms_thresh,
            max_detections=self.filter.detections_per_img,
            clip_to=np.array(image.size),
            **parts,
        )

    def _two_stage(self, scale: torch.Tensor, size: tuple[int, int], *inside: Any) -> dict[str, Any]:
        logits, deltas, (proposals,) = inside
        scores = logits.softmax(dim=-1)
        boxes = self.filter.box_coder.decode_single(deltas, proposals).reshape(*scores.shape, 4)
        boxes = clip_boxes_to_image(boxes[:, 1:], size) * scale
        return {
            "proposals": array(proposals * scale),
            "boxes": array(hooks.best_class_boxes(boxes, scores[:, 1:])),
            "class_boxes": array(boxes),
            "scores": array(scores[:, 1:]),
            "background": array(scores[:, 0]),
        }

    def _one_stage(self, scale: torch.Tensor, *inside: Any) -> dict[str, Any]:
        outputs, (anchors,) = inside
        logits, deltas, k = outputs["cls_logits"], outputs["bbox_regression"], self.model.topk_candidates
        if isinstance(self.model, SSD):
            every = array(logits[0].softmax(dim=-1))
            scores = np.ascontiguousarray(every[:, 1:])
            cutoffs = np.array([hooks.cutoff(column, self.floor, k) for column in scores.T], np.float32)
            parts = {"background": every[:, 0], "class_cutoffs": cutoffs}
        else:
            counts = [len(level) for level in anchors]
            anchors, deltas = torch.cat(anchors), torch.cat(deltas, dim=1)
            scores = array(torch.cat(logits, dim=1)[0].sigmoid_())
            parts = {"box_cutoffs": hooks.level_cutoffs(scores, counts, self.floor, k)}
        boxes = self.model.box_coder.decode_single(deltas[0], anchors)
        return parts | {"proposals": array(anchors * scale), "boxes": array(boxes * scale), "scores": scores}


def _describe_anchors(owner: Any) -> str:
    generator = owner.anchor_generator
    if hasattr(generator, "fractions"):
        return f"fitted: {generator.fractions}"
    sizes = getattr(generator, "sizes", None) or [round(scale, 3) for scale in generator.scales]
    return f"sizes {list(sizes)}, ratios {list(dict.fromkeys(map(tuple, generator.aspect_ratios)))}"


def adapt(model: Any, spec: DetectorSpec) -> TorchvisionDetector:
    if not isinstance(model, FasterRCNN | RetinaNet | SSD):
        raise unreadable(f"a {type(model).__name__}")
    return TorchvisionDetector(model, spec)


def load(spec: DetectorSpec, device: torch.device) -> TorchvisionDetector:
    if spec.name not in BUILDERS:
        raise InputError(
            f"unknown detector {spec.name!r}; expected detr, yolo, detectron2, faster_rcnn or retinanet (as trained by "
            f"whymiss), module:function, or one of {', '.join(BUILDERS)}"
        )
    if spec.weights:
        return adapt(_from_checkpoint(spec, Path(spec.weights)).to(device), spec)
    weights = models.get_model_weights(spec.name)["DEFAULT"]
    try:
        model = _build(spec, weights=weights)
    except (OSError, RuntimeError) as error:
        raise InputError(f"could not fetch {weights.url} ({error}); fetch it by hand, and give --weights") from None
    named = replace(spec, classes=spec.classes or weights.meta["categories"])
    return adapt(model.to(device).eval(), named)


def _build(spec: DetectorSpec, **options: Any) -> Any:
    family = FasterRCNN if "rcnn" in spec.name else RetinaNet if "retinanet" in spec.name else SSD
    builder = models.get_model_builder(spec.name)
    known = {*inspect.signature(builder).parameters, *inspect.signature(family).parameters} - {"kwargs"}
    # The builders would swallow a misspelt argument in silence.
    if unknown := sorted(spec.arguments.keys() - known):
        raise InputError(f"{spec.name} takes no argument {unknown[0]!r}; it takes {', '.join(sorted(known))}")
    try:
        return builder(**options | spec.arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{spec.name} cannot be built with {spec.arguments}: {error}") from None


def _from_checkpoint(spec: DetectorSpec, path: Path) -> Any:
    if not spec.classes:
        raise InputError(f"{path} holds no class names: give them with --classes, in the order used for training")
    state = read_checkpoint(path, spec.trust_weights)
    count = len(spec.classes) + (not _is_background(spec.classes[0]))
    model = _build(spec, weights=None, weights_backbone=None, num_classes=count)
    key = "head.classification_head.cls_logits.bias"
    if key in state and len(state[key]) * count == len(model.state_dict().get(key, ())) * (count - 1):
        model = _build(spec, weights=None, weights_backbone=None, num_classes=count - 1)  # a RetinaNet with a class 0
    load_into(model, state, path, f"{spec.name} with {len(spec.classes)} class names")
    return model.eval()
