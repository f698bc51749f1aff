"""What the box statistics say and write."""

import pandas as pd

from whymiss.boxes.stats import PROBLEMS, BoxStats
from whymiss.output import Output
lazy from whymiss.boxes.stats_charts import classes_chart, shapes_chart

MOST_CASES = 10_000  # of each kind, in problems.csv


def write_stats(stats: BoxStats, out: Output) -> None:
    table, used = stats.table, stats.by_class[stats.by_class.boxes > 0]
    images = f"on {len(table.images):,} images" if table.grouped else "(the format does not say on how many images)"
    findings = [f"{len(table.boxes):,} boxes of {len(used):,} classes {images}."]
    if len(used) > 1:
        (first, most), (last, fewest) = used[["class", "boxes"]].iloc[[0, -1]].to_numpy()
        findings.append(f"The commonest class is “{first}” ({most:,}), and the rarest “{last}” ({fewest:,}).")
    if unsized := len(table.boxes) - len(stats.shapes):
        findings.append(f"{unsized:,} boxes have no shape to show: their images' sizes are unknown. Give the pictures.")
    problems = ", ".join(f"{kind.replace('_', ' ')} ({len(each.cases):,})" for kind, each in stats.problems.items())
    findings.append(f"Worth a look: {problems}." if problems else "No problems were found.")
    splits = {f"images in {name}": len(rows) for name, rows in table.splits.items()}
    out.begin("Boxes", table.name, findings, {"pictures": str(table.image_root or "not at hand"), **splits})
    out.table("Boxes by class", used, "classes.csv", headline=True)
    if stats.problems:
        rows = [
            (kind, len(problem.cases), PROBLEMS[kind], "; ".join(problem.examples(2)))
            for kind, problem in stats.problems.items()
        ]
        out.table("Problems", pd.DataFrame(rows, columns=["problem", "count", "meaning", "examples"]), headline=True)
    if not out.folder:
        return
    cases = [(kind, case) for kind, problem in stats.problems.items() for case in problem.examples(MOST_CASES)]
    out.table("Cases to look at", pd.DataFrame(cases, columns=["problem", "case"]), "problems.csv")
    out.figure("classes.png", classes_chart(used), "The count of each class")
    if len(stats.shapes):
        out.figure("shapes.png", shapes_chart(stats.shapes), "Width and height, each divided by the image's")
