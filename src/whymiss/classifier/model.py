"""ResNet-18 with a choice of stem, and its weights file."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

from whymiss.devices import normalised
from whymiss.weights import load_tensors, save_tensors

VERSION = 1
LAYERS = ("layer1", "layer2", "layer3", "layer4")
# The first convolution's kernel, stride and padding, and the pooling after it.
_STEMS = {
    "paper": ((3, 1, 1), nn.Identity()),
    "stride2": ((4, 2, 1), nn.Identity()),
    "stride4": ((4, 2, 1), nn.MaxPool2d(2)),
    "imagenet": ((7, 2, 3), nn.MaxPool2d(3, 2, 1)),
}


def resnet18(classes: int, stem: str = "paper", width: int = 64) -> nn.Sequential:
    """The parts are named as in torchvision and timm, whose weights fit the `imagenet` stem."""
    (kernel, stride, padding), pool = _STEMS[stem]
    parts: OrderedDict[str, nn.Module] = OrderedDict(conv1=nn.Conv2d(3, width, kernel, stride, padding, bias=False))
    if stem == "stride4":  # pooling first leaves batch norm a quarter of the work
        parts["maxpool"] = pool
    parts.update(bn1=nn.BatchNorm2d(width), relu=nn.ReLU(inplace=True))
    parts.setdefault("maxpool", pool)
    parts["layer1"] = nn.Sequential(BasicBlock(width, width), BasicBlock(width, width))
    for name in LAYERS[1:]:
        shortcut = nn.Sequential(nn.Conv2d(width, 2 * width, 1, 2, bias=False), nn.BatchNorm2d(2 * width))
        parts[name] = nn.Sequential(BasicBlock(width, 2 * width, 2, shortcut), BasicBlock(2 * width, 2 * width))
        width *= 2
    parts.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(width, classes))
    return nn.Sequential(parts).to(memory_format=torch.channels_last)


@dataclass
class Classifier:
    """A network, with all that is needed to feed it and to read its answer."""

    network: Any
    classes: list[str]
    side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    trained_on: str

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def inputs(self, pixels: np.ndarray) -> torch.Tensor:
        """From uint8 [N, side, side, 3]."""
        return normalised(torch.tensor(pixels, device=self.device), self.mean, self.std)


def save_classifier(classifier: Classifier, stem: str, path: Path) -> None:
    header = {name: value for name, value in vars(classifier).items() if name != "network"}
    save_tensors(path, "classifier", VERSION, classifier.network.state_dict(), {"stem": stem, "about": header})


def load_classifier(path: Path, device: torch.device) -> Classifier:
    state, header = load_tensors(path, "classifier", VERSION)
    network = resnet18(len(state["fc.bias"]), header["stem"], len(state["conv1.weight"]))
    network.load_state_dict(state)
    return Classifier(network.to(device).eval(), **header["about"])
