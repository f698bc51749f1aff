"""Train the ResNet-18, and list its mistakes."""

from stages.common import DATA, METRICS, PLOTS, RESULTS, device, needs, params, stage, write_metrics
from whymiss.classifier.evaluate import evaluate, write_evaluation
from whymiss.classifier.model import save_classifier
from whymiss.classifier.params import TrainParams
from whymiss.classifier.split import load_split
from whymiss.classifier.train import train_classifier
from whymiss.datasets.classes import load_class_set
from whymiss.devices import reuse_freed_memory
from whymiss.output import Output

reuse_freed_memory()
results, plots, metrics = RESULTS / "classifier", PLOTS / "classifier", METRICS / "classifier.json"
with stage(results, plots, metrics), Output(results, plots) as out:
    settings = params("train", TrainParams)
    data = load_class_set(needs(DATA / "prepared/classes"))
    is_val = load_split(RESULTS / "split/split.json")
    classifier, log, logits = train_classifier(data, is_val, settings, device())
    save_classifier(classifier, settings.stem, results / "model.safetensors")
    evaluation = evaluate(data, is_val, logits, log)
    write_evaluation(evaluation, settings.model_dump(), out)
    write_metrics(metrics, evaluation.metrics())
