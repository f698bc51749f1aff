"""Trace one detector on the evaluation split, and keep the evidence."""

import sys

from stages.common import DATA, RESULTS, device, needs, params
from stages.shared import shared_stage
from whymiss.datasets.prepared import load_prepared
from whymiss.detectors.params import DetectorParams
from whymiss.detectors.spec import load_spec
from whymiss.misses.running import RunningDetector
from whymiss.misses.shards import dump_to_file
from whymiss.misses.store import FILE
from whymiss.process import expect_any_size

expect_any_size()
name = sys.argv[1]
folder = RESULTS / "evidence" / name
with shared_stage(folder) as team:
    class_map = params("detectors", dict[str, DetectorParams])[name].class_map
    spec, fingerprint = load_spec(needs(RESULTS / "detectors" / name) / "detector.json")
    table, splits = load_prepared(DATA / "prepared/boxes")
    detector = RunningDetector(spec, device(), known_as=fingerprint)
    dump_to_file(table.subset(splits.evaluation), detector, class_map, folder / FILE, team)
