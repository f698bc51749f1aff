"""Run the frozen backbone over every crowd picture."""

from stages.common import DATA, RESULTS, device, needs, params
from stages.shared import shared_stage
from whymiss.crowd.params import FeatureParams
from whymiss.datasets.crowds import load_crowd_set
from whymiss.process import expect_any_size
lazy from whymiss.crowd.features import extract_features

expect_any_size()
folder = RESULTS / "crowd_features"
with shared_stage(folder) as team:
    settings = params("features", FeatureParams)
    extract_features(load_crowd_set(needs(DATA / "prepared/crowds")), settings, folder, device(), team)
