"""Fitted anchors for torchvision, whose own generator builds only sizes x ratios."""

from collections.abc import Sequence

import torch
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList


class FittedAnchors(AnchorGenerator):
    """All k shapes on each of `levels` feature maps.

    `fractions` are widths and heights, of the image's own (`stretch`) or both of its longer side (`letterbox`).
    """

    def __init__(self, fractions: Sequence[Sequence[float]], levels: int, resize: str = "stretch") -> None:
        super().__init__(sizes=((1,) * len(fractions),) * levels, aspect_ratios=((1.0,),) * levels)
        self.fractions, self.resize = [list(shape) for shape in fractions], resize

    def forward(self, image_list: ImageList, feature_maps: list[torch.Tensor]) -> list[torch.Tensor]:
        device, padded = feature_maps[0].device, image_list.tensors.shape[-2:]
        grids = [list(level.shape[-2:]) for level in feature_maps]
        strides = [[padded[0] // rows, padded[1] // columns] for rows, columns in grids]
        anchors = []
        for height, width in image_list.image_sizes:
            sides = (width, height) if self.resize == "stretch" else (max(width, height),) * 2
            half = torch.tensor(self.fractions, device=device) * torch.tensor(sides, device=device) / 2
            self.cell_anchors = [torch.cat([-half, half], dim=1)] * len(grids)
            anchors.append(torch.cat(self.grid_anchors(grids, strides)))
        return anchors
