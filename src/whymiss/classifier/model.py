"""ResNet-18 with a choice of stem, and its weights file."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

from whymiss.classifier.small_maps import SmallMapConv2d
from whymiss.devices import normalised, sent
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


def _block(inputs: int, stride: int) -> BasicBlock:
    """A block that halves the map doubles the channels."""
    outputs = inputs * stride
    block = BasicBlock(inputs, outputs, stride)
    block.conv1 = SmallMapConv2d(inputs, outputs, 3, stride, 1, bias=False)
    block.conv2 = SmallMapConv2d(outputs, outputs, 3, 1, 1, bias=False)
    if stride > 1:
        block.downsample = nn.Sequential(
            SmallMapConv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        )
    return block


def resnet18(classes: int, stem: str = "paper", width: int = 64) -> nn.Sequential:
    """The parts are named as in torchvision and timm, whose weights fit the `imagenet` stem."""
    (kernel, stride, padding), pool = _STEMS[stem]
    parts: OrderedDict[str, nn.Module] = OrderedDict(conv1=nn.Conv2d(3, width, kernel, stride, padding, bias=False))
    if stem == "stride4":  # pooling first leaves batch norm a quarter of the work
        parts["maxpool"] = pool
    parts.update(bn1=nn.BatchNorm2d(width), relu=nn.ReLU(inplace=True))
    parts.setdefault("maxpool", pool)
    parts["layer1"] = nn.Sequential(_block(width, 1), _block(width, 1))
    for name in LAYERS[1:]:
        parts[name] = nn.Sequential(_block(width, 2), _block(2 * width, 1))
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
        return normalised(
            sent(torch.from_numpy(np.array(pixels)), self.device), self.mean, self.std
        )


def save_classifier(classifier: Classifier, stem: str, path: Path) -> None:
    header = {name: value for name, value in vars(classifier).items() if name != "network"}
    save_tensors(path, "classifier", VERSION, classifier.network.state_dict(), {"stem": stem, "about": header})


def load_classifier(path: Path, device: torch.device) -> Classifier:
    state, header = load_tensors(path, "classifier", VERSION)
    network = resnet18(len(state["fc.bias"]), header["stem"], len(state["conv1.weight"]))
    network.load_state_dict(state)
    return Classifier(network.to(device).eval(), **header["about"])
