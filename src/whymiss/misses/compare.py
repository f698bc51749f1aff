"""What changed between two runs on the same labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whymiss.errors import InputError
from whymiss.misses.runs import read_run
from whymiss.output import Output, read_csv

_IDENTITY = ["image_id", "file_name", "annotation_id", "class"]


@dataclass
class Comparison:
    runs: dict[str, dict[str, Any]]  # `base` and `new`
    changes: pd.DataFrame  # a row per object whose verdict differs
    by_class: pd.DataFrame
    overall: dict[str, dict[str, float]]  # recall and precision, each for `base` and `new`

    def summary(self) -> dict[str, Any]:
        counts = {kind: int((self.changes.change == kind).sum()) for kind in ("gained", "lost", "changed")}
        classes = self.by_class.set_index("class").astype(object)
        return counts | self.overall | {"classes": classes.where(classes.notna(), None).to_dict("index")}

    def regressions(self, limits: dict[str, float | None]) -> list[str]:
        """`limits` are the largest drops allowed in overall recall and precision, as fractions."""
        return [
            f"{name} fell from {both['base']:.4f} to {both['new']:.4f}, by more than {limit:g}"
            for name, both in self.overall.items()
            if (limit := limits.get(name)) is not None and both["base"] - both["new"] > limit + 1e-12
        ]


def compare_runs(base: Path, new: Path) -> Comparison:
    folders = {"base": base, "new": new}
    for folder in folders.values():
        if not (folder / "run.json").is_file():
            raise InputError(f"{folder}: has no run.json; expected the --out of a finished `whymiss misses`")
    runs = {side: read_run(folder) for side, folder in folders.items()}
    if runs["base"]["labels"] != runs["new"]["labels"]:
        raise InputError(f"{base} and {new} were not run on the same images and labels, so they cannot be compared")
    before, after = (read_csv(folder / "objects.csv", [*_IDENTITY, "verdict"]) for folder in folders.values())
    objects = before[_IDENTITY].assign(base=before.verdict, new=after.verdict)
    # A class that one detector no longer knows counts against it.
    objects = objects[(objects.base != "not evaluated") | (objects.new != "not evaluated")]
    changes = objects[objects.base != objects.new]
    kind = np.select([changes.new == "found", changes.base == "found"], ["gained", "lost"], "changed")

    counts = pd.DataFrame({"objects": objects.groupby("class").size()})
    for side, folder in folders.items():
        wrong = read_csv(folder / "by_class.csv", ["class"]).set_index("class").false_positives.rename(f"{side}_wrong")
        counts = counts.join((objects[side] == "found").groupby(objects["class"]).sum(), how="outer")
        counts = counts.join(wrong, how="outer")
    counts = counts.fillna(0).astype(int)

    def rates(part: Any) -> dict[str, dict[str, Any]]:
        return {
            "recall": {side: part[side] / part["objects"] for side in folders},
            "precision": {side: part[side] / (part[side] + part[f"{side}_wrong"]) for side in folders},
        }

    columns = {f"{side} {name}": values for name, both in rates(counts).items() for side, values in both.items()}
    by_class = (
        counts[["objects"]].assign(**columns).iloc[np.argsort((counts.new - counts.base).to_numpy(), kind="stable")]
    )
    overall = {
        name: {side: float(values.fillna(0).iloc[0]) for side, values in both.items()}
        for name, both in rates(counts.sum().to_frame().T).items()
    }
    return Comparison(runs, changes.assign(change=kind), by_class.rename_axis("class").reset_index(), overall)


def write_comparison(comparison: Comparison, out: Output) -> None:
    counts, (base, new) = comparison.summary(), comparison.runs.values()
    findings = [
        f"The new run gains {counts['gained']:,} objects and loses {counts['lost']:,}; "
        f"{counts['changed']:,} are missed in another way.",
        *(f"Overall {name} goes from {v['base']:.4f} to {v['new']:.4f}." for name, v in comparison.overall.items()),
    ]
    out.begin("Comparison", base["data"], findings, {"base": base["params"], "new": new["params"]})
    if base["params"] != new["params"]:
        out.section.warnings.append(f"The runs ask different questions: {base['params']} and {new['params']}.")
    out.table("Recall and precision by class, worst change first", comparison.by_class, "comparison.csv", headline=True)
    out.table("Objects whose verdict changed", comparison.changes, "changes.csv")
