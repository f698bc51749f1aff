"""Charts of the miss study."""

import pandas as pd
from matplotlib.figure import Figure

from whymiss.charts import literal, new_chart
from whymiss.misses.mechanisms import MECHANISMS


def mechanisms_chart(groups: dict[str, pd.DataFrame], by: str, most: int = 15) -> Figure:
    """Stacked bars of misses, with one panel per detector."""
    missed = pd.concat(groups.values()).groupby(by, sort=False).misses.sum()
    names = list(missed.index if by == "size" else missed.nlargest(most).index)
    size = (max(6.4, 4 * len(groups)), max(3, 1.6 + 0.28 * len(names)))
    figure, (panels,) = new_chart(1, len(groups), size, sharex=True, sharey=True, squeeze=False)
    handles = {}
    for axes, (detector, frame) in zip(panels, groups.items(), strict=True):
        counts = frame.set_index(by).reindex(names, fill_value=0)
        start = 0 * counts.misses
        for name in (name for name in MECHANISMS if name in counts):
            handles[name] = axes.barh(range(len(names)), counts[name], left=start, color=MECHANISMS[name].colour)
            start = start + counts[name]
        axes.set(title=literal(detector), xlabel="misses", xlim=(0, None))
    panels[0].set_xlim(0, 1.05 * max(1, *(frame.misses.max() for frame in groups.values())))
    panels[0].set_yticks(range(len(names)), map(literal, names))
    panels[0].set(ylabel=by, ylim=(len(names) - 0.4, -0.6))
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=5, frameon=False, fontsize=8)
    return figure


def sweep_chart(sweeps: dict[str, pd.DataFrame], score: float) -> Figure:
    figure, (panels,) = new_chart(1, len(sweeps), (max(6.4, 4.5 * len(sweeps)), 4), sharey=True, squeeze=False)
    for axes, (detector, sweep) in zip(panels, sweeps.items(), strict=True):
        names = [name for name in MECHANISMS if name in sweep]
        colours = [MECHANISMS[name].colour for name in names]
        axes.stackplot(sweep.score, sweep[names].T, labels=names, colors=colours)
        axes.plot(sweep.score, sweep.false_positives, color="black", label="false positives")
        axes.axvline(score, color="black", linestyle=":", linewidth=1)
        axes.set(title=literal(detector), xlabel="score threshold")
    # At the lowest scores, false positives would dwarf all else.
    top = max(max(1, *sweep.misses, *sweep.false_positives[sweep.score >= score]) for sweep in sweeps.values())
    panels[0].set(ylabel="misses (stacked) and false positives", ylim=(0, 1.2 * top))
    legend = max((axes.get_legend_handles_labels() for axes in panels), key=lambda pair: len(pair[1]))
    figure.legend(*legend, loc="outside upper center", ncols=6, frameon=False, fontsize=8, columnspacing=1)
    return figure
