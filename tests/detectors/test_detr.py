import numpy as np
import torch
from PIL import Image
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor, ResNetConfig

from tests.detectors.agreement import assert_trace_explains
from whymiss.detectors.load import load_detector
from whymiss.detectors.spec import DetectorSpec


def test_the_trace_holds_the_models_own_detections_and_its_first_layers_boxes(scenes, tmp_path):
    torch.manual_seed(0)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 3, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = DetrConfig(backbone_config=backbone, id2label=dict(enumerate("abc")), num_queries=9, init_std=0.2, **sizes)
    processor = DetrImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    for part in (DetrForObjectDetection(config), processor):
        part.save_pretrained(tmp_path)
    image = Image.open(scenes / "val/sample_0008.jpg")
    detector = load_detector(DetectorSpec("detr", str(tmp_path)), "cpu")
    trace = detector.trace(image)

    def detect(model):
        with torch.no_grad():
            output = model(**processor(images=image, return_tensors="pt"))
        return processor.post_process_object_detection(output, 0, [image.size[::-1]])[0]

    model = DetrForObjectDetection.from_pretrained(tmp_path)
    own = detect(model)
    assert detector.classes == ["a", "b", "c"]
    assert_trace_explains(trace, own["boxes"], own["scores"], own["labels"], image)
    del model.model.decoder.layers[1:]
    np.testing.assert_allclose(trace.proposals, detect(model)["boxes"], atol=1e-3)
    assert np.abs(trace.proposals - trace.boxes).max() > 1
