"""Layers that give what torch's own do, sooner on a CPU."""

from functools import cache

import torch
from torch import nn
from torch.nn import functional


@cache
def _reach(side: int, kernel: int, stride: int, padding: int) -> tuple[torch.Tensor, torch.Tensor]:
    """For each output: the input under each of the kernel's taps, and the tap over each input. 0 is none."""
    inputs = torch.arange(1.0, side**2 + 1).view(1, side, side)
    under = functional.unfold(inputs, kernel, padding=padding, stride=stride).T.long()
    taps = torch.arange(1, kernel**2 + 1).expand_as(under)
    return under, under.new_zeros(len(under), side**2 + 1).scatter(1, under, taps)[:, 1:]


def _picked(maps: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """[N * Q, K * C] from maps [N, C, H, W] and places [Q, K], which count from 1."""
    padded = functional.pad(maps.permute(0, 2, 3, 1).flatten(1, 2), (0, 0, 1, 0))
    rows = torch.arange(len(maps))[:, None] * padded.shape[1] + places.flatten()
    return padded.flatten(0, 1).index_select(0, rows.flatten()).view(len(maps) * len(places), -1)


class SmallMapConv2d(nn.Conv2d):
    """Very small maps go through one product of matrices. The kernel is square, and there is no bias.

    The usual code takes up to four times as long on them, and spends most of its arithmetic on the padding.
    """

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        count, _, side, width = maps.shape
        (kernel, _), (stride, _) = self.kernel_size, self.stride
        if kernel == 1:  # torch's own strided 1 x 1 writes out of bounds when it has few channels, and they are last
            return functional.conv2d(maps[:, :, ::stride, ::stride], self.weight)
        largest = 2 * stride if maps.dtype == torch.bfloat16 else 2
        # With few pictures, laying out the weights would cost more than it saves.
        if not maps.is_cpu or side != width or side > largest or count < 32:
            return super().forward(maps)
        under, over = _reach(side, kernel, stride, self.padding[0])
        weight = self.weight.to(maps.dtype)
        if side <= 2:
            outputs = maps.permute(0, 2, 3, 1).flatten(1) @ _picked(weight, over).T
            outputs = outputs.view(count, len(weight), -1).mT.contiguous()
        else:
            outputs = _picked(maps, under) @ weight.permute(0, 2, 3, 1).flatten(1).T
        return outputs.view(count, -1, (side - 1) // stride + 1, len(weight)).permute(0, 3, 1, 2)


class Halve(nn.MaxPool2d):
    """The largest of each 2 x 2. Torch also notes where it lay, which takes far longer, and only a gradient needs."""

    def __init__(self) -> None:
        super().__init__(2, ceil_mode=True)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if maps.requires_grad or maps.shape[2] % 2 or maps.shape[3] % 2:
            return super().forward(maps)
        rows = torch.maximum(maps[:, :, ::2], maps[:, :, 1::2])
        return torch.maximum(rows[..., ::2], rows[..., 1::2])
