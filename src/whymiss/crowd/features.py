"""The features of a whole data set, on disk."""

import shutil
from pathlib import Path

import torch

from whymiss.cache import cache_entry
from whymiss.crowd.backbone import Backbone
from whymiss.crowd.feature_set import VERSION, save_index
from whymiss.crowd.params import FeatureParams
from whymiss.crowd.patches import cell_counts, cell_grid
from whymiss.datasets.crowds import CrowdSet
from whymiss.files import code_key, key_of
from whymiss.images import load_image, read_ahead, read_header
from whymiss.progress import track
from whymiss.team import ALONE, Team
from whymiss.weights import save_tensors


def extract_features(
    data: CrowdSet, params: FeatureParams, folder: Path, device: str = "auto", team: Team = ALONE
) -> None:
    """Pictures are done in the per-user cache, so a run that is killed loses only the one in hand."""
    backbone = Backbone(params, device)
    weights = [key_of(value.numpy().tobytes()) for value in backbone.state.values()]
    key = key_of(
        params,
        backbone.dtype,
        weights,
        torch.__version__,
        code_key("crowd.backbone", "crowd.patches", "devices", "images"),
    )
    paths = {image.digest: data.root / image.file for image in data.images}
    with team.folder(cache_entry("features", key_of(key, sorted(paths)), keep=False)) as done:
        todo = team.share(team.gather([digest for digest in paths if not (done / f"{digest}.safetensors").exists()])[0])
        pictures = read_ahead(lambda digest: load_image(paths[digest]), todo, depth=1)
        for digest, picture in zip(track(todo, "Features", len(todo)), pictures, strict=True):
            features = {"features": backbone.features(picture)}
            save_tensors(done / f"{digest}.safetensors", "crowd features", VERSION, features, {})
        team.wait()
        if team.leads:
            for digest in paths:
                shutil.copyfile(done / f"{digest}.safetensors", folder / f"{digest}.safetensors")
            save_index(data, params, _labels(data, params), backbone.state, folder)


def _labels(data: CrowdSet, params: FeatureParams) -> list[torch.Tensor]:
    sizes = [read_header(data.root / image.file)[:2] for image in data.images]
    cells = [
        cell_counts(image.points, size, cell_grid(size, params)) for image, size in zip(data.images, sizes, strict=True)
    ]
    return [torch.from_numpy(counts) for counts in cells]
