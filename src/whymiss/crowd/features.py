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
from whymiss.weights import save_tensors


def extract_features(data: CrowdSet, params: FeatureParams, folder: Path, device: str = "auto") -> None:
    """Pictures are done in the per-user cache, so a run that is killed loses only the one in hand."""
    backbone = Backbone(params, device)
    weights = [key_of(value.numpy().tobytes()) for value in backbone.state.values()]
    key = key_of(params, backbone.dtype, weights, code_key("crowd.backbone", "crowd.patches", "images"))
    paths = {image.digest: data.root / image.file for image in data.images}
    with cache_entry("features", key_of(key, sorted(paths)), keep=False) as done:
        todo = [digest for digest in paths if not (done / f"{digest}.safetensors").exists()]
        pictures = read_ahead(lambda digest: load_image(paths[digest]), todo, depth=1)
        for digest, picture in zip(track(todo, "Features", len(todo)), pictures, strict=True):
            features = {"features": backbone.features(picture)}
            save_tensors(done / f"{digest}.safetensors", "crowd features", VERSION, features, {})
        for digest in paths:
            shutil.move(done / f"{digest}.safetensors", folder / f"{digest}.safetensors")
    sizes = [read_header(data.root / image.file)[:2] for image in data.images]
    cells = [
        cell_counts(image.points, size, cell_grid(size, params)) for image, size in zip(data.images, sizes, strict=True)
    ]
    save_index(data, params, [torch.from_numpy(counts) for counts in cells], backbone.state, folder)
