"""ResNet-18 with a choice of stem, and its weights file."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

from whymiss.classifier.layers import Halve, SmallMapConv2d
from whymiss.devices import normalised, sent
from whymiss.weights import load_tensors, save_tensors

VERSION = 1
LAYERS = ("layer1", "layer2", "layer3", "layer4")
# The first convolution's kernel, stride and padding, and the pooling after it.
_STEMS = {
    "paper": ((3, 1, 1), nn.Identity()),
    "stride2": ((3, 1, 1), Halve()),
    "stride4": ((4, 2, 1), Halve()),
    "imagenet": ((7, 2, 3), nn.MaxPool2d(3, 2, 1)),
}


class Block(BasicBlock):
    """One that halves the map doubles the channels."""

    def __init__(self, inputs: int, stride: int = 1, shortcut: str = "strided") -> None:
        outputs = inputs * stride
        super().__init__(inputs, outputs, stride)
        self.conv1 = SmallMapConv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = SmallMapConv2d(outputs, outputs, 3, 1, 1, bias=False)
        if stride > 1:
            pooled = [Halve(), nn.Conv2d(inputs, outputs, 1, bias=False)]
            parts = pooled if shortcut == "pooled" else [SmallMapConv2d(inputs, outputs, 1, stride, bias=False)]
            self.downsample = nn.Sequential(*parts, nn.BatchNorm2d(outputs))
        self.resting = False

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps if self.resting else super().forward(maps)


def resnet18(classes: int, stem: str = "paper", width: int = 64, shortcut: str = "strided") -> nn.Sequential:
    """The parts are named as in torchvision and timm, whose weights fit the `imagenet` stem."""
    (kernel, stride, padding), pool = _STEMS[stem]
    parts: OrderedDict[str, nn.Module] = OrderedDict(conv1=nn.Conv2d(3, width, kernel, stride, padding, bias=False))
    if isinstance(pool, Halve):  # pooling first leaves batch norm a quarter of the work
        parts["maxpool"] = pool
    parts.update(bn1=nn.BatchNorm2d(width), relu=nn.ReLU(inplace=True))
    parts.setdefault("maxpool", pool)
    parts["layer1"] = nn.Sequential(Block(width), Block(width))
    for name in LAYERS[1:]:
        parts[name] = nn.Sequential(Block(width, 2, shortcut), Block(2 * width))
        width *= 2
    parts.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(width, classes))
    return nn.Sequential(parts).to(memory_format=torch.channels_last)


def second_blocks(network: nn.Module) -> list[Any]:
    """The network works without these, as a ResNet-10."""
    return [network.get_submodule(f"{name}.1") for name in LAYERS]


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
        return normalised(sent(torch.from_numpy(np.array(pixels)), self.device), self.mean, self.std)


def save_classifier(classifier: Classifier, stem: str, path: Path) -> None:
    header = {name: value for name, value in vars(classifier).items() if name != "network"}
    save_tensors(path, "classifier", VERSION, classifier.network.state_dict(), {"stem": stem, "about": header})


def load_classifier(path: Path, device: torch.device) -> Classifier:
    state, header = load_tensors(path, "classifier", VERSION)
    shortcut = "pooled" if "layer2.0.downsample.2.weight" in state else "strided"
    network = resnet18(len(state["fc.bias"]), header["stem"], len(state["conv1.weight"]), shortcut)
    network.load_state_dict(state)
    return Classifier(network.to(device).eval(), **header["about"])
