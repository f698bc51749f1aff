"""Smooth the predicted grids by belief propagation, and score the counts."""

from stages.common import DATA, METRICS, PLOTS, RESULTS, needs, params, stage, write_metrics
from whymiss.crowd.grids import load_predictions
from whymiss.crowd.params import MrfParams
from whymiss.datasets.crowds import load_crowd_set
from whymiss.output import Output
lazy from whymiss.crowd.model import save_with_smoothing
lazy from whymiss.crowd.output import write_crowds
lazy from whymiss.crowd.study import study_crowds

results, plots, metrics = RESULTS / "crowd", PLOTS / "crowd", METRICS / "crowd.json"
with stage(results, plots, metrics), Output(results, plots) as out:
    settings, regressor = params("mrf", MrfParams), needs(RESULTS / "crowd_regressor")
    data = load_crowd_set(DATA / "prepared/crowds")
    study = study_crowds(data, *load_predictions(regressor / "grids.json"), settings)
    save_with_smoothing(
        regressor / "model.safetensors", study.chosen, study.metrics()["mae"], results / "model.safetensors"
    )
    write_crowds(study, settings.model_dump(), out)
    write_metrics(metrics, study.metrics())
