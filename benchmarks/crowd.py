"""Dense features against the published per-patch ResNet-152.

Given the folder of a study that has run `mrf_bp`, it also times the MRF and trains the regressor with more seeds.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torchvision.transforms import functional

from benchmarks.timing import timed
from whymiss.crowd.backbone import Backbone
from whymiss.crowd.feature_set import load_features
from whymiss.crowd.grids import load_predictions
from whymiss.crowd.mrf import Smoothing, smooth
from whymiss.crowd.params import FeatureParams, MrfParams, RegressorParams
from whymiss.crowd.regressor import regress
from whymiss.crowd.study import study_crowds
from whymiss.datasets.crowds import load_crowd_set
from whymiss.files import read_json, read_yaml
from whymiss.process import reuse_freed_memory


def features() -> None:
    """On a picture of ShanghaiTech A's mean size. Random weights cost the same."""
    image = Image.fromarray(load_sample_images().images[0]).resize((850, 600))
    network = timm.create_model("resnet152").eval()

    @torch.no_grad()
    def per_patch() -> None:
        patches = [image.crop((x, y, x + 100, y + 100)) for y in range(0, 550, 50) for x in range(0, 800, 50)]
        for start in range(0, len(patches), 16):
            network(
                torch.stack([functional.to_tensor(patch.resize((224, 224))) for patch in patches[start : start + 16]])
            )

    backbones = {}
    for preset in ("fast", "crowd-quick"):
        values = read_yaml(Path(__file__).parent.parent / f"presets/{preset}.yaml")["features"]
        backbones[preset] = Backbone(FeatureParams(**values | {"pretrained": False}), "cpu")
        backbones[preset].features(image)
    published = timed(per_patch)[0]
    print(f"ResNet-152 on each of 176 patches, float32: {published:.1f} s")
    for preset, backbone in backbones.items():
        seconds = np.median([timed(backbone.features, image)[0] for _ in range(9)])
        print(f"{preset}, {backbone.dtype}: {seconds:.3f} s, or 1/{published / seconds:.0f}")


def study(folder: Path, seeds: int) -> None:
    params = read_yaml(folder / "params.yaml")
    grids = [one.grid for one in load_predictions(folder / "results/crowd_regressor/grids.json")[0] if one.test]
    published = Smoothing(data_weight=1, data_cap=200, smooth_cap=105)
    times = [timed(lambda: [smooth(grid, published) for grid in grids])[0] for _ in range(4)]
    print(f"MRF on {len(grids)} grids, {sum(grid.counts.size for grid in grids):,} nodes: {np.median(times[1:]):.3f} s")

    data, crowds = load_features(folder / "results/crowd_features"), load_crowd_set(folder / "data/prepared/crowds")
    rows = [read_json(folder / "metrics/crowd.json")]
    for step in range(1, seeds):
        regression = regress(
            data, RegressorParams(**params["regressor"] | {"seed": params["regressor"]["seed"] + step})
        )
        rows.append(
            study_crowds(crowds, regression.predictions, regression.baseline_mae, MrfParams(**params["mrf"])).metrics()
        )
    table = pd.DataFrame(rows)[["mae", "rmse", "mae_before_mrf", "grid_mae", "grid_mae_before_mrf"]]
    print(pd.concat([table, table.agg(["mean", "std"])]).round(2).to_string())


reuse_freed_memory()
if len(sys.argv) > 1:
    study(Path(sys.argv[1]), seeds=int(sys.argv[2]) if len(sys.argv) > 2 else 3)
else:
    features()
