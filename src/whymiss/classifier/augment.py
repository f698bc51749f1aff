"""Augmentation of a whole batch at once, on its device. Batches are [N, C, side, side], normalised."""

import torch
from torch.nn import functional


def flip_and_shift(images: torch.Tensor, flip: torch.Tensor, shift: int) -> torch.Tensor:
    """Mirror the images where `flip`, then reflect-pad each by `shift` and crop it back at a random place."""
    count, _, side, _ = images.shape
    places = torch.arange(side) + torch.randint(-shift, shift + 1, (2, count, 1))
    rows, columns = (side - 1) - ((side - 1) - places.abs()).abs()
    columns = torch.where(flip[:, None], side - 1 - columns, columns)
    index = (torch.arange(count)[:, None, None] * side + rows[:, :, None]) * side + columns[:, None, :]
    pixels = images.permute(0, 2, 3, 1).flatten(0, 2)
    return pixels.index_select(0, index.flatten().to(images.device)).view(count, side, side, -1).permute(0, 3, 1, 2)


def cut_out(images: torch.Tensor, chance: float) -> torch.Tensor:
    """Fill a square of half the side with the mean, which after normalising is 0."""
    count, _, side, _ = images.shape
    offsets = torch.arange(side) - torch.randint(side - side // 2 + 1, (2, count, 1))
    rows, columns = (offsets >= 0) & (offsets < side // 2)
    hole = rows[:, :, None] & columns[:, None, :] & (torch.rand(count, 1, 1) < chance)
    return images * ~hole[:, None].to(images.device)


def augment(images: torch.Tensor, flip: torch.Tensor, shift: int, cutout: float, scale: float) -> torch.Tensor:
    images = flip_and_shift(images, flip, min(shift, images.shape[-1] - 1))
    if cutout:
        images = cut_out(images, cutout)
    if scale < 1:
        images = functional.interpolate(images, round(scale * images.shape[-1]), mode="bilinear", antialias=True)
    return images.contiguous(memory_format=torch.channels_last)
