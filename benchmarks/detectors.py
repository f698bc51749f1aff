"""A detector's dump against a plain float32 loop that only detects.

Given a COCO file and its pictures' folder, it runs DETR on those, which tells how many real verdicts bfloat16 changes.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import NO_BFLOAT16, call, command, side_by_side

DETR = "facebook/detr-resnet-50"


def _plain_detector(name, weights):
    """A function from a picture to its detections."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    if name == "detr":
        from transformers import DetrForObjectDetection, DetrImageProcessor

        model, processor = DetrForObjectDetection.from_pretrained(weights), DetrImageProcessor.from_pretrained(weights)
        model.to(device)
        return lambda image: processor.post_process_object_detection(
            model(**processor(images=image, return_tensors="pt").to(device)), 0.05, [image.size[::-1]]
        )[0]
    from torchvision.models import get_model
    from torchvision.transforms.functional import to_tensor

    model = get_model(name, weights=None, weights_backbone=None).to(device).eval()
    model.load_state_dict(torch.load(weights))
    return lambda image: model([to_tensor(image).to(device)])[0]


def plain_loop(name, weights, labels, images):
    from PIL import Image

    detect = _plain_detector(name, weights)

    def work():
        results = []
        for entry in json.loads(Path(labels).read_text())["images"]:
            found = detect(Image.open(f"{images}/{entry['file_name']}").convert("RGB"))
            found["boxes"][:, 2:] -= found["boxes"][:, :2]
            rows = zip(*(found[key].tolist() for key in ("boxes", "scores", "labels")), strict=True)
            results += [{"image_id": entry["id"], "bbox": b, "score": s, "category_id": c} for b, s, c in rows]
        return results

    return work


def library(name, weights, labels, images):
    from whymiss import explain_misses, read_labels
    from whymiss.datasets.names import COCO91
    from whymiss.detectors.load import load_detector
    from whymiss.detectors.spec import DetectorSpec

    model = load_detector(DetectorSpec(name, weights, COCO91)).model
    return lambda: explain_misses(read_labels(labels, images), model, classes=COCO91).summary()


def write_weights(name: str, picture: Path, path: Path) -> None:
    """Random weights cost the same. The class scores are set so that thousands pass the floor, as in a busy scene."""
    import torch
    from torchvision.io import decode_image
    from torchvision.models import get_model

    torch.manual_seed(0)
    model, seen = get_model(name, weights=None, weights_backbone=None).eval().requires_grad_(False), []
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = None
    last = model.roi_heads.box_predictor.cls_score if "rcnn" in name else model.head.classification_head.cls_logits
    last.register_forward_hook(lambda _, __, output: seen.append(output.flatten()))
    last.bias.zero_()
    model([decode_image(str(picture)) / 255])
    scale = 2 / torch.cat(seen).std()
    last.weight *= scale
    last.bias -= (scale * torch.cat(seen).topk(3000).values[-1] + 2.94) * ("rcnn" not in name)
    torch.save(model.state_dict(), path)


def relabel(labels: Path, results: list[dict]) -> None:
    """Labels that a model with random weights partly finds: every tenth of its own detections."""
    from whymiss.datasets.names import COCO91

    content = json.loads(labels.read_text())
    content["categories"] = [{"id": row, "name": name} for row, name in enumerate(COCO91) if row and name != "N/A"]
    known = {category["id"] for category in content["categories"]}
    content["annotations"] = [
        entry | {"id": row} for row, entry in enumerate(results) if entry["category_id"] in known
    ][::10]
    labels.write_text(json.dumps(content))


def compare(name: str, weights: object, labels: Path, images: Path, **environment: str) -> dict:
    import pandas as pd

    given = (name, weights, labels, images)
    dump = ["misses", labels, "--images", images, "--detector", name, "--weights", weights, "--classes", "coco91"]
    plain_run = call(plain_loop, *given, **environment)()
    if name != "detr":
        relabel(labels, plain_run.result)
    with TemporaryDirectory() as folder:
        ours = {
            precision: command(
                *dump, "--pictures", 0, "--precision", precision, "--out", f"{folder}/{precision}", **environment
            )
            for precision in ("float32", "bfloat16")
        }
        if not environment:
            ours["explain_misses"] = call(library, *given)
        title = f"{name}, {len(json.loads(labels.read_text())['images'])} images" + ", no bfloat16" * bool(environment)
        runs = side_by_side(title, ours, {"a plain loop": lambda: plain_run}, rounds=1)
        (results := Path(folder) / "plain.json").write_text(json.dumps(plain_run.result))
        command(
            "misses",
            labels,
            "--predictions",
            results,
            "--classes",
            "coco91",
            "--pictures",
            0,
            "--out",
            f"{folder}/plain",
        )()
        plain, full, reduced = (
            pd.read_csv(f"{folder}/{part}/objects.csv").verdict for part in ("plain", "float32", "bfloat16")
        )
    print(f"  {runs['float32'].result['objects']:,} objects, {(plain == 'found').sum():,} found by the plain loop")
    print(f"  found by only one of it and float32: {((plain == 'found') != (full == 'found')).sum()}")
    print(f"  verdicts changed by bfloat16: {(full != reduced).sum()}")
    return runs


def generated(folder: Path, sizes: tuple[int, ...], names: tuple[str, ...]) -> None:
    from PIL import Image

    from benchmarks.arithmetic import DEVICE, operations, share
    from benchmarks.generated import write_labels, write_photographs

    labels, first = folder / "labels.json", write_photographs(folder / "images", max(sizes))[0]
    for name in names:
        write_weights(name, first, weights := folder / "weights.pth")
        if name == names[0] and DEVICE.type == "cpu":
            write_labels(labels, sizes[0], 7 * sizes[0], points=3)
            compare(name, weights, labels, first.parent, **NO_BFLOAT16)
        for count in sizes if name == names[0] else sizes[-1:]:
            write_labels(labels, count, 7 * count, points=3)
            runs = compare(name, weights, labels, first.parent)
        work = count * operations(_plain_detector(name, weights), Image.open(first))
        print(f"  explain_misses reaches {share(work, runs['explain_misses'].inside, 'float32')}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compare("detr", DETR, Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        with TemporaryDirectory() as scratch:
            generated(Path(scratch), (2, 10), ("retinanet_resnet50_fpn", "fasterrcnn_resnet50_fpn"))
