"""Train the ResNet-18, and list its mistakes."""

from stages.common import DATA, METRICS, PLOTS, RESULTS, device, needs, params, write_metrics
from stages.shared import shared_stage
from whymiss.classifier.params import TrainParams
from whymiss.classifier.split import load_split
from whymiss.datasets.classes import load_class_set
from whymiss.output import Output
lazy from whymiss.classifier.evaluate import evaluate, write_evaluation
lazy from whymiss.classifier.model import save_classifier
lazy from whymiss.classifier.train import train_classifier

results, plots, metrics = RESULTS / "classifier", PLOTS / "classifier", METRICS / "classifier.json"
with shared_stage(results, plots, metrics) as team:
    settings = params("train", TrainParams)
    data = load_class_set(needs(DATA / "prepared/classes"))
    is_val = load_split(RESULTS / "split/split.json")
    classifier, log, logits = train_classifier(data, is_val, settings, device(), team)
    if team.leads:
        save_classifier(classifier, settings.stem, results / "model.safetensors")
        evaluation = evaluate(data, is_val, logits, log)
        with Output(results, plots) as out:
            write_evaluation(evaluation, settings.model_dump(), out)
        write_metrics(metrics, evaluation.metrics())
