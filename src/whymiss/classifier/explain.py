"""What the network was looking at: for its own mistakes, or for any picture."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from whymiss.classifier.cams import REMOVED, Maps, class_maps, confidences, deletion_drops
from whymiss.classifier.model import Classifier, load_classifier
from whymiss.classifier.params import GradcamParams
from whymiss.datasets.classes import ClassSet
from whymiss.devices import pick_device
from whymiss.drawing import captioned, heat_overlay, sheet
from whymiss.errors import InputError
from whymiss.images import load_image, square
from whymiss.output import Output, safe_name
from whymiss.progress import track
from whymiss.weights import timm_model

TILE = 128
TESTED = 100  # validation pictures in the deletion test


def open_classifier(model: str, device: str = "auto") -> Classifier:
    """A file that whymiss trained, or the name of a timm model."""
    place = pick_device(device)
    if Path(model).exists() or model.endswith(".safetensors"):
        return load_classifier(Path(model), place)
    from timm.data import ImageNetInfo, infer_imagenet_subset

    network = timm_model(model, pretrained=True).to(place).eval()
    config, subset = network.pretrained_cfg, infer_imagenet_subset(network)
    if subset:
        classes = [name.split(",")[0] for name in ImageNetInfo(subset).label_descriptions()]
    else:
        classes = config.get("label_names") or [str(index) for index in range(network.num_classes)]
    return Classifier(network, classes, config["input_size"][-1], config["mean"], config["std"], subset or model)


def _row(pixels: np.ndarray, title: str, sides: list[tuple[str, Maps, int]], tile: int) -> list[Image.Image]:
    """The picture, then for each class that is explained, a map per layer."""
    picture = Image.fromarray(pixels).resize((tile, tile), Image.Resampling.BICUBIC)
    row = [captioned(picture, title)]
    for name, maps, index in sides:
        tiles = [
            captioned(heat_overlay(picture, heat), layer if heat.any() else f"{layer}: all zero")
            for layer, heat in zip(maps.layers, maps.heat[index], strict=True)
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
    drops = pd.DataFrame([deletion_drops(classifier, tested, heat, params.seed) for heat in maps.heat.swapaxes(0, 1)])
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
        sides = [
            (word, each, class_maps(classifier, pixels, each, params.method))
            for word, each in (("Predicted", taken), ("True", truth))
        ]
        lines = []
        for index, row in enumerate(part):
            named = [
                (f"{word}: {data.classes[each[index]]} ({chances[index, each[index]]:.0%})", own, index)
                for word, each, own in sides
            ]
            lines.append(_row(pixels[index], data.files[row].rpartition("/")[2], named, TILE))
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
    for file in track(files, "Explaining", len(files)):
        pixels = square(load_image(file), classifier.side)[None]
        chances = confidences(classifier, pixels)[0]
        asked = {"Predicted": int(chances.argmax())} | (
            {"True": lowered.index(true_class.casefold())} if true_class else {}
        )
        rows.append((str(file), classifier.classes[asked["Predicted"]], float(chances.max())))
        if out.folder:
            sides = [
                (
                    f"{word}: {classifier.classes[index]} ({chances[index]:.0%})",
                    class_maps(classifier, pixels, np.array([index]), method),
                    0,
                )
                for word, index in asked.items()
            ]
            picture = sheet([_row(pixels[0], file.name, [side], 200) for side in sides])
            out.picture(f"maps/{safe_name(str(file))}.jpg", picture, str(file))
    finding = f"{len(files):,} pictures explained by a model trained on {classifier.trained_on}."
    out.begin("Grad-CAM", "the given pictures", [finding], {"method": method, "input size": classifier.side})
    out.table(
        "Predictions", pd.DataFrame(rows, columns=["file", "class", "confidence"]), "predictions.csv", headline=True
    )
    return {file: name for file, name, _ in rows}
