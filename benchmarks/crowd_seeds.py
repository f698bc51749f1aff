"""Given a study that has run `mrf_bp`: the time of the MRF, and the errors of more seeds of the regressor."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import timed
from whymiss.crowd.feature_set import load_features
from whymiss.crowd.grids import load_predictions
from whymiss.crowd.mrf import Smoothing, smooth
from whymiss.crowd.params import MrfParams, RegressorParams
from whymiss.crowd.regressor import regress
from whymiss.crowd.study import study_crowds
from whymiss.datasets.crowds import load_crowd_set
from whymiss.files import read_json, read_yaml
from whymiss.process import reuse_freed_memory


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
study(Path(sys.argv[1]), seeds=int(sys.argv[2]) if len(sys.argv) > 2 else 3)
