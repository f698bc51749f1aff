"""Show what the classifier was looking at when it was wrong."""

from stages.common import DATA, METRICS, RESULTS, device, needs, params, stage, write_metrics
from whymiss.classifier.params import GradcamParams
from whymiss.classifier.split import load_split
from whymiss.datasets.classes import load_class_set
from whymiss.output import Output, read_csv
from whymiss.process import reuse_freed_memory
lazy from whymiss.classifier.explain import explain_mistakes, open_classifier

reuse_freed_memory()
results, metrics = RESULTS / "gradcam", METRICS / "gradcam.json"
with stage(results, metrics), Output(results) as out:
    settings = params("gradcam", GradcamParams)
    data = load_class_set(needs(DATA / "prepared/classes"))
    is_val = load_split(RESULTS / "split/split.json")
    classifier = open_classifier(str(RESULTS / "classifier/model.safetensors"), device())
    mistakes = read_csv(RESULTS / "classifier/mistakes.csv", []).row.to_numpy(int)
    write_metrics(metrics, explain_mistakes(classifier, data, is_val, mistakes, settings, out))
