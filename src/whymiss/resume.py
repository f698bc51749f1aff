"""Epochs that survive a killed run."""

from collections.abc import Iterator
from typing import Any

import torch

from whymiss.cache import cache_entry
from whymiss.files import key_of, replacing
from whymiss.progress import say


def epochs(count: int, seed: int, key: str, parts: list[Any], log: list[dict[str, float]]) -> Iterator[int]:
    """Yield the epochs that are still to do, saving `parts` (anything with a state dict) and `log` after each.

    `key` names all that the result depends on. Each epoch seeds torch anew, so a resumed run equals an unbroken one.
    """
    with cache_entry("training", key_of(key, torch.__version__), keep=False) as folder:
        path, start = folder / "state.pt", 0
        if path.exists():
            start, log[:], states = torch.load(path, map_location="cpu", weights_only=True)
            for part, state in zip(parts, states, strict=True):
                part.load_state_dict(state)
            say(f"Resuming after epoch {start}")
        for epoch in range(start, count):
            torch.manual_seed(int(key_of(seed, epoch)[:8], 16))
            yield epoch
            with replacing(path) as partial:
                torch.save((epoch + 1, log, [part.state_dict() for part in parts]), partial)
