import numpy as np
import pytest
import torch
import yaml
from sklearn.cluster import KMeans
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.retinanet import _default_anchorgen
from torchvision.ops import box_iou as torchvision_iou

from tests.helpers import coco, real_data, write
from whymiss import InputError, fit_anchors, read_labels
from whymiss.boxes import coverage
from whymiss.boxes.anchor_output import snippets
from whymiss.boxes.anchor_study import study_anchors
from whymiss.boxes.anchors import fit_shapes
from whymiss.boxes.maths import box_iou, corners, mean_iou
from whymiss.boxes.params import AnchorParams
from whymiss.detectors.anchors import FittedAnchors


def test_iou_by_hand():
    boxes = np.array([[0.0, 0, 2, 2], [1, 1, 3, 3], [5, 5, 5, 5]])
    np.testing.assert_allclose(box_iou(boxes, boxes), [[1, 1 / 7, 0], [1 / 7, 1, 0], [0, 0, 0]])
    assert mean_iou(np.array([[2.0, 2], [8, 1]]), np.array([[1.0, 2], [6, 1]])) == pytest.approx((0.5 + 0.75) / 2)


@pytest.mark.parametrize("method", ["paper", "iou", "refined"])
def test_exact_shapes_are_found_and_no_more(method):
    shapes = np.array([[0.1, 0.1], [0.1, 0.5], [0.6, 0.3]])
    many = np.repeat(shapes, (500, 1, 30), axis=0)
    np.testing.assert_allclose(fit_shapes(many, 3, method), shapes, rtol=1e-6)
    with pytest.raises(InputError, match="only 3 distinct shapes"):
        fit_shapes(many, 4, method)


@pytest.mark.parametrize("seed", range(4))
def test_refined_anchors_are_distinct_and_cannot_be_nudged_to_better(seed):
    rng = np.random.default_rng(seed)
    shapes, k = np.exp(rng.normal(-2, 0.8, (rng.integers(12, 800), 2))), int(rng.integers(1, 8))
    paper, medians, refined = (fit_shapes(shapes, k, method) for method in ("paper", "iou", "refined"))
    assert len(np.unique(refined, axis=0)) == k
    best = mean_iou(refined, shapes)
    assert best >= max(mean_iou(paper, shapes), mean_iou(medians, shapes)) - 1e-3
    assert all(mean_iou(refined * rng.uniform(0.95, 1.05, (k, 2)), shapes) < best + 1e-3 for _ in range(50))
    np.testing.assert_allclose(fit_shapes(rng.permutation(shapes), k), refined, rtol=1e-3)
    inertia = np.square(shapes[:, None] - paper).sum(axis=2).min(axis=1).sum()
    assert inertia == pytest.approx(KMeans(k, n_init=30, random_state=0).fit(shapes).inertia_, rel=0.02)


@pytest.mark.parametrize("kind", ["retinanet", "ssd", "fitted"])
def test_coverage_equals_torchvisions_anchors_tried_one_by_one(kind):
    size, grids = 300, [38, 19, 10, 5, 3]
    shapes = np.array([[0.05, 0.1], [0.4, 0.3]])
    if kind == "ssd":
        scales, steps = [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05], [8, 16, 32, 64, 100, 300]
        generator = DefaultBoxGenerator([[2], [2, 3], [2, 3], [2, 3], [2], [2]], scales=scales, steps=steps)
        levels, grids = coverage.ssd_levels(size), [*grids, 1]
    elif kind == "retinanet":
        generator, levels = _default_anchorgen(), coverage.retinanet_levels(size)
    else:
        generator, levels = FittedAnchors(shapes.tolist(), 5), coverage.on_every_level(shapes * size, size)
    images = ImageList(torch.zeros(1, 3, size, size), [(size, size)])
    (anchors,) = generator(images, [torch.zeros(1, 1, side, side) for side in grids])
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.uniform(-10, 290, (300, 2)), np.exp(rng.uniform(1, 5.5, (300, 2)))])
    expected = torchvision_iou(torch.tensor(corners(boxes)), anchors.double()).amax(dim=1)
    np.testing.assert_allclose(coverage.best_iou(boxes, levels), expected, atol=1e-5)


def test_the_fit_never_sees_the_held_out_images_nor_crowds(tmp_path):
    boxes = [(0, 0, (40, 32, 20, 16)), (0, 0, (0, 0, 90, 70), True), (0, 0, (5, 5, 0, 9)), (1, 1, (0, 0, 10, 16))]
    table = read_labels(write(tmp_path / "a.json", coco(boxes)))
    study = study_anchors(table, AnchorParams(k=1, current=[(64, 128)]), [0], [1])
    np.testing.assert_allclose(study.anchors, [[0.2, 0.2]])
    assert (study.mean_iou, study.held_out_mean_iou) == pytest.approx((1, 0.5))
    assert study.left_out == {"crowds": 1, "empty boxes": 1}
    assert study.scores.set_index("anchors")["mean IoU"]["current"] == pytest.approx(1)
    assert study.by_class[["class", "objects", "current"]].to_numpy().tolist() == [["dog", 1, 0]]
    letterboxed = study_anchors(table, AnchorParams(k=1, resize="letterbox"), [0], [1])
    np.testing.assert_allclose(letterboxed.pixels, [[128, 102.4]])


def test_snippets_can_be_pasted(tmp_path):
    boxes = [(0, 0, (0, 0, side, side)) for side in (8, 20, 40)]
    darknet, yolo, code = snippets(
        fit_anchors(read_labels(write(tmp_path / "a.json", coco(boxes))), 3, input_size=100)
    ).values()
    assert darknet == "anchors = 8,10,  20,25,  40,50\nnum=3"
    assert yaml.safe_load(yolo.replace(",", ", ")) == {"anchors": [[8, 10], [20, 25], [40, 50]]}
    assert yaml.safe_load(yolo) == yaml.safe_load(yolo.replace(",", ", "))
    exec(code, names := {})
    assert names["generator"].num_anchors_per_location() == [3] * 5


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("coco/annotations/val2017_boxes.json", (0.4587, 0.5057, 0.5358, 0.5574, 0.6105)),
        ("sample_coco.txt", (0.6329, 0.6630, 0.6873, 0.7043, 0.7449)),
    ],
)
def test_real_boxes_reach_the_best_known_mean_iou(name, targets):
    table = read_labels(real_data(name))
    shapes = table.fractions()[table.has_area(), 2:]
    for k, target in zip((3, 4, 5, 6, 9), targets, strict=True):
        assert mean_iou(fit_shapes(shapes, k), shapes) > target - 0.001
