"""Epochs that survive a killed run."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import torch

from whymiss.cache import cache_entry
from whymiss.files import code_key, key_of, replacing
from whymiss.progress import say
from whymiss.team import Team


def epochs(count: int, seed: int, key: str, parts: list[Any], log: list[dict[str, float]], team: Team) -> Iterator[int]:
    """Yield the epochs that are still to do, saving `parts` (the model, then its optimisers) and `log` after each.

    `key` names the data, settings and code. Each epoch seeds torch anew, so a resumed run equals an unbroken one.
    """
    weights = [key_of(value.cpu().numpy().tobytes()) for value in parts[0].state_dict().values()]
    key = key_of(key, weights, team.size, torch.__version__, code_key("resume", "team", "devices", "images"))
    with team.folder(cache_entry("training", key, keep=False)) as folder:
        path, start = folder / "state.pt", 0
        if path.exists():
            start, log[:], states = torch.load(path, map_location="cpu", weights_only=True)
            for part, saved in zip(parts, states, strict=True):
                part.load_state_dict(saved)
            say(f"Resuming after epoch {start}")
        for epoch in range(start, count):
            torch.manual_seed(int(key_of(seed, epoch)[:8], 16))
            yield epoch
            if team.leads:
                # Given a path, torch.save would report a full disk as an error of its own.
                state = BytesIO()
                torch.save((epoch + 1, log, [part.state_dict() for part in parts]), state)
                with replacing(path) as partial:
                    partial.write_bytes(state.getbuffer())
