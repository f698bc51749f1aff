import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.models.detection.image_list import ImageList

from tests.helpers import ROOT, coco, write
from whymiss import read_labels
from whymiss.boxes.anchor_file import AnchorSet, save_anchors
from whymiss.detectors.anchors import FittedAnchors
from whymiss.detectors.finetune import Examples
from whymiss.detectors.load import load_detector
from whymiss.detectors.params import DetectorParams
from whymiss.detectors.prepare import prepare_detector
from whymiss.detectors.spec import load_spec
from whymiss.files import read_json


@pytest.mark.parametrize("flip", [False, True])
def test_training_boxes_follow_the_pixels(tmp_path, flip):
    image = Image.new("RGB", (100, 80))
    image.paste("white", (10, 20, 40, 60))
    image.save(tmp_path / "0.png")
    labels = write(
        tmp_path / "a.json", coco([(0, 1, (10, 20, 30, 40)), (0, 0, (5, 5, 0, 3)), (0, 0, (0, 0, 9, 9), True)])
    )
    pixels, target = Examples(read_labels(labels), 50).get(0, flip).tensors(torch.device("cpu"))
    rows, columns = np.nonzero(pixels[0].numpy() > 0.5)
    np.testing.assert_allclose(
        target["boxes"], [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], atol=1e-4
    )
    assert (target["labels"].tolist(), columns.min()) == ([2], 30 if flip else 5)


@pytest.mark.parametrize(("resize", "height"), [("stretch", 10), ("letterbox", 16)])
def test_fitted_anchors_scale_with_the_image(resize, height):
    images = ImageList(torch.zeros(1, 3, 64, 64), [(40, 64)])
    (anchors,) = FittedAnchors([[0.5, 0.25]], 1, resize)(images, [torch.zeros(1, 1, 2, 2)])
    assert anchors[1].tolist() == [16, -height / 2, 48, height / 2]


@pytest.mark.parametrize("family", ["faster_rcnn", "retinanet"])
def test_a_detector_learns_with_fitted_anchors_and_is_stored_whole(scenes, tmp_path, family):
    save_anchors(AnchorSet([[0.15, 0.3], [0.25, 0.4]]), tmp_path / "anchors.json")
    train = {"backbone": "test_resnet", "pretrained": False, "input_size": 96, "channels": 16, "epochs": 15}
    train |= {"learning_rate": 0.005, "batch_size": 2}
    params = DetectorParams(
        model=family, anchors=tmp_path / "anchors.json", weights=ROOT / "data/sources/none.yaml", train=train
    )
    prepare_detector(params, read_labels(scenes, split="val"), tmp_path, "cpu")
    log = read_json(tmp_path / "training_log.json")
    assert log[-1]["loss"] < 0.8 * log[0]["loss"]
    detector = load_detector(load_spec(tmp_path / "detector.json")[0], "cpu")
    assert detector.classes[-4:] == ["zero", "three", "four", "seven"]
    if family == "retinanet":
        proposals = detector.trace(Image.new("RGB", (200, 100))).proposals
        np.testing.assert_allclose(proposals[:2, 2:] - proposals[:2, :2], [[30, 30], [50, 40]], atol=1e-3)
