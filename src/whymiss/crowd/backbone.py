"""Features of a picture from a frozen network: one pass over all of it, or one per patch as published."""

from itertools import pairwise, product

import numpy as np
import torch
from PIL import Image
from torch.fx.experimental.optimization import fuse
from torch.nn.functional import adaptive_avg_pool2d

from whymiss.crowd.params import FeatureParams
from whymiss.crowd.patches import STRIDE, cell_grid
from whymiss.devices import normalised, pick_device, pick_dtype
from whymiss.weights import Tensors, timm_model

TILE = 2048  # pixels: a larger picture goes through in pieces, which bounds memory
HALO = 128  # the surroundings that each piece is given


class Backbone:
    def __init__(self, params: FeatureParams, device: str = "auto", state: Tensors | None = None) -> None:
        """With `state`, nothing is fetched."""
        self.params, self.device = params, pick_device(device)
        self.dtype = pick_dtype(params.precision, self.device)
        options = {"features_only": True, "out_indices": params.taps} if params.method == "dense" else {}
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            network = timm_model(params.backbone, params.pretrained and not state, **options)
        if state:
            network.load_state_dict(state)
        self.state: Tensors = network.state_dict()
        self.mean, self.std = network.pretrained_cfg["mean"], network.pretrained_cfg["std"]
        self.network = fuse(network.eval()).to(self.device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def features(self, image: Image.Image) -> torch.Tensor:
        """[rows, columns, channels], for cells or for patches."""
        grid = cell_grid(image.size, self.params)
        return (self._dense if self.params.method == "dense" else self._patches)(image, *grid)

    def _inputs(self, pixels: np.ndarray) -> torch.Tensor:
        return normalised(torch.from_numpy(pixels).to(self.device), self.mean, self.std).to(self.dtype)

    def _patches(self, image: Image.Image, rows: int, columns: int) -> torch.Tensor:
        image = image.resize((columns * STRIDE, rows * STRIDE), Image.Resampling.BICUBIC)
        corners = list(product(range(0, image.height - STRIDE, STRIDE), range(0, image.width - STRIDE, STRIDE)))
        outputs = []
        for start in range(0, len(corners), 8):
            patches = [image.crop((x, y, x + 2 * STRIDE, y + 2 * STRIDE)) for y, x in corners[start : start + 8]]
            pixels = np.stack([np.array(patch.resize((224, 224), Image.Resampling.BICUBIC)) for patch in patches])
            outputs.append(self.network(self._inputs(pixels)).float().cpu())
        return torch.cat(outputs).view(rows - 1, columns - 1, -1)

    def _dense(self, image: Image.Image, rows: int, columns: int) -> torch.Tensor:
        features = torch.cat([self._view(image, rows, columns, cell) for cell in self.params.views], dim=2)
        # The square root keeps a few very strong responses from ruling the regressor.
        return features.abs().sqrt_().copysign_(features)

    def _view(self, image: Image.Image, rows: int, columns: int, cell: int) -> torch.Tensor:
        """The mean of each tap over each cell, with the picture resized to `cell` pixels a cell."""
        scale = np.array([image.width / columns, image.height / rows] * 2)
        strips = []
        for (top, bottom), kept_rows in _pieces(rows, cell):
            strip = []
            for (left, right), kept_columns in _pieces(columns, cell):
                box = np.minimum(scale * (left, top, right, bottom), image.size * 2).tolist()
                piece = image.resize(((right - left) * cell, (bottom - top) * cell), Image.Resampling.BICUBIC, box)
                taps = self.network(self._inputs(np.array(piece)[None]))
                pooled = [adaptive_avg_pool2d(tap, (bottom - top, right - left))[0].permute(1, 2, 0) for tap in taps]
                strip.append(torch.cat(pooled, dim=2)[kept_rows, kept_columns].bfloat16().cpu())
            strips.append(torch.cat(strip, dim=1))
        return torch.cat(strips)


def _pieces(cells: int, cell: int) -> list[tuple[tuple[int, int], slice]]:
    """Along one side: the cells that each piece spans with its surroundings, and which of those it stands for."""
    cuts = np.linspace(0, cells, -(-cells * cell // TILE) + 1).astype(int).tolist()
    spans = [
        (max(start - HALO // cell, 0), start, end, min(end + HALO // cell, cells)) for start, end in pairwise(cuts)
    ]
    return [((first, last), slice(start - first, end - first)) for first, start, end, last in spans]
