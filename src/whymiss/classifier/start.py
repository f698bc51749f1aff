"""The classifier before its first step."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import unfold

from whymiss.classifier.model import Classifier, resnet18, second_blocks
from whymiss.classifier.params import TrainParams
from whymiss.datasets.classes import ClassSet
from whymiss.devices import IMAGENET_MEAN, IMAGENET_STD
from whymiss.errors import InputError
from whymiss.weights import timm_model


def whiten(layer: nn.Conv2d, images: torch.Tensor) -> None:
    """Fix the filters for good as the principal components of the images' patches, each at unit variance.

    Each comes with its negative, so that the ReLU after it loses nothing. Spare filters stay random.
    """
    patches = unfold(images, layer.kernel_size[0], stride=3).mT.flatten(0, 1).double()
    variances, directions = torch.linalg.eigh(patches.T @ patches / len(patches))
    filters = (directions / (variances + 0.01).sqrt()).T.flip(0)[: layer.out_channels // 2]
    weight = layer.weight.requires_grad_(False)
    weight[: 2 * len(filters)] = torch.cat([filters, -filters]).view(-1, *weight.shape[1:])


def untrained(data: ClassSet, rows: np.ndarray, params: TrainParams, device: torch.device) -> Classifier:
    """`rows` are the training pictures."""
    torch.manual_seed(params.seed)
    network = resnet18(len(data.classes), params.stem, params.width, params.shortcut)
    side = data.pixels.shape[1]
    if params.pretrained:
        if not params.pretrained.removeprefix("timm/").startswith("resnet18."):
            raise InputError(f"train.pretrained: expected one of timm's resnet18.* weights, found {params.pretrained}")
        state = timm_model(params.pretrained, pretrained=True, num_classes=0).state_dict()
        network.load_state_dict(state, strict=False)
        return Classifier(network.to(device), data.classes, side, IMAGENET_MEAN, IMAGENET_STD, data.name)

    some = data.pixels[rows[:: 1 + len(rows) // 2000], ::2, ::2].reshape(-1, 3) / 255
    mean, std = tuple(some.mean(axis=0).round(4).tolist()), tuple((some.std(axis=0).round(4) + 1e-4).tolist())
    classifier = Classifier(network, data.classes, side, mean, std, data.name)
    if params.whiten:
        few = np.random.default_rng(params.seed).permutation(rows)[: 1 + 2**21 // side**2]
        whiten(network.get_submodule("conv1"), classifier.inputs(data.pixels[few]))  # type: ignore[arg-type]
    for block in second_blocks(network) if params.shallow_epochs else ():
        nn.init.zeros_(block.bn2.weight)  # so that it changes nothing at the moment when it joins
    network.to(device)
    return classifier
