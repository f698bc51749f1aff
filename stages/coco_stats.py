"""Count the boxes, and the problems among them."""

from stages.common import DATA, METRICS, PLOTS, RESULTS, needs, stage, write_metrics
from whymiss.boxes.stats import box_stats
from whymiss.boxes.stats_output import write_stats
from whymiss.datasets.prepared import load_prepared
from whymiss.output import Output

results, plots, metrics = RESULTS / "stats", PLOTS / "stats", METRICS / "stats.json"
with stage(results, plots, metrics), Output(results, plots) as out:
    table, splits = load_prepared(needs(DATA / "prepared/boxes"))
    stats = box_stats(table)
    write_stats(stats, out)
    out.section.findings.append(f"The splits: {splits.description}.")
    summary = stats.summary()
    write_metrics(metrics, summary | {"classes": len(summary["classes"])})
