"""Reading other people's checkpoints without running code from them."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from whymiss.errors import InputError, listing
from whymiss.weights import Tensors, read_tensors

_ARRAY_PARTS = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}
_ARRAY_MODULES = {
    "numpy",
    *(f"numpy.{core}.{name}" for core in ("core", "_core") for name in ("multiarray", "numeric")),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        plain = (module, name) in (("collections", "OrderedDict"), ("_codecs", "encode"))
        if not plain and not (module in _ARRAY_MODULES and name in _ARRAY_PARTS):
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)


def _unpickled(path: Path, trust: bool) -> Any:
    if path.suffix == ".pkl":
        with path.open("rb") as file:
            return (pickle.Unpickler if trust else _ArraysOnly)(file, encoding="latin1").load()
    # torchvision's reference training script saves its command line too.
    with torch.serialization.safe_globals([argparse.Namespace]):
        return torch.load(path, map_location="cpu", weights_only=not trust)


def read_checkpoint(path: Path, trust: bool = False) -> Tensors:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.suffix == ".safetensors":
        return read_tensors(path)[0]
    try:
        state = _unpickled(path, trust)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path}: not a plain checkpoint: it is damaged, or loading it would run code from the file. "
            "If you trust where it came from, add --trust-weights"
        ) from None
    except (RuntimeError, EOFError, LookupError, ValueError, OSError) as error:
        raise InputError(f"{path}: not a checkpoint, or cut short ({str(error).split('.')[0]})") from None
    for key in ("model", "state_dict", "model_state_dict"):
        state = state.get(key, state) if isinstance(state, dict) else state
    if isinstance(state, torch.nn.Module):
        state = state.state_dict()
    items = state.items() if isinstance(state, dict) else ()
    tensors = {str(key): torch.as_tensor(value) for key, value in items if isinstance(value, torch.Tensor | np.ndarray)}
    if not tensors:
        raise InputError(f"{path}: found no weights, neither at the top nor under `model` or `state_dict`")
    # DistributedDataParallel, torch.compile and Lightning each put a name in front.
    while any(all(key.startswith(prefix) for key in tensors) for prefix in ("module.", "_orig_mod.", "model.")):
        tensors = {key.partition(".")[2]: value for key, value in tensors.items()}
    return tensors


def load_into(model: torch.nn.Module, state: Tensors, path: Path, expected: str) -> None:
    """All of the model's weights or none: one left at random would be blamed on the detector."""
    own = model.state_dict()
    misfits = [
        f"{key} is {tuple(value.shape)} in the file and {tuple(own[key].shape)} in the model"
        for key, value in state.items()
        if key in own and value.shape != own[key].shape
    ]
    if misfits:
        raise InputError(f"{path} does not fit {expected}: {listing(misfits, 1)}. Check the classes and architecture")
    try:
        result = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit {expected}: {' '.join(str(error).split())[:300]}") from None
    # Frozen batch norm counts no batches, and detectron2 once stored constants with the weights.
    harmless = ("num_batches_tracked", "pixel_mean", "pixel_std", "cell_anchors")
    for problem, keys in (("lacks", result.missing_keys), ("also has", result.unexpected_keys)):
        if keys := [key for key in keys if not any(word in key for word in harmless)]:
            raise InputError(f"{path} is for another architecture than {expected}: it {problem} {listing(keys, 2)}")
