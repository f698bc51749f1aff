"""Faster R-CNN and RetinaNet as whymiss trains them. The file holds the classes, input size and anchors."""

from dataclasses import replace
from pathlib import Path

import torch

from whymiss.detectors.adapters.torchvision import TorchvisionDetector
from whymiss.detectors.models import load_trained
from whymiss.detectors.spec import DetectorSpec
from whymiss.errors import InputError


def load(spec: DetectorSpec, device: torch.device) -> TorchvisionDetector:
    if not spec.weights:
        raise InputError(f"{spec.name} needs --weights that whymiss trained; torchvision's have longer names")
    model, header = load_trained(Path(spec.weights))
    if header["family"] != spec.name:
        raise InputError(f"{spec.weights}: holds a {header['family']}, not a {spec.name}")
    detector = TorchvisionDetector(model.to(device), replace(spec, classes=spec.classes or header["classes"]))
    detector.settings["trained on"] = header["data"]
    return detector
