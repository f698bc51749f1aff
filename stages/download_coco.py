"""Fetch or generate the labelled boxes, check their pictures, and choose the splits."""

from stages.common import DATA, Skipped, params, stage
from whymiss.datasets.labels import read_boxes
from whymiss.datasets.params import BoxSource
from whymiss.datasets.pictures import check_pictures, digest_pictures
from whymiss.datasets.prepared import save_prepared
from whymiss.datasets.sample.scenes import write_sample
from whymiss.datasets.source import open_source
from whymiss.datasets.splits import choose_splits

folder = DATA / "prepared/boxes"
with stage(folder):
    settings = params("coco", BoxSource)
    if not (source := open_source(settings.source, folder, write_sample)):
        raise Skipped("coco.source turns the box and miss studies off")
    # Pictures outside `source` and `images` would not be deps, so none are sought there.
    table = read_boxes(source.path, settings.images if settings.images.name != "none.yaml" else None, look_around=False)
    table.name = source.name
    check_pictures(table, pixels=True)
    digest_pictures(table)
    splits = choose_splits(table, settings.train_split, settings.eval_split, settings.eval_fraction, settings.seed)
    save_prepared(table, splits, folder)
    print(f"{table.name}: {splits.description}")
