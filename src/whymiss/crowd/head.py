"""The regressor from features to counts."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from whymiss.crowd.params import RegressorParams
from whymiss.devices import autocast


class Head(nn.Module):
    """For patches, the published fully connected layers. For cells, all but the first also see their neighbours."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, channels: int, params: RegressorParams, dense: bool) -> None:
        super().__init__()
        self.dense = dense
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.first = nn.Linear(channels, params.hidden[0])
        self.middle = nn.ModuleList(
            nn.Conv2d(before, after, 3, padding=reach, dilation=reach) if dense else nn.Conv2d(before, after, 1)
            for reach, (before, after) in enumerate(pairwise(params.hidden), 1)
        )
        self.last = nn.Linear(params.hidden[-1], 1)

    def forward(
        self, features: torch.Tensor, inside: torch.Tensor, dtype: torch.dtype
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Counts [N, H, W] and the last hidden layer [N, H, W, E], from [N, H, W, C] and its mask [N, H, W]."""
        # Standardising the weights equals standardising the features, at a thousandth of the work.
        weight = self.first.weight / self.spread
        bias, mask = self.first.bias - weight @ self.centre, inside[:, None].to(dtype)
        activation = functional.gelu if self.dense else functional.relu
        with autocast(features.device, dtype):
            hidden = activation(functional.linear(features.to(dtype), weight, bias)).permute(0, 3, 1, 2)
            for layer in self.middle:
                output = activation(layer(hidden * mask))
                hidden = hidden + output if self.dense and output.shape == hidden.shape else output
        hidden = hidden.permute(0, 2, 3, 1).float()
        counts = self.last(hidden)[..., 0]
        return (functional.softplus(counts) if self.dense else counts) * inside, hidden


@torch.no_grad()
def predict(heads: list[Head], features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The heads' mean counts for one picture, and what the first of them saw in each cell."""
    features = features[None].to(heads[0].centre.device, torch.float32)
    outputs = [head.eval()(features, torch.ones_like(features[..., 0]), torch.float32) for head in heads]
    return torch.cat([counts for counts, _ in outputs]).mean(dim=0).clamp(min=0).cpu(), outputs[0][1][0].cpu()
