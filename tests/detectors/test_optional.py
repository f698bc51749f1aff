"""Against the real detectron2 and Ultralytics: `make test-optional`."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image

from tests.detectors.agreement import assert_trace_explains
from whymiss.datasets.names import COCO80
from whymiss.detectors.load import adapt_model, load_detector
from whymiss.detectors.spec import DetectorSpec

pytestmark = pytest.mark.optional


@pytest.mark.parametrize("name", ["faster_rcnn", "retinanet"])
def test_detectron2(scenes, tmp_path, whymiss, name):
    from detectron2 import model_zoo
    from detectron2.engine import DefaultPredictor
    from detectron2.modeling import build_model

    file, path = f"COCO-Detection/{name}_R_50_FPN_3x.yaml", tmp_path / "model_final.pkl"
    opts = ["INPUT.MIN_SIZE_TEST", "160", "MODEL.WEIGHTS", str(path), "MODEL.PIXEL_STD", "[900,900,900]"]
    config = model_zoo.get_config(file)
    config.merge_from_list([*opts, "MODEL.DEVICE", "cpu"])
    torch.manual_seed(0)
    state = build_model(config).state_dict()
    for key, weight in state.items():
        if "conv3.norm.weight" in key:
            weight.fill_(0.2)
        if "cls_score.weight" in key:
            weight.normal_(0, 3)
        if "cls_score.bias" in key:
            weight.fill_(-3)
    path.write_bytes(
        pickle.dumps({"model": {key: value.numpy() for key, value in state.items()}, "__author__": "x"}, 2)
    )

    image, predictor = Image.open(scenes / "val/sample_0008.jpg"), DefaultPredictor(config)
    own = predictor(np.array(image)[:, :, ::-1])["instances"]
    loaded = load_detector(DetectorSpec("detectron2", config_file=file, opts=opts), "cpu")
    assert loaded.classes == COCO80
    for detector in (loaded, adapt_model(predictor, DetectorSpec("live"))):
        assert_trace_explains(detector.trace(image), own.pred_boxes.tensor, own.scores, own.pred_classes, image)
    run = "misses", scenes, "--detector", "detectron2", "--config-file", file, "--opts", " ".join(opts)
    summary = whymiss(*run, "--class-map", "person=zero")
    assert summary["objects"] > 0
    assert set(summary["unknown_classes"]) == {"three", "four", "seven"}


@pytest.mark.parametrize(("name", "arguments"), [("yolov8n", {}), ("yolo26n", {}), ("yolo26n", {"nms": False})])
def test_ultralytics(scenes, tmp_path, name, arguments):
    from ultralytics import YOLO

    torch.manual_seed(0)
    yolo = YOLO(f"{name}.yaml")
    for module in yolo.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        yolo.model.train()(torch.rand(4, 3, 96, 128))
        for key, weight in yolo.model.named_parameters():
            if "cv3" in key and key.endswith(".2.bias"):
                weight.fill_(-4)
    yolo.ckpt = {}
    yolo.save(tmp_path / "best.pt")
    image, arguments = Image.open(scenes / "val/sample_0008.jpg").resize((250, 170)), arguments | {"imgsz": 128}
    own = YOLO(tmp_path / "best.pt").predict(image, conf=0.01, **arguments)[0].boxes
    detector = load_detector(
        DetectorSpec("yolo", str(tmp_path / "best.pt"), None, arguments, trust_weights=True), "cpu"
    )
    trace = detector.trace(image)
    assert_trace_explains(trace, own.xyxy, own.conf, own.cls, image)
    assert trace.proposals is None
    assert (trace.nms_iou is None) == ("nms" in arguments)
