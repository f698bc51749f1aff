"""Training by each recipe against a plain torchvision loop, and maps against plain pytorch-grad-cam.

Given `data/prepared/classes` of a study and a preset's name, it trains by that preset in full instead.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import NO_BFLOAT16, call, command, side_by_side, timed

TRAINING_PICTURES = 77_000
LAYERS = ("layer1", "layer2", "layer3", "layer4")


def _recipe(preset, **changes):
    from whymiss.classifier.params import TrainParams
    from whymiss.files import read_yaml

    fast, own = (read_yaml(Path(__file__).parent.parent / f"presets/{name}.yaml")["train"] for name in ("fast", preset))
    return TrainParams(**fast | own | changes)


def _epochs(params):
    return [(scale, params.is_shallow(epoch)) for epoch, scale in enumerate(params.scale_by_epoch())]


def _operations(params, scale, shallow):
    """Of one picture, counted as for torch's own layers: once forward and twice back."""
    import torch

    from benchmarks.arithmetic import operations
    from whymiss.classifier.model import resnet18, second_blocks

    network = resnet18(200, params.stem, params.width, params.shortcut).eval()
    for block in second_blocks(network):
        block.resting = shallow
    return 3 * operations(network, torch.zeros(1, 3, round(64 * scale), round(64 * scale)))


def _noise(count, side=64):
    import numpy as np

    return np.random.default_rng(0).integers(256, size=(count, side, side, 3), dtype=np.uint8), np.arange(count) % 200


def _last_pace(times):
    """The seconds of a typical step, which the first few are not."""
    import numpy as np

    return float(np.median(np.diff(times)[len(times) // 3 :]))


def plain_training(steps):
    """The published recipe as it is usually written. The result is the seconds that a picture takes."""
    import time

    import torch
    from PIL import Image
    from torchvision import models, transforms

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = models.resnet18(num_classes=200)
    network.conv1, network.maxpool = torch.nn.Conv2d(3, 64, 3, 1, 1, bias=False), torch.nn.Identity()
    optimiser = torch.optim.SGD(network.to(device).parameters(), 0.002, 0.9, weight_decay=1e-4, nesterov=True)
    changes = [transforms.RandomHorizontalFlip(0.7), transforms.RandomCrop(64, 3, padding_mode="reflect")]
    changes += [
        transforms.ToTensor(),
        transforms.Normalize(0.45, 0.27),
        transforms.RandomErasing(0.7, (0.25, 0.25), (1, 1)),
    ]
    transform = transforms.Compose(changes)
    loader = torch.utils.data.DataLoader(
        list(zip(*_noise(256 * steps), strict=True)),
        256,
        num_workers=8 * (device == "cuda"),
        collate_fn=lambda batch: torch.utils.data.default_collate(
            [(transform(Image.fromarray(x)), y) for x, y in batch]
        ),
    )

    def work():
        times = [time.perf_counter()]
        for images, labels in loader:
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(images.to(device)), labels.to(device))
            loss.backward()
            optimiser.step()
            loss.item()
            times.append(time.perf_counter())
        return _last_pace(times) / 256

    return work


def training(preset, pictures, precision):
    """Some steps of each kind of epoch that the recipe has. The result is the mean seconds that a picture takes."""
    import os
    import time

    import numpy as np

    from whymiss.classifier import train
    from whymiss.datasets.classes import ClassSet
    from whymiss.process import reuse_freed_memory

    reuse_freed_memory()
    whole = _recipe(preset)
    count, augment, times = pictures + 2, train.augment, []
    data = ClassSet("noise", *_noise(count), list(map(str, range(200))), [], np.empty(0), np.empty(0))
    train.augment = lambda *arguments: times.append(time.perf_counter()) or augment(*arguments)

    def pace(scale, shallow):
        type(whole).is_shallow = lambda *_: shallow
        with TemporaryDirectory() as os.environ["WHYMISS_CACHE"]:
            times.clear()
            train.train_classifier(
                data, np.arange(count) < 2, _recipe(preset, epochs=1, scales=[scale], precision=precision)
            )
        return _last_pace(times) / whole.batch_size

    def work():
        kinds = _epochs(whole)
        paces = {kind: pace(*kind) for kind in set(kinds)}
        return float(np.mean([paces[kind] for kind in kinds]))

    return work


def recipes() -> None:
    from benchmarks.arithmetic import DEVICE, share

    on_gpu = DEVICE.type == "cuda"
    few, pictures = (40, 30_720) if on_gpu else (2, 2_560)
    runs = [("paper, plain loop", "paper", "float32", call(plain_training, few))]
    runs += [("paper", "paper", "float32", call(training, "paper", 256 * few, "float32"))]
    runs += [
        (preset, preset, "auto", call(training, preset, pictures, "auto")) for preset in ("fast", "classifier-long")
    ]
    if not on_gpu:
        runs.append(("fast, no bfloat16", "fast", "", call(training, "fast", 2_048, "auto", **NO_BFLOAT16)))
    print(f"Training, with the whole run extrapolated to {TRAINING_PICTURES:,} pictures from a few steps")
    for name, preset, precision, job in runs:
        run, params = job(), _recipe(preset)
        minutes = run.result * TRAINING_PICTURES * params.epochs / 60
        line = f"  {name}: {1 / run.result:,.1f} pictures a second, {minutes:,.1f} minutes, {run.megabytes:,.0f} MB"
        if precision:
            counts = [_operations(params, *kind) for kind in _epochs(params)]
            line += f", {share(sum(counts) / len(counts), run.result, precision)}"
        print(line, flush=True)


def plain_maps(model, pictures):
    import numpy as np
    from PIL import Image
    from pytorch_grad_cam import GradCAM

    from whymiss.classifier.explain import open_classifier

    classifier = open_classifier(model)

    def maps(file):
        inputs = classifier.inputs(np.array(Image.open(file))[None]).contiguous()
        for name in LAYERS:
            with GradCAM(classifier.network, [classifier.network.get_submodule(name)]) as cam:
                yield float(cam(inputs, None).mean())

    return lambda: [list(maps(file)) for file in sorted(Path(pictures).iterdir())]


def our_maps(model, pictures):
    import numpy as np
    from PIL import Image

    from whymiss.classifier.cams import class_maps, confidences
    from whymiss.classifier.explain import open_classifier

    classifier = open_classifier(model)

    def work():
        pixels = np.stack([np.array(Image.open(file)) for file in sorted(Path(pictures).iterdir())])
        predicted = confidences(classifier, pixels).argmax(axis=1)
        return class_maps(classifier, pixels, predicted, "gradcam").heat.mean(axis=(2, 3)).tolist()

    return work


def maps(folder: Path, stem: str, side: int, count: int) -> None:
    import numpy as np
    import torch

    from benchmarks.generated import write_photographs
    from whymiss.classifier.model import Classifier, resnet18, save_classifier

    torch.manual_seed(0)
    model, pictures = (
        folder / "model.safetensors",
        write_photographs(folder / "pictures", count, (side, side))[0].parent,
    )
    names = list(map(str, range(200)))
    save_classifier(Classifier(resnet18(200, stem), names, side, (0.45,) * 3, (0.27,) * 3, "nothing"), stem, model)
    ours = {"whymiss explain": command("explain", pictures, "--model", model, "--out", folder / "out")}
    ours["class_maps"] = call(our_maps, model, pictures)
    theirs = {"pytorch-grad-cam": call(plain_maps, model, pictures)}
    runs = side_by_side(f"Maps of four layers, {count} pictures of {side} x {side}", ours, theirs, rounds=1)
    np.testing.assert_allclose(runs["class_maps"].result, runs["pytorch-grad-cam"].result, atol=0.01)


def in_full(folder: Path, preset: str) -> None:
    from whymiss.classifier.evaluate import evaluate
    from whymiss.classifier.params import SplitParams
    from whymiss.classifier.split import split_pictures
    from whymiss.classifier.train import train_classifier
    from whymiss.datasets.classes import load_class_set
    from whymiss.process import reuse_freed_memory

    reuse_freed_memory()
    data = load_class_set(folder)
    is_val = split_pictures(data, SplitParams())
    seconds, (_, log, logits) = timed(train_classifier, data, is_val, _recipe(preset))
    print(f"{preset}: {seconds:.1f} s, {evaluate(data, is_val, logits, log).metrics()}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        in_full(Path(sys.argv[1]), sys.argv[2])
    else:
        recipes()
        for case in (("stride4", 64, 10), ("stride4", 64, 200), ("imagenet", 224, 64)):
            with TemporaryDirectory() as scratch:
                maps(Path(scratch), *case)
