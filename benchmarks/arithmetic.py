"""How much of the machine's arithmetic a network uses."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.nn.functional import conv2d
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import timed
from whymiss.devices import pick_device, pick_dtype

DEVICE = pick_device()


@cache
def peak(dtype: torch.dtype) -> float:
    """Operations a second in a large product of matrices.

    It is tried as a 1 x 1 convolution too, since on some processors the library behind those is far the quicker.
    """
    size = 8192 if DEVICE.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=DEVICE).to(dtype)
    maps = matrix.view(1, 64, -1, size).permute(0, 3, 1, 2)
    ways = (lambda: (matrix @ matrix)[0, 0].item(), lambda: conv2d(maps, matrix[..., None, None])[0, 0, 0, 0].item())
    return 2 * size**3 / min(timed(way)[0] for way in ways for _ in range(8))


def operations(work: Callable[..., Any], *arguments: Any) -> int:
    with FlopCounterMode(display=False) as counter:
        work(*arguments)
    return counter.get_total_flops()


def share(count: float, seconds: float, precision: str) -> str:
    dtype = pick_dtype(precision, DEVICE)
    name = str(dtype).removeprefix("torch.")
    return f"{count / seconds / peak(dtype):.0%} of the {name} peak of {peak(dtype) / 1e9:,.0f} GFLOPS"
