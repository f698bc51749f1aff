"""Regress counts from the features, and predict the validation and test pictures."""

from stages.common import RESULTS, device, needs, params, stage
from whymiss.crowd.grids import save_predictions
from whymiss.crowd.params import RegressorParams
from whymiss.process import reuse_freed_memory
lazy from whymiss.crowd.feature_set import load_features
lazy from whymiss.crowd.model import save_model
lazy from whymiss.crowd.regressor import regress

reuse_freed_memory()
folder = RESULTS / "crowd_regressor"
with stage(folder):
    settings = params("regressor", RegressorParams)
    data = load_features(needs(RESULTS / "crowd_features"))
    regression = regress(data, settings, device())
    save_model(data, regression.heads, settings, folder / "model.safetensors")
    save_predictions(regression.predictions, regression.baseline_mae, folder / "grids.json")
