"""What the miss study says and writes, for one detector or several side by side."""

from collections.abc import Sequence

import pandas as pd

from whymiss.errors import listing
from whymiss.misses.explorer import draw_misses, explorer
from whymiss.misses.mechanisms import CAUSES, MECHANISMS, NAMES
from whymiss.misses.runs import write_run
from whymiss.misses.study import MissStudy
from whymiss.output import Output
lazy from whymiss.misses.charts import mechanisms_chart, sweep_chart


def _findings(study: MissStudy) -> list[str]:
    summary, misses = study.summary(), len(study.missed)
    said = [
        f"{'It' if misses else study.name} misses {misses:,} of {summary['objects']:,} objects "
        f"({1 - study.recall:.1%}), with {summary['false_positives']:,} false positives. "
        f"AP is {summary['ap']:.3f}, and AP50 {summary['ap50']:.3f}."
    ]
    if misses:
        name = max(study.counts, key=study.counts.__getitem__)
        said[0] = f"{study.counts[name] / misses:.0%} of the misses of {study.name} {MECHANISMS[name].story}. {said[0]}"
    lower = study.sweep[(study.sweep.recovered > 0) & (study.sweep.score <= study.params.score_threshold - 0.0999)]
    if len(lower):
        step = lower.iloc[-1]
        said[0] += (
            f" Lowering its threshold to {step.score:g} would recover {step.recovered:,.0f} of them, and cost "
            f"{step.extra_false_positives:,.0f} more false positives."
        )
    if unknown := study.unknown_classes:
        names = listing(f"{name} ({count:,})" for name, count in unknown.items())
        said.append(f"Not counted: {sum(unknown.values()):,} objects of classes that it does not know: {names}.")
    if empty := int((~study.table.has_area()).sum()):
        said.append(f"Not counted: {empty:,} boxes with no area.")
    return said


def _stacked(frames: dict[str, pd.DataFrame], by: str | None = None) -> pd.DataFrame:
    """One table for all detectors, with the rows of one `by` next to each other."""
    if len(frames) == 1:
        return next(iter(frames.values()))
    table = pd.concat(frames, names=["detector"]).reset_index(level=0)
    return table.iloc[pd.factorize(table[by])[0].argsort(kind="stable")] if by else table


def write_misses(studies: Sequence[MissStudy], out: Output, nested: bool = False, draw: Sequence[str] = ()) -> None:
    """If `nested`, each detector's own files go to a folder with its name. `draw` names misses to draw for sure."""
    first = studies[0]
    for study in studies if out.folder else ():
        prefix = f"{study.name}/" if nested else ""
        wanted = [study.find_miss(annotation) for annotation in draw]
        write_run(study, out, prefix)
        out.section.explorers.append(explorer(study, draw_misses(study, out, prefix, wanted)))
    settings = first.params.model_dump() | {"images": len(first.table.images)}
    settings |= {study.name: study.dump.detector.settings for study in studies}
    out.begin("Misses", first.table.name, [line for study in studies for line in _findings(study)], settings)
    out.section.warnings += [f"{study.name}: " * nested + line for study in studies for line in study.warnings]

    names = [name for name in NAMES if any(name in study.counts for study in studies)]
    table = pd.DataFrame({"mechanism": names})
    for study in studies:
        table[study.name] = [study.counts.get(name, 0) for name in names]
        table[f"{study.name} %"] = (100 * table[study.name] / max(len(study.missed), 1)).round(1)
    table["what to change"] = [MECHANISMS[name].advice for name in names]
    out.table("Misses by mechanism", table, "mechanisms.csv", headline=True)
    causes = pd.DataFrame({study.name: study.misses.cause.value_counts() for study in studies})
    causes = causes.reindex([name for name in CAUSES if name in causes.index]).fillna(0).astype(int)
    if len(causes):
        causes = causes.assign(meaning=causes.index.map(CAUSES)).rename_axis("cause").reset_index()
        out.table("What dropped the calibration misses", causes, headline=True)

    def frames(name: str) -> dict[str, pd.DataFrame]:
        return {study.name: getattr(study, name) for study in studies}

    out.table("By size", _stacked(frames("by_size"), "size"), "by_size.csv" if nested else None, headline=True)
    out.table("By class", _stacked(frames("by_class"), "class"), "by_class.csv" if nested else None)
    out.table("Score threshold sweep", _stacked(frames("sweep")))
    out.table(
        "Labels to check", _stacked(frames("suspect_labels")).sort_values("score", ascending=False, kind="stable")
    )
    if nested:
        sweeps = pd.concat(frames("sweep"), names=["detector"]).reset_index(level=0)
        totals = sweeps.groupby("score")[["misses", "false_positives"]].sum(min_count=len(studies)).dropna().astype(int)
        out.csv("sweep.csv", totals.reset_index().assign(data=first.table.name), chart=True)
    if out.folder and first.params.pictures:
        out.figure("by_size.png", mechanisms_chart(frames("by_size"), "size"), "Mechanisms by object size")
        out.figure("by_class.png", mechanisms_chart(frames("by_class"), "class"), "The classes with most misses")
        chart = sweep_chart(frames("sweep"), first.params.score_threshold)
        out.figure("sweep.png", chart, "What a lower threshold recovers, and what it costs")
        out.section.pictures.sort(key=lambda picture: "pictures/" in picture.file)  # the totals before the examples
