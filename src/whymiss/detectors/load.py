"""From a name or a live model to a detector that can be traced."""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from whymiss.detectors.adapters import detectron2, detr, torchvision, trained, yolo
from whymiss.detectors.checkpoints import load_into, read_checkpoint
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Detector, unreadable
from whymiss.devices import pick_device, pick_dtype
from whymiss.errors import InputError
from whymiss.files import key_of

# A new family is one module in `adapters/`, listed here by `--detector` name and by the package of its models.
BY_NAME = {"detr": detr, "detectron2": detectron2, "yolo": yolo, "faster_rcnn": trained, "retinanet": trained}
BY_PACKAGE = {"torchvision": torchvision, "transformers": detr, "detectron2": detectron2, "ultralytics": yolo}


def runnable(spec: DetectorSpec, device: str) -> DetectorSpec:
    """In float32, if the device lacks the precision that was asked for."""
    reduced = spec.precision != "float32" and pick_dtype(spec.precision, pick_device(device)) != torch.float32
    return spec if reduced else replace(spec, precision="float32")


def load_detector(spec: DetectorSpec, device: str = "auto") -> Detector:
    place = pick_device(device)
    if ":" not in spec.name:
        return BY_NAME.get(spec.name, torchvision).load(spec, place)
    model = _call(spec)
    if isinstance(model, tuple):
        model, classes = model
        spec = replace(spec, classes=spec.classes or list(classes))
    if spec.weights:
        load_into(model, read_checkpoint(Path(spec.weights), spec.trust_weights), Path(spec.weights), spec.name)
    return adapt_model(model.to(place) if isinstance(model, torch.nn.Module) else model, replace(spec, arguments={}))


def adapt_model(model: Any, spec: DetectorSpec) -> Detector:
    for kind in type(model).__mro__:
        if adapter := BY_PACKAGE.get(kind.__module__.partition(".")[0]):
            return adapter.adapt(model, spec)
    raise unreadable(f"a {type(model).__name__}")


def fingerprint(detector: Detector) -> str:
    """Changes with anything that changes the detector's answers."""
    weights = [key_of(value.cpu().float().numpy().tobytes()) for value in detector.model.state_dict().values()]
    return key_of(weights, detector.classes, detector.settings)


def _call(spec: DetectorSpec) -> Any:
    module, _, function = spec.name.rpartition(":")
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    sys.path.insert(0, str(folder.resolve()))
    try:
        build = getattr(import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{spec.name}: {error}") from None
    return build(**spec.arguments)
