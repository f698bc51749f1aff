from collections import OrderedDict

import numpy as np
import pytest
import torch
from PIL import Image
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn

from whymiss.classifier.cams import METHODS, class_maps, deletion_drops
from whymiss.classifier.model import LAYERS, Classifier, resnet18, save_classifier

PIXELS = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)


def classifier_of(network):
    return Classifier(network.eval(), ["red", "$blue_$"], 32, (0, 0, 0), (1, 1, 1), "toy")


def colour_detector():
    """Its classes are the mean of the red channel, and of the blue."""
    parts = OrderedDict(
        {name: nn.ReLU() for name in LAYERS},
        pool=nn.AdaptiveAvgPool2d(1),
        flat=nn.Flatten(),
        fc=nn.Linear(3, 2, bias=False),
    )
    parts["fc"].weight.data = torch.tensor([[100.0, 0, 0], [0, 0, 100]])
    return classifier_of(nn.Sequential(parts))


@pytest.mark.parametrize("method", METHODS)
def test_all_layers_at_once_equal_pytorch_grad_cam_one_by_one(method):
    torch.manual_seed(0)
    classifier = classifier_of(resnet18(2, "paper", 4))
    expected = np.empty((3, 4, 32, 32))
    for row, index in np.ndindex(3, 4):
        with METHODS[method](classifier.network, [classifier.network.get_submodule(LAYERS[index])]) as cam:
            expected[row, index] = cam(classifier.inputs(PIXELS[row : row + 1]), [ClassifierOutputTarget(row % 2)])[0]
    heat = class_maps(classifier, PIXELS, np.arange(3) % 2, method).heat
    np.testing.assert_allclose(heat, expected, atol=0.02)
    assert heat.max() > 0.99


def test_a_map_shows_the_evidence_and_removing_it_matters():
    pixels = np.zeros((8, 32, 32, 3), np.uint8)
    pixels[:, 4:12, 20:28, 0] = 255
    red, blue = (class_maps(colour_detector(), pixels, np.full(8, label), "gradcam").heat[:, -1] for label in (0, 1))
    np.testing.assert_allclose(red, pixels[..., 0] / 255, atol=1e-4)
    assert not blue.any()
    (drops,) = deletion_drops(colour_detector(), pixels, red[:, None], 0)
    assert drops["hottest"] == pytest.approx(1 / (1 + np.exp(-6.25)) - 0.5, abs=1e-4)
    assert max(drops["random"], drops["moved"]) < 0.1


def test_explain(tmp_path, whymiss):
    network = resnet18(2, "stride2", 4)
    network.fc.bias.data = torch.tensor([0.0, 50])
    save_classifier(classifier_of(network), "stride2", tmp_path / "model.safetensors")
    Image.new("LA", (90, 40)).save(file := tmp_path / "a.png")
    result = whymiss(
        "explain", file, "--model", tmp_path / "model.safetensors", "--true-class", "RED", "--out", tmp_path / "out"
    )
    assert result["predictions"] == {str(file): "$blue_$"}
    assert len(list((tmp_path / "out/maps").iterdir())) == 1
