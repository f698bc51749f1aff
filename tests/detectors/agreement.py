import numpy as np


def assert_trace_explains(trace, boxes, scores, classes, image):
    """The trace's detections are the model's own, there are some, and each is among the boxes seen inside."""
    kept = np.asarray(scores) >= trace.score_floor
    assert kept.sum() > 0
    np.testing.assert_allclose(trace.detection_boxes, np.asarray(boxes)[kept], atol=1e-3)
    np.testing.assert_allclose(trace.detection_scores, np.asarray(scores)[kept], atol=1e-6)
    np.testing.assert_array_equal(trace.detection_classes, np.asarray(classes)[kept])
    edge = image.size * 2
    for box, score, column in zip(trace.detection_boxes, trace.detection_scores, trace.detection_classes, strict=True):
        inside = trace.boxes if trace.class_boxes is None else trace.class_boxes[:, column]
        same_place = np.abs(inside.clip(0, edge) - box.clip(0, edge)).max(axis=1) < 0.01
        assert (same_place & (np.abs(trace.scores[:, column] - score) < 1e-5)).any()
