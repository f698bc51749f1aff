"""What the network was looking at: for its own mistakes, or for any picture."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
lazy from timm.data import ImageNetInfo, infer_imagenet_subset

from whymiss.classifier.cams import REMOVED, class_maps, confidences, deletion_drops
from whymiss.classifier.model import Classifier, load_classifier
from whymiss.classifier.params import GradcamParams
from whymiss.datasets.classes import ClassSet
from whymiss.devices import pick_device
from whymiss.drawing import captioned, heat_overlay, sheet
from whymiss.errors import InputError
from whymiss.images import load_image, square
from whymiss.output import Output, safe_name
from whymiss.progress import progress
from whymiss.weights import timm_model

TILE = 128
TESTED = 100  # validation pictures in the deletion test
TOGETHER = 32  # pictures
Side = tuple[str, dict[str, np.ndarray]]  # a title, and the map of each layer


def open_classifier(model: str, device: str = "auto") -> Classifier:
    """A file that whymiss trained, or the name of a timm model."""
    place = pick_device(device)
    if Path(model).exists() or model.endswith(".safetensors"):
        return load_classifier(Path(model), place)
    network = timm_model(model, pretrained=True).to(place).eval()
    config, subset = network.pretrained_cfg, infer_imagenet_subset(network)
    if subset:
        classes = [name.split(",")[0] for name in ImageNetInfo(subset).label_descriptions()]
    else:
        classes = config.get("label_names") or [str(index) for index in range(network.num_classes)]
    return Classifier(network, classes, config["input_size"][-1], config["mean"], config["std"], subset or model)


def _sides(
    classifier: Classifier, pixels: np.ndarray, chances: np.ndarray, asked: dict[str, np.ndarray], method: str
) -> list[list[Side]]:
    """For each picture, the maps of the classes that are `asked`, such as its predicted and its true one."""
    sides: list[list[Side]] = [[] for _ in pixels]
    for word, classes in asked.items():
        maps = class_maps(classifier, pixels, classes, method)
        for own, chance, index, heat in zip(sides, chances, classes, maps.heat, strict=True):
            title = f"{word}: {classifier.classes[index]} ({chance[index]:.0%})"
            own.append((title, dict(zip(maps.layers, heat, strict=True))))
    return sides


def _row(pixels: np.ndarray, title: str, sides: list[Side], tile: int) -> list[Image.Image]:
    """The picture, then for each class that is explained, a map per layer."""
    picture = Image.fromarray(pixels).resize((tile, tile), Image.Resampling.BICUBIC)
    row = [captioned(picture, title)]
    for name, maps in sides:
        tiles = [
            captioned(heat_overlay(picture, heat), layer if heat.any() else f"{layer}: all zero")
            for layer, heat in maps.items()
        ]
        row.append(captioned(sheet([tiles], gap=2), name))
    return row


def explain_mistakes(
    classifier: Classifier, data: ClassSet, is_val: np.ndarray, mistakes: np.ndarray, params: GradcamParams, out: Output
) -> dict[str, Any]:
    """`mistakes` are rows of `data`. Returns the metrics."""
    rng = np.random.default_rng(params.seed)
    rows = rng.permutation(mistakes)[: params.count]
    tested = data.pixels[np.sort(rng.permutation(np.flatnonzero(is_val))[:TESTED])]
    maps = class_maps(classifier, tested, confidences(classifier, tested).argmax(axis=1), params.method)
    drops = pd.DataFrame(deletion_drops(classifier, tested, maps.heat, params.seed))
    last = drops.iloc[-1]
    finding = (
        f"Removing the hottest {REMOVED:.0%} of pixels by the {maps.layers[-1]} map lowers confidence by "
        f"{last.hottest:.2f} on average; the same shape at a random place, by {last.moved:.2f}; scattered random "
        f"pixels, by {last.random:.2f} ({len(tested)} validation pictures)."
    )
    out.begin("Grad-CAM", data.name, [finding], params.model_dump())
    out.table(
        "Fall in confidence when pixels are removed", drops.assign(layer=maps.layers)[["layer", *drops]], "deletion.csv"
    )
    for page, start in enumerate(range(0, len(rows), 10), 1):
        part = rows[start : start + 10]
        pixels, truth = data.pixels[part], data.labels[part]
        chances = confidences(classifier, pixels)
        # Training's precision may have broken a near tie the other way, so the true class is ruled out.
        taken = np.where(np.arange(len(data.classes)) == truth[:, None], -1, chances).argmax(axis=1)
        sides = _sides(classifier, pixels, chances, {"Predicted": taken, "True": truth}, params.method)
        names = [data.files[row].rpartition("/")[2] for row in part]
        lines = [_row(*each, TILE) for each in zip(pixels, names, sides, strict=True)]
        picture = captioned(sheet(lines, gap=10), f"{params.method} of mistakes. Data: {data.name}")
        out.picture(f"mistakes_{page}.png", picture, f"{len(part)} of {len(mistakes):,} mistakes, chosen at random")
    return {"data": data.name, **{f"drop_{name}": value for name, value in last.items()}}


def explain_pictures(
    classifier: Classifier, files: list[Path], method: str, true_class: str | None, out: Output
) -> dict[str, str]:
    """Returns the class predicted for each file."""
    lowered = [name.casefold() for name in classifier.classes]
    if true_class and true_class.casefold() not in lowered:
        raise InputError(f"the model has no class {true_class!r}; it has {', '.join(classifier.classes[:8])}, ...")
    rows = []
    with progress("Explaining", len(files)) as advance:
        for start in range(0, len(files), TOGETHER):
            part = files[start : start + TOGETHER]
            pixels = np.stack([square(load_image(file), classifier.side) for file in part])
            chances = confidences(classifier, pixels)
            asked = {"Predicted": chances.argmax(axis=1)}
            if true_class:
                asked["True"] = np.full(len(part), lowered.index(true_class.casefold()))
            for file, own in zip(part, chances, strict=True):
                rows.append((str(file), classifier.classes[own.argmax()], float(own.max())))
            if out.folder:
                for file, own, sides in zip(
                    part, pixels, _sides(classifier, pixels, chances, asked, method), strict=True
                ):
                    picture = sheet([_row(own, file.name, [side], 200) for side in sides])
                    out.picture(f"maps/{safe_name(str(file))}.jpg", picture, str(file))
            advance(len(part))
    finding = f"{len(files):,} pictures explained by a model trained on {classifier.trained_on}."
    out.begin("Grad-CAM", "the given pictures", [finding], {"method": method, "input size": classifier.side})
    out.table(
        "Predictions", pd.DataFrame(rows, columns=["file", "class", "confidence"]), "predictions.csv", headline=True
    )
    return {file: name for file, name, _ in rows}
