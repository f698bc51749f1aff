"""Fetch or generate the crowd pictures, and read their head points."""

from stages.common import DATA, Skipped, params, stage
from whymiss.datasets.crowds import save_crowd_set
from whymiss.datasets.formats.points import read_crowds
from whymiss.datasets.params import CrowdSource
from whymiss.datasets.sample.crowds import write_sample
from whymiss.datasets.source import open_source

folder = DATA / "prepared/crowds"
with stage(folder):
    settings = params("crowd", CrowdSource)
    if not (source := open_source(settings.source, folder, write_sample)):
        raise Skipped("crowd.source turns the crowd study off")
    data = read_crowds(source.path, source.name, settings.part)
    save_crowd_set(data, folder)
    print(f"{data.name}: {len(data.images):,} pictures, {sum(len(image.points) for image in data.images):,} heads")
