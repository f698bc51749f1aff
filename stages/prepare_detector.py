"""Train one entry of `detectors`, or fetch and check its weights."""

import sys

import numpy as np

from stages.common import DATA, RESULTS, Skipped, device, needs, params
from stages.shared import shared_stage
from whymiss.datasets.prepared import load_prepared, usable
from whymiss.detectors.params import DetectorParams
from whymiss.progress import say
lazy from whymiss.detectors.prepare import prepare_detector

name = sys.argv[1]
folder = RESULTS / "detectors" / name
with shared_stage(folder) as team:
    settings = params("detectors", dict[str, DetectorParams])[name]
    table, splits = load_prepared(needs(DATA / "prepared/boxes"))
    if not table.images.path.any():
        raise Skipped(f"{table.name} has labels but no pictures, so no detector ran; set coco.images")
    say(f"{table.name}: {splits.description}")
    training = table.subset(np.intersect1d(splits.train, usable(table)))
    prepare_detector(settings, training, folder, device(), team)
