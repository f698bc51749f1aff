"""Run the frozen backbone over every crowd picture."""

from stages.common import DATA, RESULTS, device, needs, params, stage
from whymiss.crowd.features import extract_features
from whymiss.crowd.params import FeatureParams
from whymiss.datasets.crowds import load_crowd_set
from whymiss.devices import reuse_freed_memory

reuse_freed_memory()
folder = RESULTS / "crowd_features"
with stage(folder):
    settings = params("features", FeatureParams)
    extract_features(load_crowd_set(needs(DATA / "prepared/crowds")), settings, folder, device())
