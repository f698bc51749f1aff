"""torchvision's Faster R-CNN and RetinaNet on a timm backbone, sized for a CPU; and their weights file."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

from whymiss.boxes.anchor_file import AnchorSet
from whymiss.detectors.anchors import FittedAnchors
from whymiss.detectors.params import DetectorTraining
from whymiss.weights import load_tensors, save_tensors, timm_model

VERSION = 1
LEVELS = ["8", "16", "32"]  # strides
POOLED = 5


class Pyramid(nn.Module):
    def __init__(self, backbone: str, pretrained: bool, channels: int) -> None:
        super().__init__()
        self.body = timm_model(backbone, pretrained, features_only=True, out_indices=(-3, -2, -1))
        self.fpn = FeaturePyramidNetwork(self.body.feature_info.channels(), channels)
        self.out_channels = channels

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        return self.fpn(dict(zip(LEVELS, self.body(images), strict=True)))


def build_detector(
    family: str, class_count: int, params: DetectorTraining, anchors: AnchorSet | None, pretrained: bool
) -> Any:
    backbone = Pyramid(params.backbone, pretrained, params.channels)
    if anchors:
        generator = FittedAnchors(anchors.shapes, len(LEVELS), anchors.resize)
    else:
        sides = [round(params.anchor_size * 2 ** (step / 3)) for step in range(3 * len(LEVELS))]
        sizes = tuple(tuple(sides[start : start + 3]) for start in range(0, len(sides), 3))
        generator = AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * len(LEVELS))
    size = {"min_size": params.input_size, "max_size": params.input_size}
    if family == "retinanet":
        # Without group norm the head barely learns in a schedule this short.
        per_cell = generator.num_anchors_per_location()[0]
        head = RetinaNetHead(params.channels, per_cell, class_count + 1, norm_layer=partial(nn.GroupNorm, 8))
        model = RetinaNet(backbone, class_count + 1, anchor_generator=generator, head=head, **size)
    else:
        model = FasterRCNN(
            backbone,
            rpn_anchor_generator=generator,
            rpn_pre_nms_top_n_train=200,
            rpn_post_nms_top_n_train=128,
            rpn_pre_nms_top_n_test=500,
            rpn_post_nms_top_n_test=300,
            box_roi_pool=MultiScaleRoIAlign(LEVELS, POOLED, sampling_ratio=1),
            box_head=TwoMLPHead(params.channels * POOLED**2, 4 * params.channels),
            box_predictor=FastRCNNPredictor(4 * params.channels, class_count + 1),
            box_batch_size_per_image=64,
            box_positive_fraction=0.5,
            **size,
        )
    return model.to(memory_format=torch.channels_last)


def save_trained(
    model: Any,
    path: Path,
    family: str,
    classes: list[str],
    params: DetectorTraining,
    anchors: AnchorSet | None,
    data: str,
) -> None:
    header = {"family": family, "classes": classes, "params": params.model_dump(), "anchors": anchors, "data": data}
    save_tensors(path, "detector", VERSION, model.state_dict(), header)


def load_trained(path: Path) -> tuple[Any, dict[str, Any]]:
    state, header = load_tensors(path, "detector", VERSION)
    anchors = AnchorSet(*header["anchors"]) if header["anchors"] else None
    params = DetectorTraining(**header["params"])
    model = build_detector(header["family"], len(header["classes"]), params, anchors, pretrained=False)
    model.load_state_dict(state)
    return model.eval(), header
