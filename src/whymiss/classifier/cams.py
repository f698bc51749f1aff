"""Class activation maps through pytorch-grad-cam, and a test of whether they mean anything."""

from dataclasses import dataclass

import numpy as np
import torch
from pytorch_grad_cam import GradCAM, GradCAMPlusPlus, LayerCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from whymiss.classifier.model import LAYERS, Classifier
from whymiss.errors import InputError

METHODS = {"gradcam": GradCAM, "gradcam++": GradCAMPlusPlus, "layercam": LayerCAM}
REMOVED = 0.2  # of the pixels


@dataclass
class Maps:
    layers: list[str]
    heat: np.ndarray  # [N, layers, side, side] from 0 to 1; all 0 where nothing speaks for the class


def _layers(network: torch.nn.Module) -> list[str]:
    if all(hasattr(network, name) for name in LAYERS):
        return list(LAYERS)
    stages = {info["reduction"]: info["module"] for info in getattr(network, "feature_info", [])}
    if len(stages) < 2:
        raise InputError(f"{type(network).__name__} has no convolutional stages to map")
    return list(stages.values())[-4:]


def _batches(count: int, side: int) -> list[slice]:
    size = max(1, 2**17 // side**2)
    return [slice(start, start + size) for start in range(0, count, size)]


def class_maps(classifier: Classifier, pixels: np.ndarray, classes: np.ndarray, method: str) -> Maps:
    """One pass forward and back gives the maps of all the layers."""
    network, names = classifier.network, _layers(classifier.network)
    network.requires_grad_(False)  # the weights' gradients are half the work, and of no use here
    parts = []
    cam = METHODS[method](network, [network.get_submodule(name) for name in names])
    merge = cam.aggregate_multi_layers
    cam.aggregate_multi_layers = lambda layers: np.stack([merge([layer]) for layer in layers], axis=1)
    try:
        for batch in _batches(len(pixels), classifier.side):
            targets = [ClassifierOutputTarget(int(index)) for index in classes[batch]]
            parts.append(cam(classifier.inputs(pixels[batch]).requires_grad_(), targets))
    finally:
        cam.activations_and_grads.release()
    return Maps(names, np.nan_to_num(np.concatenate(parts), copy=False))


@torch.no_grad()
def confidences(classifier: Classifier, pixels: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    """[N, classes], with the pixels outside `kept` set to the mean."""
    parts = []
    for batch in _batches(len(pixels), classifier.side):
        inputs = classifier.inputs(pixels[batch])
        if kept is not None:
            inputs = inputs * torch.tensor(kept[batch, None], device=inputs.device)
        parts.append(classifier.network(inputs).softmax(dim=1).cpu().numpy())
    return np.concatenate(parts)


def deletion_drops(classifier: Classifier, pixels: np.ndarray, heat: np.ndarray, seed: int) -> list[dict[str, float]]:
    """By layer, the mean fall in the predicted class's confidence when a fifth of the pixels go: hot or random ones.

    Scattered pixels hurt a network just by being noise, so the same hot shape is also tried at a random place.
    """
    rng, (count, _, side, _) = np.random.default_rng(seed), heat.shape
    before = confidences(classifier, pixels)
    own = np.arange(count), before.argmax(axis=1)

    def without_top(values: np.ndarray) -> np.ndarray:
        return values <= np.quantile(values, 1 - REMOVED, axis=(1, 2), keepdims=True, method="lower")

    def drop(kept: np.ndarray) -> float:
        return float((before - confidences(classifier, pixels, kept))[own].mean())

    noise, steps = rng.random((count, side, side)), rng.integers(side, size=(count, 2))
    scattered, rows = drop(without_top(noise)), []
    for layer in heat.swapaxes(0, 1):
        hottest = without_top(layer + 1e-9 * noise)
        moved = np.stack([np.roll(kept, step, axis=(0, 1)) for kept, step in zip(hottest, steps, strict=True)])
        rows.append({"hottest": drop(hottest), "random": scattered, "moved": drop(moved)})
    return rows
