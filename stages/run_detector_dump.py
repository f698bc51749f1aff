"""Trace one detector on the evaluation split, and keep the evidence."""

import sys

from stages.common import DATA, RESULTS, device, needs, params, stage
from whymiss.cache import cache_entry
from whymiss.datasets.prepared import load_prepared
from whymiss.detectors.params import DetectorParams
from whymiss.detectors.spec import load_spec
from whymiss.devices import reuse_freed_memory
from whymiss.files import key_of
from whymiss.misses.dump import dump_evidence, export_dump
from whymiss.misses.running import RunningDetector
from whymiss.misses.store import FILE, open_store

reuse_freed_memory()
name = sys.argv[1]
folder = RESULTS / "evidence" / name
with stage(folder):
    class_map = params("detectors", dict[str, DetectorParams])[name].class_map
    spec, fingerprint = load_spec(needs(RESULTS / "detectors" / name) / "detector.json")
    table, splits = load_prepared(DATA / "prepared/boxes")
    detector = RunningDetector(spec, device(), known_as=fingerprint)
    # The cache outlives this stage's out, so a killed run resumes, and new labels redo only their own images.
    with cache_entry("evidence", key_of(fingerprint, table.name), keep=True) as kept, open_store(kept / FILE) as store:
        dump = dump_evidence(table.subset(splits.evaluation), detector, store, class_map)
        export_dump(dump, store, folder / FILE)
