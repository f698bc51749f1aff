"""Fit anchor boxes to the training split, and compare them with fixed ones on the evaluation split."""

from stages.common import DATA, METRICS, PLOTS, RESULTS, needs, params, stage, write_metrics
from whymiss.boxes.anchor_file import save_anchors
from whymiss.boxes.anchor_output import write_anchors
from whymiss.boxes.anchor_study import study_anchors
from whymiss.boxes.params import AnchorParams
from whymiss.datasets.prepared import load_prepared
from whymiss.output import Output

results, plots, metrics = RESULTS / "anchors", PLOTS / "anchors", METRICS / "anchors.json"
with stage(results, plots, metrics, RESULTS / "anchors.json"), Output(results, plots) as out:
    table, splits = load_prepared(needs(DATA / "prepared/boxes"))
    study = study_anchors(table, params("anchors", AnchorParams), splits.train, splits.evaluation)
    save_anchors(study.stored(), RESULTS / "anchors.json")
    write_anchors(study, out)
    write_metrics(metrics, study.metrics())
