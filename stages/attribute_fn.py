"""Name the mechanism behind every miss of every detector."""

from contextlib import ExitStack

from stages.common import DATA, METRICS, PLOTS, RESULTS, needs, params, stage, write_metrics
from whymiss.datasets.prepared import load_prepared
from whymiss.misses.dump import load_dump
from whymiss.misses.output import write_misses
from whymiss.misses.params import MissParams
from whymiss.misses.store import FILE, open_store
from whymiss.misses.study import MissStudy
from whymiss.output import Output

results, plots, metrics = RESULTS / "misses", PLOTS / "misses", METRICS / "misses.json"
with stage(results, plots, metrics), Output(results, plots) as out, ExitStack() as stores:
    settings, studies = params("misses", MissParams), []
    table, splits = load_prepared(needs(DATA / "prepared/boxes"))
    for name in params("detectors", dict[str, object]):  # not from the folder, which keeps removed detectors' outs
        store = stores.enter_context(open_store(needs(RESULTS / "evidence" / name) / FILE))
        studies.append(MissStudy(name, load_dump(table.subset(splits.evaluation), store), store, settings))
    write_misses(studies, out, nested=True)
    write_metrics(metrics, {study.name: study.metrics() for study in studies})
