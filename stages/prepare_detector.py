"""Train one entry of `detectors`, or fetch and check its weights."""

import sys

import numpy as np

from stages.common import DATA, RESULTS, Skipped, device, needs, params, stage
from whymiss.datasets.prepared import load_prepared, usable
from whymiss.detectors.params import DetectorParams
from whymiss.detectors.prepare import prepare_detector
from whymiss.devices import reuse_freed_memory
from whymiss.files import write_json

reuse_freed_memory()
name = sys.argv[1]
folder = RESULTS / "detectors" / name
with stage(folder):
    settings = params("detectors", dict[str, DetectorParams])[name]
    table, splits = load_prepared(needs(DATA / "prepared/boxes"))
    if not table.images.path.any():
        raise Skipped(f"{table.name} has labels but no pictures, so no detector ran; set coco.images")
    print(f"{table.name}: {splits.description}")
    training = table.subset(np.intersect1d(splits.train, usable(table)))
    write_json(folder / "training_log.json", prepare_detector(settings, training, folder, device()))
