"""Fetch or generate the classifier's pictures, and decode them once."""

from pathlib import Path
from tempfile import TemporaryDirectory

from stages.common import DATA, Skipped, params, stage
from whymiss.datasets.classes import save_class_set
from whymiss.datasets.formats.class_folders import read_class_folders
from whymiss.datasets.params import ClassSource
from whymiss.datasets.sample.classes import write_sample
from whymiss.datasets.source import open_source

folder = DATA / "prepared/classes"
with stage(folder), TemporaryDirectory(dir=folder) as unpacked:
    settings = params("tinyimagenet", ClassSource)
    if not (source := open_source(settings.source, Path(unpacked), write_sample)):
        raise Skipped("tinyimagenet.source turns the classifier study off")
    save_class_set(read_class_folders(source.path, source.name, settings.image_size), folder)
