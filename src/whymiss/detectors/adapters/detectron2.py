"""detectron2's Faster R-CNN and RetinaNet, fed as its DefaultPredictor feeds them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
lazy from detectron2 import model_zoo
lazy from detectron2.data import MetadataCatalog
lazy from detectron2.data.transforms import ResizeShortestEdge

from whymiss.detectors import hooks
from whymiss.detectors.checkpoints import load_into, read_checkpoint
from whymiss.detectors.hooks import array
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Trace, unreadable
from whymiss.errors import InputError


class Detectron2Detector:
    def __init__(self, model: Any, config: Any, spec: DetectorSpec) -> None:
        self.model, self.floor, self.dtype = model, spec.score_floor, getattr(torch, spec.precision)
        kind = type(getattr(model, "roi_heads", model)).__name__
        if kind not in ("StandardROIHeads", "Res5ROIHeads", "RetinaNet"):
            raise unreadable(f"detectron2's {kind}")
        self.two_stage = kind != "RetinaNet"
        self.filter = model.roi_heads.box_predictor if self.two_stage else model
        known = [MetadataCatalog.get(name).get("thing_classes") for name in config.DATASETS.TRAIN[:1]]
        self.classes = spec.classes or (known and known[0]) or []
        if len(self.classes) != self.filter.num_classes:
            raise InputError(
                f"the model has {self.filter.num_classes} classes, but {len(self.classes)} are named: give --classes"
            )
        shorter, longer = config.INPUT.MIN_SIZE_TEST, config.INPUT.MAX_SIZE_TEST
        self.resize = ResizeShortestEdge([shorter, shorter], longer)
        self.bgr = config.INPUT.FORMAT == "BGR"
        self.limit = config.TEST.DETECTIONS_PER_IMAGE
        self.settings = {
            "model": f"detectron2 {config.MODEL.META_ARCHITECTURE}",
            "input size": f"shorter side {shorter}, longer at most {longer}",
            "channels": config.INPUT.FORMAT,
            "anchors": f"sizes {config.MODEL.ANCHOR_GENERATOR.SIZES}",
            "nms_iou": self.filter.test_nms_thresh,
            "max_detections": self.limit,
        }

    def trace(self, image: Image.Image) -> Trace:
        pixels = np.array(image)[:, :, ::-1] if self.bgr else np.array(image)
        pixels = self.resize.get_transform(pixels).apply_image(pixels)
        inputs = {"image": torch.as_tensor(pixels.astype(np.float32).transpose(2, 0, 1))}
        with (
            hooks.evaluating(self.model) as device,
            hooks.replaced(self.filter, "test_score_thresh", hooks.just_under(self.floor)),
            hooks.sped_up([self.model.backbone], self.dtype),
            hooks.spying(self.filter, "inference" if self.two_stage else "inference_single_image") as calls,
        ):
            found = self.model([inputs | {"height": image.height, "width": image.width}])[0]["instances"]
            size = torch.tensor(image.size * 2, device=device)
            scale = size / torch.tensor(pixels.shape[1::-1] * 2, device=device)
            inside = calls[0][0]
            parts = self._two_stage(scale, size, *inside) if self.two_stage else self._one_stage(scale, *inside)
        return Trace(
            detection_boxes=array(found.pred_boxes.tensor),
            detection_scores=array(found.scores),
            detection_classes=array(found.pred_classes),
            score_floor=self.floor,
            nms_iou=self.filter.test_nms_thresh,
            max_detections=self.limit,
            **parts,
        )

    def _two_stage(self, scale: torch.Tensor, size: torch.Tensor, *inside: Any) -> dict[str, Any]:
        (boxes,), (every,) = self.filter.predict_boxes(*inside), self.filter.predict_probs(*inside)
        scores = every[:, :-1]
        boxes = boxes.reshape(len(boxes), boxes.shape[1] // 4, 4).expand(*scores.shape, 4) * scale
        boxes = torch.minimum(boxes.clamp(min=0), size)
        return {
            "proposals": array(inside[1][0].proposal_boxes.tensor * scale),
            "boxes": array(hooks.best_class_boxes(boxes, scores)),
            "class_boxes": array(boxes),
            "scores": array(scores),
            "background": array(every[:, -1]),
        }

    def _one_stage(self, scale: torch.Tensor, *inside: Any) -> dict[str, Any]:
        levels, level_scores, deltas, _ = inside
        anchors, scores = torch.cat([level.tensor for level in levels]), array(torch.cat(level_scores))
        counts = [len(level) for level in levels]
        return {
            "proposals": array(anchors * scale),
            "boxes": array(self.model.box2box_transform.apply_deltas(torch.cat(deltas), anchors) * scale),
            "scores": scores,
            "box_cutoffs": hooks.level_cutoffs(scores, counts, self.floor, self.model.test_topk_candidates),
        }


def adapt(predictor: Any, spec: DetectorSpec) -> Detectron2Detector:
    if not hasattr(predictor, "cfg"):
        raise InputError("a bare detectron2 model does not say how to feed it: give its DefaultPredictor")
    return Detectron2Detector(predictor.model, predictor.cfg, spec)


def load(spec: DetectorSpec, device: torch.device) -> Detectron2Detector:
    try:
        from detectron2.config import get_cfg
        from detectron2.modeling import build_model
        from detectron2.utils.file_io import PathManager
    except (ImportError, AttributeError) as error:  # it calls torch.jit.script, which torch 2.16 lacks
        raise InputError(f"{error}: detectron2 must be built from its source, beside torch 2.15") from None
    if not spec.config_file:
        raise InputError("detectron2 needs --config-file: a path, or a name in its model zoo")
    config = get_cfg()
    try:
        in_zoo = not Path(spec.config_file).exists()
        config.merge_from_file(model_zoo.get_config_file(spec.config_file) if in_zoo else spec.config_file)
        # A training config names the ImageNet weights that training starts from, which detect nothing.
        if "ImageNetPretrained" in config.MODEL.WEIGHTS:
            config.MODEL.WEIGHTS = model_zoo.get_checkpoint_url(spec.config_file) if in_zoo else ""
        config.merge_from_list([*spec.opts, "MODEL.DEVICE", str(device)])
    except (AssertionError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{spec.config_file}: {error}") from None
    except ImportError as error:
        raise InputError(f"{spec.config_file} is no file, and the model zoo needs setuptools<82: {error}") from None
    if not (weights := spec.weights or config.MODEL.WEIGHTS):
        raise InputError(f"{spec.config_file} names no trained weights: give --weights")
    path = Path(PathManager.get_local_path(weights))
    model = build_model(config).eval()
    load_into(model, read_checkpoint(path, spec.trust_weights), path, spec.config_file)
    return Detectron2Detector(model, config, spec)
