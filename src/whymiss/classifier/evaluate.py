"""How the trained classifier does on the validation pictures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from whymiss.charts import new_chart
from whymiss.datasets.classes import ClassSet
from whymiss.output import Output


@dataclass
class Evaluation:
    data: str
    log: pd.DataFrame
    predictions: pd.DataFrame  # a row per validation picture
    top5: float
    with_flips: float | None  # the accuracy when each picture is also seen in a mirror

    def metrics(self) -> dict[str, Any]:
        last = self.log.iloc[-1]
        accuracies = {"train_accuracy": last.train_accuracy, "val_accuracy": last.val_accuracy, "val_top5": self.top5}
        if self.with_flips is not None:
            accuracies["val_accuracy_with_flips"] = self.with_flips
        return {"data": self.data, **accuracies, "mistakes": len(self.mistakes)}

    @property
    def mistakes(self) -> pd.DataFrame:
        wrong = self.predictions[self.predictions["class"] != self.predictions.predicted]
        return wrong.sort_values("confidence", ascending=False, kind="stable")


def evaluate(data: ClassSet, is_val: np.ndarray, views: torch.Tensor, log: list[dict[str, float]]) -> Evaluation:
    """`views` are the logits that `train_classifier` returns."""
    rows, logits = np.flatnonzero(is_val), views[0]
    truth, chances, names = data.labels[rows], logits.softmax(dim=1).double().numpy(), np.array(data.classes, object)
    of_truth = chances[np.arange(len(rows)), truth]
    predictions = {
        "row": rows,
        "file": np.array(data.files, object)[rows],
        "class": names[truth],
        "predicted": names[logits.argmax(dim=1).numpy()],
        "confidence": chances.max(axis=1).round(4),
        "true_class_confidence": of_truth.round(4),
    }
    top5 = (logits.topk(min(5, len(names))).indices.numpy() == truth[:, None]).any(axis=1).mean()
    with_flips = float((views.mean(dim=0).argmax(dim=1).numpy() == truth).mean()) if len(views) > 1 else None
    return Evaluation(data.name, pd.DataFrame(log), pd.DataFrame(predictions), float(top5), with_flips)


def write_evaluation(evaluation: Evaluation, settings: dict[str, Any], out: Output) -> None:
    metrics, predictions, log = evaluation.metrics(), evaluation.predictions, evaluation.log
    pairs = evaluation.mistakes.groupby(["class", "predicted"]).size().rename("pictures")
    pairs = pairs.sort_values(ascending=False, kind="stable").reset_index()
    findings = [
        f"After {len(log)} epochs the classifier is right on {metrics['val_accuracy']:.1%} of {len(predictions):,} "
        f"validation pictures, and has the class in its top five on {evaluation.top5:.1%}.",
        *(f"It most often takes “{true}” for “{taken}” ({count:,} times)." for true, taken, count in pairs.values[:1]),
    ]
    if evaluation.with_flips is not None:
        findings[0] += f" Shown each picture in a mirror too, it is right on {evaluation.with_flips:.1%}."
    out.begin("Classifier", evaluation.data, findings, settings)
    right = (predictions["class"] == predictions.predicted).groupby(predictions["class"])
    by_class = right.agg(pictures="size", accuracy="mean").sort_values("accuracy", kind="stable").reset_index()
    out.table("Accuracy by class, worst first", by_class, "by_class.csv")
    out.table("The most confused pairs", pairs, "confusions.csv")
    out.table("Every mistake, most confident first", evaluation.mistakes, "mistakes.csv")
    out.csv("log.csv", log.assign(data=evaluation.data), chart=True)
    figure, panels = new_chart(1, 2, (9, 3.6))
    for axes, measure in zip(panels, ("accuracy", "loss"), strict=True):
        axes.plot(log.epoch, log[f"train_{measure}"], ".-", label="training (augmented)")
        axes.plot(log.epoch, log[f"val_{measure}"], ".-", label="validation")
        axes.set(title=measure.capitalize(), xlabel="epoch", ylabel=measure)
    panels[1].set_ylim(0, min(log[["train_loss", "val_loss"]].max(axis=None), 2 * log.train_loss.max()) * 1.05)
    panels[0].legend(frameon=False)
    out.figure("curves.png", figure, "Accuracy and loss by epoch")
