"""Split the classifier's pictures into training and validation."""

from stages.common import DATA, RESULTS, needs, params, stage
from whymiss.classifier.params import SplitParams
from whymiss.classifier.split import save_split, split_pictures
from whymiss.datasets.classes import load_class_set

with stage(RESULTS / "split"):
    data = load_class_set(needs(DATA / "prepared/classes"))
    is_val = split_pictures(data, params("split", SplitParams))
    save_split(is_val, RESULTS / "split/split.json")
    print(f"{data.name}: {(~is_val).sum():,} training and {is_val.sum():,} validation pictures")
