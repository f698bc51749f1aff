import os
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from torch.nn import functional

from tests.helpers import ROOT
from whymiss.classifier import train
from whymiss.classifier.augment import cut_out, flip_and_shift, zoomed
from whymiss.classifier.evaluate import evaluate
from whymiss.classifier.layers import Halve, SmallMapConv2d
from whymiss.classifier.model import load_classifier, resnet18, save_classifier, second_blocks
from whymiss.classifier.optimisers import make_optimisers, orthogonalised
from whymiss.classifier.params import SplitParams, TrainParams
from whymiss.classifier.split import split_pictures
from whymiss.classifier.start import untrained, whiten
from whymiss.datasets.classes import ClassSet
from whymiss.devices import autocast
from whymiss.files import read_yaml

PAPER = TrainParams(**read_yaml(ROOT / "presets/paper.yaml")["train"])
QUICK = {"optimiser": "muon", "shortcut": "pooled", "whiten": True, "shallow_epochs": 4}


def class_set(labels, identity=None):
    labels, rng = np.array(labels), np.random.default_rng(0)
    pixels = (rng.integers(100, size=(len(labels), 32, 32, 3)) + 40 * labels[:, None, None, None]).astype(np.uint8)
    names = [str(label) for label in range(labels.max() + 1)]
    rows = np.arange(len(labels))
    return ClassSet(
        "toy", pixels, labels, names, list(map(str, rows)), rows < 3, rows if identity is None else identity
    )


def test_the_published_model_and_schedule():
    network = resnet18(200, PAPER.stem, PAPER.width)
    assert sum(weight.numel() for weight in network.parameters()) == 11_271_432
    (sgd,), (schedule,) = make_optimisers(network, PAPER, 300, torch.float32)
    (group,), seen = sgd.param_groups, []
    for _ in range(300):
        seen.append((group["lr"], group["momentum"]))
        sgd.step()
        schedule.step()
    np.testing.assert_allclose(
        np.array(seen)[[0, 99, 199, 299]], [(0.002, 0.95), (0.02, 0.85), (0.0101, 0.9), (0.0002, 0.95)]
    )
    assert (group["nesterov"], group["weight_decay"], PAPER.batch_size, PAPER.epochs) == (True, 1e-4, 256, 30)


def test_the_imagenet_stem_gives_timms_resnet18():
    theirs, ours, images = (
        timm.create_model("resnet18", zero_init_last=False).eval(),
        resnet18(1000, "imagenet").eval(),
        torch.randn(1, 3, 64, 64),
    )
    ours.load_state_dict(theirs.state_dict())
    torch.testing.assert_close(ours(images), theirs(images), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.02)])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (1, 2)])
@pytest.mark.parametrize("side", [1, 2, 3, 4, 5])
def test_small_maps_convolve_as_torch_does(side, kernel, stride, dtype, tolerance):
    torch.manual_seed(0)
    layer, maps = SmallMapConv2d(3, 5, kernel, stride, kernel // 2, bias=False), torch.randn(32, 3, side, side)
    expected = functional.conv2d(maps.requires_grad_(), layer.weight, None, stride, kernel // 2)
    with autocast(maps.device, dtype):
        found = layer(maps.to(dtype)).float()
    pull = torch.randn_like(expected)
    ours, theirs = ((each, *torch.autograd.grad(each, (maps, layer.weight), pull)) for each in (found, expected))
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=tolerance * other.abs().max().item())


@pytest.mark.skipif(sys.platform != "linux", reason="glibc checks the heap")
def test_the_narrowest_network_leaves_the_heap_whole():
    script = """
import torch
from whymiss.classifier.model import resnet18
for count in (4, 9) * 10:
    resnet18(3, "stride4", 4)(torch.randn(count, 3, 32, 32)).sum().backward()
"""
    checks = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3", "OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | checks | {"PYTHONPATH": str(ROOT / "src")})
    assert done.returncode == 0


@pytest.mark.parametrize("size", [(1, 1), (4, 6), (4, 5)])
def test_halving_is_max_pooling(size):
    maps = torch.randn(2, 3, *size)
    assert torch.equal(Halve()(maps), functional.max_pool2d(maps, 2, ceil_mode=True))


def test_whitening_leaves_uncorrelated_channels_of_unit_variance_and_their_negatives():
    torch.manual_seed(0)
    images, layer = torch.randn(50, 3, 31, 31).cumsum(2).cumsum(3), torch.nn.Conv2d(3, 16, 4, 3, bias=False)
    whiten(layer, images)
    first, second = layer(images).transpose(0, 1).flatten(1).chunk(2)
    torch.testing.assert_close(first @ first.T / first.shape[1], torch.eye(8), atol=0.01, rtol=0)
    torch.testing.assert_close(second, -first)


def test_blocks_join_without_a_jolt_and_all_but_the_whitened_stem_is_trained_and_stored(tmp_path):
    data, is_val, cpu = class_set([0, 1] * 6), np.arange(12) < 4, torch.device("cpu")
    params = TrainParams(stem="stride2", width=4, epochs=2, batch_size=4, **QUICK)
    first = untrained(data, np.flatnonzero(~is_val), params, cpu)
    images = first.inputs(data.pixels)
    whole = first.network.eval()(images)
    for block in second_blocks(first.network):
        block.resting = True
    assert torch.equal(first.network(images), whole)

    last = train.train_classifier(data, is_val, params, "cpu")[0]
    before, after = (dict(each.network.named_parameters()) for each in (first, last))
    assert [name for name in before if torch.equal(before[name], after[name])] == ["conv1.weight"]
    save_classifier(last, params.stem, tmp_path / "model.safetensors")
    torch.testing.assert_close(
        load_classifier(tmp_path / "model.safetensors", cpu).network(images), last.network(images)
    )


def test_the_second_view_is_of_the_mirrored_pictures():
    data, is_val = class_set([0, 1] * 6), np.arange(12) < 4
    classifier, _, views = train.train_classifier(data, is_val, TrainParams(width=4, epochs=1), "cpu")
    expected = [classifier.network(classifier.inputs(each)) for each in (data.pixels[:4], data.pixels[:4, :, ::-1])]
    torch.testing.assert_close(views, torch.stack(expected))


def test_a_smaller_scale_ranges_from_a_pure_crop_to_a_pure_shrinking():
    torch.manual_seed(0)
    ramp = torch.arange(16.0).expand(1, 3, 16, 16)
    rows = torch.stack([zoomed(ramp, 0.75)[0, 0] for _ in range(60)])
    assert rows.shape == (60, 12, 12)
    slopes = (rows[:, 0, 10] - rows[:, 0, 1]) / 9  # of a ramp, this is the crop's side over 12
    assert set((12 * slopes).round().tolist()) == {12, 13, 14, 15, 16}
    assert (rows.min(), rows.max()) == (0, 15)


def test_augmentation_equals_a_reflected_crop_and_a_square_hole():
    torch.manual_seed(0)
    images, flip = torch.rand(200, 3, 8, 8) + 1, torch.arange(200) % 2 == 0
    places = set()
    for image, flipped, result in zip(images, flip, flip_and_shift(images, flip, 1), strict=True):
        padded = functional.pad(image.flip(2) if flipped else image, (1,) * 4, mode="reflect")
        (place,) = [(y, x) for y in range(3) for x in range(3) if torch.equal(padded[:, y : y + 8, x : x + 8], result)]
        places.add(place)
    assert len(places) == 9
    holes = (cut_out(images, 0.7) == 0).sum(dim=(1, 2, 3))
    assert set(holes.tolist()) == {0, 3 * 16}
    assert (holes > 0).float().mean() == pytest.approx(0.7, abs=0.1)


def test_muons_update_keeps_directions_and_evens_their_sizes():
    left, _, right = torch.linalg.svd(
        torch.randn(4, 30, generator=torch.Generator().manual_seed(0)), full_matrices=False
    )
    sizes = left.T @ orthogonalised(left @ torch.diag(torch.tensor([10.0, 3, 1, 0.5])) @ right[None])[0] @ right.T
    torch.testing.assert_close(sizes, torch.diag(sizes.diag()), atol=1e-4, rtol=0)
    assert 0.6 < sizes.diag().min() <= sizes.diag().max() < 1.3


@pytest.mark.parametrize("seed", range(5))
def test_the_split_is_stratified_and_keeps_copies_together(seed):
    identity = np.arange(150)
    identity[np.random.default_rng(seed).permutation(150)[:20]] = np.arange(10).repeat(2) + 150
    data = class_set(np.repeat([0, 1, 2], [100, 30, 20]), identity)
    is_val = split_pictures(data, SplitParams(seed=seed))
    assert np.bincount(data.labels[is_val]).tolist() == [30, 9, 6]
    assert not set(identity[is_val]) & set(identity[~is_val])
    assert (is_val != split_pictures(data, SplitParams(seed=seed + 1))).any()
    assert split_pictures(data, SplitParams(official=True)).tolist() == np.isin(identity, identity[:3]).tolist()


@pytest.mark.parametrize("recipe", [{}, QUICK | {"flip": "alternate", "scales": (0.75, 1), "precision": "auto"}])
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(monkeypatch, empty_cache, recipe):
    data, is_val = class_set([0, 1, 2] * 30), np.arange(90) < 30
    params = TrainParams(stem="stride2", width=4, epochs=6, batch_size=10, cutout=0.1, **recipe)
    unbroken, log, _ = train.train_classifier(data, is_val, params, "cpu")
    assert log[-1]["train_accuracy"] > 0.8
    empty_cache()
    calls, real = [], train.augment

    def dying(*arguments):
        calls.append(1)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(train, "augment", dying)
    with pytest.raises(KeyboardInterrupt):
        train.train_classifier(data, is_val, params, "cpu")
    resumed, resumed_log, _ = train.train_classifier(data, is_val, params, "cpu")
    assert (len(calls), resumed_log) == (15 + 24, log)
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("changed", [None, "params", "pixels", "labels", "split", "weights", "code"])
def test_saved_state_serves_only_the_same_job(monkeypatch, capsys, changed):
    data, is_val = class_set([0, 1] * 6), np.arange(12) < 4
    params = TrainParams(stem="stride4", width=4, epochs=1)
    train.train_classifier(data, is_val, params, "cpu")
    data.pixels[5, 1, 1] += changed == "pixels"
    data.labels[4] = changed == "labels"
    is_val[4] = changed == "split"
    if changed == "params":
        params = params.model_copy(update={"shift": 1})
    if changed == "weights":
        monkeypatch.setattr(
            torch.nn.Linear, "reset_parameters", lambda layer: [w.data.zero_() for w in layer.parameters()]
        )
    if changed == "code":
        monkeypatch.setattr(train, "_CODE", ["errors"])
    train.train_classifier(data, is_val, params, "cpu")
    assert ("Resuming" in capsys.readouterr().err) == (changed is None)


def test_mistakes_and_top_five():
    logits = torch.tensor([[5.0, 4, 3, 2, 1, 0], [9, 4, 3, 2, 1, 0], [5, 4, 3, 2, 1, 0]])
    data, is_val = class_set([0, 4, 5, 1]), np.array([True, True, True, False])
    assert evaluate(data, is_val, logits[None], []).with_flips is None
    mirrored = torch.tensor([[0.0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 9, 0], [0, 0, 0, 0, 0, 4]])
    evaluation = evaluate(data, is_val, torch.stack([logits, mirrored]), [])
    assert evaluation.with_flips == pytest.approx(2 / 3)
    assert evaluation.top5 == pytest.approx(2 / 3)
    assert evaluation.mistakes[["row", "class", "predicted"]].to_numpy().tolist() == [[1, "4", "0"], [2, "5", "0"]]
