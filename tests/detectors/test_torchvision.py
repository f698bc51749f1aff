import argparse
import pickle
import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision.models import get_model
from torchvision.transforms.functional import to_tensor

from tests.detectors.agreement import assert_trace_explains
from tests.helpers import write
from whymiss import InputError, explain_misses, read_labels
from whymiss.datasets.names import COCO80, COCO91
from whymiss.detectors.checkpoints import read_checkpoint
from whymiss.detectors.load import adapt_model, load_detector
from whymiss.detectors.spec import DetectorSpec
from whymiss.misses.running import RunningDetector

CLASSES = ["zero", "three", "four", "seven"]
SMALL = {"min_size": 96, "max_size": 128}
BUILDS = {
    "fasterrcnn_mobilenet_v3_large_320_fpn": SMALL | {"rpn_score_thresh": 0.0},
    "retinanet_resnet50_fpn": SMALL,
    "ssdlite320_mobilenet_v3_large": {},
}
RCNN = next(iter(BUILDS))


def lively(name, outputs=5):
    """Random weights, with batch norm settled and the class scores spread, so that there are detections."""
    torch.manual_seed(0)
    model = get_model(name, weights=None, weights_backbone=None, num_classes=outputs, **BUILDS[name]).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = None
    with torch.no_grad():
        model(list(torch.rand(2, 3, 96, 128)))
        for key, weight in model.named_parameters():
            if "cls_logits" in key and "retinanet" in name:
                weight.normal_(0, 0.3) if weight.ndim > 1 else weight.fill_(-4)
    return model.eval()


@pytest.mark.parametrize("name", BUILDS)
def test_the_trace_holds_the_untouched_models_own_detections(scenes, name):
    model, image = lively(name), Image.open(scenes / "val/sample_0008.jpg").resize((250, 170))
    with torch.no_grad():
        # Random weights magnify the rounding by which the two layouts differ.
        (own,) = deepcopy(model).to(memory_format=torch.channels_last)([to_tensor(image)])
    before = {key: dict(vars(module)) for key, module in model.train().named_modules()}
    detector = adapt_model(model, DetectorSpec(name, classes=CLASSES))
    trace = detector.trace(image)
    assert before == {key: vars(module) for key, module in model.named_modules()}
    assert_trace_explains(trace, own["boxes"], own["scores"], own["labels"] - detector.first, image)
    assert [detector.classes[column] for column in trace.detection_classes] == [
        ["__background__", *CLASSES][label] for label in own["labels"][own["scores"] >= 0.05]
    ]
    assert trace.proposals.shape == trace.boxes.shape
    if trace.background is not None:
        np.testing.assert_allclose(trace.background + trace.scores.sum(axis=1), 1, atol=1e-5)


def test_a_users_own_layer_keeps_the_layout_that_it_was_written_for(scenes):
    class Viewing(torch.nn.Module):
        def forward(self, maps):
            return maps.view(len(maps), -1).view(maps.shape)

    model, image = lively(RCNN), Image.open(scenes / "val/sample_0008.jpg")
    model.backbone.body["0"].append(Viewing())
    with torch.no_grad():
        (own,) = model([to_tensor(image)])
    trace = adapt_model(model, DetectorSpec(RCNN, classes=CLASSES)).trace(image)
    assert_trace_explains(trace, own["boxes"], own["scores"], own["labels"] - 1, image)


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_is_never_emulated(scenes, monkeypatch, capsys, native):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    spec = DetectorSpec(RCNN, classes=CLASSES, precision="bfloat16")
    detector = RunningDetector(spec, "cpu", lively(RCNN))
    assert detector.identify(None).settings["precision"] == ("bfloat16" if native else "float32")
    assert detector.detector.dtype == (torch.bfloat16 if native else torch.float32)
    assert ("has no bfloat16" in capsys.readouterr().err) != native


@pytest.mark.parametrize("name", BUILDS)
def test_every_calibration_miss_has_a_known_cause(scenes, name):
    model = lively(name)
    model.topk_candidates = 30
    study = explain_misses(read_labels(scenes), model, classes=CLASSES, score=0.05, iou=0.3)
    causes = study.misses.query("mechanism == 'calibration'").cause
    assert len(causes) > 0
    assert "unknown" not in set(causes)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """As torchvision's reference training script saves it, with frozen batch norm."""
    model, path = lively(RCNN), tmp_path_factory.mktemp("weights") / "checkpoint.pth"
    state = {key: value for key, value in model.state_dict().items() if "num_batches" not in key}
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [16, 22])
    content = {"optimizer": optimiser.state_dict(), "lr_scheduler": schedule.state_dict(), "epoch": 3}
    torch.save(content | {"model": state, "args": argparse.Namespace(lr=0.02)}, path)
    return path


def test_a_checkpoint_by_name_equals_the_live_model_and_loads_once(scenes, checkpoint, tmp_path, whymiss, monkeypatch):
    run = ["misses", scenes, "--split", "val", "--detector", RCNN, "--weights", checkpoint, "--out", tmp_path]
    run += [
        "--classes",
        ",".join(CLASSES),
        "--pictures",
        0,
        *(f"--arg={key}={value}" for key, value in BUILDS[RCNN].items()),
    ]
    live = explain_misses(read_labels(scenes, split="val"), lively(RCNN), classes=CLASSES, score=0.2)
    assert whymiss(*run, "--score", 0.2) == live.summary()
    assert "shorter side 96" in whymiss.said
    monkeypatch.setattr("whymiss.misses.running.load_detector", None)
    assert whymiss(*run, "--iou", 0.3) == live.at(0.3, 0.3).summary()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": None}, "holds no class names"),
        ({"classes": ["cat"]}, r"cls_score.weight is \(5, 1024\) in the file and \(2, 1024\)"),
        ({"name": "retinanet_resnet50_fpn"}, "does not fit|another architecture"),
        ({"arguments": {"minsize": 3}}, "no argument 'minsize'"),
        ({"name": "yolo"}, "--trust-weights"),
        ({"name": "resnet"}, "unknown detector"),
    ],
)
def test_a_wrong_set_up_is_named(checkpoint, changes, message):
    with pytest.raises(InputError, match=message):
        load_detector(DetectorSpec(**{"name": RCNN, "weights": str(checkpoint), "classes": CLASSES} | changes))


def test_a_retinanet_whose_classes_start_at_zero(tmp_path):
    torch.save(lively("retinanet_resnet50_fpn", 4).state_dict(), tmp_path / "model.pth")
    assert (
        load_detector(DetectorSpec("retinanet_resnet50_fpn", str(tmp_path / "model.pth"), CLASSES)).classes == CLASSES
    )


def test_published_weights_come_with_their_class_names(tmp_path, monkeypatch):
    name, state = RCNN, lively(RCNN, 91).state_dict()
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", lambda *_, **__: state)
    detector = load_detector(DetectorSpec(name))
    assert detector.classes == COCO91[1:]
    assert [name for name in detector.classes if name != "N/A"] == COCO80
    assert torch.equal(detector.model.rpn.head.cls_logits.weight, state["rpn.head.cls_logits.weight"])


@pytest.mark.parametrize("name", ["bad.pkl", "bad.pth"])
def test_a_checkpoint_cannot_run_code(tmp_path, name):
    class Payload:
        def __reduce__(self):
            return type(tmp_path).touch, (tmp_path / "ran",)

    def save(value):
        torch.save(value, path) if name.endswith("pth") else path.write_bytes(pickle.dumps(value, 2))

    path = tmp_path / name
    save({"model": {"w": Payload()}})
    with pytest.raises(InputError, match="--trust-weights"):
        read_checkpoint(path)
    assert not (tmp_path / "ran").exists()
    save({"model": {"module.w": torch.ones(2) if name.endswith("pth") else np.ones(2)}, "__author__": "someone"})
    assert read_checkpoint(path)["w"].tolist() == [1, 1]


@pytest.mark.parametrize("loader", ["torch.load", "safetensors.torch.load_file"])
def test_a_function_is_known_by_the_weights_that_it_loads(scenes, tmp_path, whymiss, loader):
    save, state = torch.save if loader == "torch.load" else save_file, lively(RCNN).state_dict()
    source = write(
        tmp_path / f"mine_{len(loader)}.py",
        f"import torch, torchvision, safetensors.torch\ndef build():\n"
        f"    open({str(tmp_path / 'calls')!r}, 'a').write('x')\n"
        f"    model = torchvision.models.get_model({RCNN!r}, weights_backbone=None, num_classes=5, **{BUILDS[RCNN]})\n"
        f"    model.load_state_dict({loader}({str(tmp_path / 'weights')!r}))\n    return model, {CLASSES}",
    )
    run = (
        "misses",
        scenes,
        "--split",
        "val",
        "--detector",
        f"{source}:build",
        "--out",
        tmp_path / "out",
        "--pictures",
        0,
    )
    save(state, tmp_path / "weights")
    first = whymiss(*run, "--score", 0.1)
    assert whymiss(*run, "--score", 0.1) == first
    assert "4 reused" in whymiss.said
    assert loader != "torch.load" or (tmp_path / "calls").read_text() == "x"
    state["roi_heads.box_predictor.cls_score.bias"][0] = 50
    save(state, tmp_path / "weights")
    assert first["false_positives"] > whymiss(*run, "--score", 0.1)["false_positives"] == 0


def test_unreadable_pictures_are_not_misses(scenes, tmp_path):
    shutil.copytree(scenes, tmp_path / "scenes")
    broken = tmp_path / "scenes/val/sample_0008.jpg"
    broken.write_bytes(broken.read_bytes()[:3000])
    labels = read_labels(tmp_path / "scenes", split="val")
    summary = explain_misses(labels, lively(RCNN), classes=CLASSES).summary()
    assert (summary["images"], summary["objects"]) == (3, (labels.boxes.image > 0).sum())
    assert "sample_0008.jpg: unreadable" in summary["warnings"][-1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("name", BUILDS)
def test_on_cuda(scenes, name):
    model, image = lively(name).cuda(), Image.open(scenes / "val/sample_0008.jpg")
    detector = adapt_model(model, DetectorSpec(name, classes=CLASSES))
    with torch.no_grad():
        own = {key: value.cpu() for key, value in model([to_tensor(image).cuda()])[0].items()}
    assert_trace_explains(detector.trace(image), own["boxes"], own["scores"], own["labels"] - detector.first, image)
