import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from torchvision.transforms import functional

from whymiss import InputError, count_crowd
from whymiss.crowd import backbone
from whymiss.crowd.backbone import Backbone
from whymiss.crowd.count import open_counter
from whymiss.crowd.feature_set import load_features
from whymiss.crowd.features import extract_features
from whymiss.crowd.grids import load_predictions, make_grid, save_predictions
from whymiss.crowd.head import Head
from whymiss.crowd.model import read_model, save_model, save_with_smoothing
from whymiss.crowd.mrf import Smoothing
from whymiss.crowd.params import FeatureParams, MrfParams, RegressorParams
from whymiss.crowd.patches import cell_counts, cell_grid, patch_counts, patch_weights
from whymiss.crowd.regressor import folds_to_test, regress
from whymiss.crowd.study import study_crowds
from whymiss.datasets.formats.points import read_crowds
from whymiss.datasets.sample.crowds import write_sample
from whymiss.weights import save_tensors

SMALL = {"backbone": "test_resnet", "pretrained": False, "precision": "float32"}
DENSE = FeatureParams(**SMALL, taps=(1, 2), cell=16, views=(16,))
PATCH = FeatureParams(**SMALL, method="patch")


@pytest.mark.parametrize("seed", range(5))
def test_cells_hold_every_head_once(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(20, 900, 2).tolist())
    points = np.vstack([rng.uniform(-3, np.add(size, 3), (300, 2)), [(0, 0), size, (size[0], 0), (50, 50)]])
    for params in (DENSE, PATCH):
        assert cell_counts(points, size, cell_grid(size, params)).sum() == 304


def test_the_published_patches_by_hand():
    assert cell_grid((260, 190), PATCH) == (4, 5)
    cells = cell_counts(np.array([[10, 10], [60, 10], [110, 60], [240, 190]]), (250, 200), (4, 5))
    assert patch_counts(cells).tolist() == [[2, 2, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    assert patch_weights((3, 4)).tolist() == [[1, 0, 1, 0.5], [0, 0, 0, 0], [1, 0, 1, 0.5]]
    assert (patch_weights((3, 4)) * patch_counts(np.ones((4, 5)))).sum() == 20
    head = Head(1000, RegressorParams(hidden=(100, 100, 50, 50)), dense=False)
    assert sum(weight.numel() for weight in head.parameters()) == 1001 * 100 + 101 * 100 + 101 * 50 + 51 * 50 + 51


@pytest.fixture(scope="module")
def crowds(tmp_path_factory):
    write_sample(folder := tmp_path_factory.mktemp("crowds"), train=14, test=4)
    return read_crowds(folder, "sample")


def test_a_patchs_feature_is_the_plain_networks_output(crowds):
    image, ours = Image.open(crowds.root / crowds.images[0].file).resize((200, 150)), Backbone(PATCH, "cpu")
    network = timm.create_model("test_resnet").eval()
    network.load_state_dict(ours.state)
    patch = functional.to_tensor(image.crop((100, 50, 200, 150)).resize((224, 224), Image.Resampling.BICUBIC))
    features = ours.features(image)
    assert features.shape == (2, 3, 1000)
    torch.testing.assert_close(
        features[1, 2], network(functional.normalize(patch, ours.mean, ours.std)[None])[0], atol=1e-4, rtol=1e-3
    )


def test_a_picture_in_pieces_gives_the_features_of_the_whole(crowds, monkeypatch):
    image, ours = Image.open(crowds.root / crowds.images[0].file).resize((800, 608)), Backbone(DENSE, "cpu")
    whole = ours.features(image)
    monkeypatch.setattr(backbone, "TILE", 256)
    torch.testing.assert_close(ours.features(image), whole, atol=0.02, rtol=0.02)


def test_blocks_cut_short_keep_the_total():
    grid = make_grid(np.full((5, 9), 2.0), np.ones((5, 9, 3)), "dense")
    assert (grid.total(), np.unique(grid.counts).tolist()) == (90, [32])


@pytest.fixture(scope="module")
def features(crowds, tmp_path_factory):
    extract_features(crowds, DENSE, folder := tmp_path_factory.mktemp("features"), "cpu")
    return folder


@pytest.fixture(scope="module")
def trained(crowds, features, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("trained"), load_features(features)
    params = RegressorParams(hidden=(16, 8, 8), epochs=80, learning_rate=0.01, members=2, val_fraction=0.2)
    regression = regress(data, params, "cpu")
    save_model(data, regression.heads, params, folder / "plain.safetensors")
    save_predictions(regression.predictions, regression.baseline_mae, folder / "grids.json")
    one = {"data_weight": [1], "smooth_cap": [10], "log_scale": [True], "contrast": [1]}
    study = study_crowds(crowds, *load_predictions(folder / "grids.json"), MrfParams(choose=False, **one))
    assert study.chosen == Smoothing(1, 200, 10, True, 1)
    save_with_smoothing(folder / "plain.safetensors", study.chosen, 1.0, folder / "model.safetensors")
    return study, folder / "model.safetensors"


def test_it_learns_and_count_repeats_the_studys_answer(crowds, trained):
    study, model = trained
    assert study.metrics()["mae_before_mrf"] < study.baseline_mae / 2
    row = study.counts.iloc[0]
    assert row.predicted != pytest.approx(row.before_mrf, rel=1e-3)
    assert count_crowd(crowds.root / row.file, model, "cpu").count == pytest.approx(row.predicted, rel=1e-3)


def test_a_model_is_loaded_once_and_again_when_its_file_changes(trained, tmp_path):
    path = tmp_path / "model.safetensors"
    save_with_smoothing(trained[1], None, 1.0, path)
    assert open_counter(path, "cpu") is open_counter(path, "cpu")
    save_with_smoothing(trained[1], None, 2.0, path)
    assert open_counter(path, "cpu").header["mae"] == 2


def test_test_labels_change_no_prediction(features):
    data, params = load_features(features), RegressorParams(hidden=(8,), epochs=1, members=1)
    first = regress(data, params, "cpu").predictions
    data.cells = [cells + 5 * int(test) for cells, test in zip(data.cells, data.test, strict=True)]
    assert [one.grid.total() for one in regress(data, params, "cpu").predictions] == [one.grid.total() for one in first]


def test_folds_cover_each_picture_once_and_keep_copies_together(features):
    data = load_features(features)
    data.test[:], data.scene[7] = False, data.scene[2]
    for seed in range(10):
        folds = folds_to_test(data, RegressorParams(seed=seed))
        assert sorted(np.concatenate(folds)) == list(range(18))
        assert [2 in fold for fold in folds] == [7 in fold for fold in folds]


def test_a_killed_run_resumes_to_the_same_features(crowds, features, tmp_path, monkeypatch):
    calls, real = [], Backbone.features

    def dying(self, image):
        calls.append(1)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return real(self, image)

    monkeypatch.setattr(Backbone, "features", dying)
    with pytest.raises(KeyboardInterrupt):
        extract_features(crowds, DENSE, tmp_path, "cpu")
    extract_features(crowds, DENSE, tmp_path, "cpu")
    assert len(calls) == 19
    assert all((tmp_path / file.name).read_bytes() == file.read_bytes() for file in features.iterdir())


def test_count_takes_pictures_as_they_come(crowds, trained, tmp_path, whymiss):
    image, exif, photos = Image.open(crowds.root / crowds.images[0].file), Image.Exif(), tmp_path / "photos"
    exif[0x0112] = 6
    (photos / "more").mkdir(parents=True)
    image.save(photos / "plain.png")
    image.convert("RGBA").save(photos / "more/plain.png")
    image.rotate(90, expand=True).save(photos / "turned.png", exif=exif)
    image.convert("L").save(photos / "grey.JPG")
    image.crop((0, 0, 7, 3)).save(photos / "tiny.png")
    for _ in range(2):  # the second run must not count the first one's heat maps
        result = whymiss("count", photos, "--model", trained[1], "--out", photos / "out")
    counts = {name.removeprefix(f"{photos}/"): count for name, count in result["counts"].items()}
    assert counts["plain.png"] == counts["more/plain.png"] == counts["turned.png"] > counts["tiny.png"] >= 0
    maps = [np.load(file).sum() for file in (photos / "out/maps").glob("*.npy")]
    assert sorted(maps) == pytest.approx(sorted(counts.values()), abs=0.006)
    assert pd.read_csv(photos / "out/counts.csv")["count"].tolist() == list(counts.values())
    assert (len(counts), result["trained_on"]) == (5, "sample")


def test_a_model_of_a_newer_release_is_refused(trained, tmp_path):
    tensors, header = read_model(trained[1])
    save_tensors(tmp_path / "new.safetensors", "crowd model", 1, tensors, header | {"version": 2})
    with pytest.raises(InputError, match="newer release"):
        count_crowd(Image.new("RGB", (9, 9)), tmp_path / "new.safetensors")
