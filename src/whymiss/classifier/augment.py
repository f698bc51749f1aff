"""Augmentation of a whole batch at once, on its device. Batches are [N, C, side, side], normalised.

Chance is drawn on the CPU, so that a seed gives the same pictures on any device.
"""

import torch
from torch.nn import functional

from whymiss.devices import sent


def flip_and_shift(images: torch.Tensor, flip: torch.Tensor, shift: int) -> torch.Tensor:
    """Mirror the images where `flip`, then reflect-pad each by `shift` and crop it back at a random place."""
    count, _, side, _ = images.shape
    places = torch.arange(side) + torch.randint(-shift, shift + 1, (2, count, 1))
    places = (side - 1) - ((side - 1) - places.abs()).abs()
    places[0] = (torch.arange(count)[:, None] * side + places[0]) * side
    places[1] = torch.where(flip[:, None], side - 1 - places[1], places[1])
    rows, columns = sent(places, images.device)
    index = (rows[:, :, None] + columns[:, None, :]).flatten()
    return (
        images.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, index).view(count, side, side, -1).permute(0, 3, 1, 2)
    )


def cut_out(images: torch.Tensor, chance: float) -> torch.Tensor:
    """Fill a square of half the side with the mean, which after normalising is 0."""
    count, _, side, _ = images.shape
    offsets = torch.arange(side) - torch.randint(side - side // 2 + 1, (2, count, 1))
    rows, columns = sent((offsets >= 0) & (offsets < side // 2) & (torch.rand(count, 1) < chance), images.device)
    return images * ~(rows[:, None, :, None] & columns[:, None, None, :])


def shrunk(images: torch.Tensor, scale: float) -> torch.Tensor:
    if scale < 1:
        images = functional.interpolate(images, round(scale * images.shape[-1]), mode="bilinear", antialias=True)
    return images.contiguous(memory_format=torch.channels_last)


def zoomed(images: torch.Tensor, scale: float) -> torch.Tensor:
    """Reach `scale` partly by cropping and partly by shrinking, so that objects are seen at their true size too."""
    side = images.shape[-1]
    kept = int(torch.randint(round(scale * side), side + 1, ()))
    top, left = torch.randint(side - kept + 1, (2,)).tolist()
    return shrunk(images[:, :, top : top + kept, left : left + kept], round(scale * side) / kept)


def augment(images: torch.Tensor, flip: torch.Tensor, shift: int, cutout: float, scale: float) -> torch.Tensor:
    images = flip_and_shift(images, flip, min(shift, images.shape[-1] - 1))
    if cutout:
        images = cut_out(images, cutout)
    return zoomed(images, scale) if scale < 1 else shrunk(images, 1)
