"""What the crowd study says and draws."""

import numpy as np
from matplotlib.figure import Figure

from whymiss.charts import literal, new_chart
from whymiss.colours import GREY
from whymiss.crowd.study import CrowdStudy
from whymiss.drawing import captioned, heat_overlay, sheet
from whymiss.images import load_image
from whymiss.output import Output

WORST = 6


def _counts_chart(study: CrowdStudy) -> Figure:
    figure, axes = new_chart()
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
    axes.plot(study.counts.true, study.counts.predicted, "o", alpha=0.7, markersize=5)
    axes.set(title="Predicted against true counts", xlabel="true count", ylabel="predicted count")
    return figure


def _grids_chart(study: CrowdStudy, row: int) -> Figure:
    prediction, smoothed = study.tests[row]
    grids = {"True": prediction.truth, "Before the MRF": prediction.grid.counts, "After the MRF": smoothed}
    figure, panels = new_chart(1, 3, (10, 3.2), sharey=True)
    for axes, (title, grid) in zip(panels, grids.items(), strict=True):
        shown = axes.imshow(grid, vmin=0, vmax=max(1, *(each.max() for each in grids.values())), cmap="inferno")
        axes.set(title=f"{title}: {prediction.grid.total(grid):,.0f}", xlabel="column")
    panels[0].set_ylabel("row")
    figure.colorbar(shown, ax=panels, label="heads", shrink=0.8)
    figure.suptitle(literal(study.counts.file[row], 80), size=10)
    return figure


def write_crowds(study: CrowdStudy, settings: dict[str, object], out: Output) -> None:
    metrics, counts = study.metrics(), study.counts
    folds = counts.fold.nunique()
    moved = (counts.predicted - counts.before_mrf).abs()
    findings = [
        f"Counts are off by {metrics['mae']:.1f} heads on average (RMSE {metrics['rmse']:.1f}) on {len(counts):,} test "
        f"pictures{f' in {folds} folds' * (folds > 1)}. Always guessing the mean is off by {study.baseline_mae:.1f}.",
        f"The MRF takes the error from {metrics['mae_before_mrf']:.1f} to {metrics['mae']:.1f}."
        if moved.any()
        else "No setting of the MRF clearly beat no smoothing on the validation pictures, so none is applied.",
    ]
    chosen = study.chosen._asdict() if study.chosen else "no smoothing"
    out.begin("Crowds", study.data.name, findings, settings | {"chosen": chosen})
    errors = (counts.predicted - counts.true).abs().to_numpy()
    worst = np.argsort(-errors, kind="stable")
    out.table("Counts, worst first", counts.iloc[worst, :5].round(2), "counts.csv")
    out.table("The MRF's settings on validation pictures", study.trials, "mrf_trials.csv")
    out.csv(
        "counts.csv",
        counts[["true", "predicted"]].add_suffix("_count").round(1).assign(data=study.data.name),
        chart=True,
    )
    out.figure("counts.png", _counts_chart(study), "Each point is a test picture")
    shown = int(moved.argmax() if moved.any() else counts.true.argmax())
    out.figure("grids.png", _grids_chart(study, shown), "The grid before and after smoothing", chart=False)
    tiles = []
    for row in worst[:WORST]:
        picture, heat = load_image(study.data.root / counts.file[row]), study.tests[row][1]
        picture.thumbnail((384, 320))
        lines = (
            f"True {counts.true[row]:,.0f}, predicted {counts.predicted[row]:,.0f}",
            f"{study.data.name}: {counts.file[row]}",
        )
        tiles.append(captioned(heat_overlay(picture, heat / max(heat.max(), 1)), *lines))
    out.picture("worst.jpg", sheet([tiles[start : start + 3] for start in range(0, len(tiles), 3)]), "The worst counts")
