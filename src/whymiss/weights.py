"""Stored tensors, as safetensors with a versioned header, and pretrained networks from timm."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
lazy import timm

from whymiss.errors import InputError
from whymiss.files import check_format, replacing

Tensors = dict[str, torch.Tensor]


def save_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, torch.Tensor], header: Mapping[str, Any]
) -> None:
    text = json.dumps({"format": kind, "version": version, **header})
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        try:
            save_file(plain, partial, {"whymiss": text})
        except SafetensorError as error:
            raise InputError(f"{path}: could not be written ({error})") from None


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any] | None]:
    """Any safetensors file, with its whymiss header if it has one."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("whymiss", "null"))
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path}: not a safetensors file, or cut short ({error})") from None


def load_tensors(path: Path, kind: str, version: int) -> tuple[Tensors, dict[str, Any]]:
    tensors, header = read_tensors(path)
    check_format(path, header, kind, version)
    assert header is not None
    return tensors, header


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors named `prefix.NAME`, by NAME."""
    return {name.removeprefix(f"{prefix}."): value for name, value in tensors.items() if name.startswith(f"{prefix}.")}


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm network by name, or from a folder as the hub holds it: `local-dir:PATH`."""
    name = name.removeprefix("timm/")
    if ":" not in name and not timm.is_model(name):
        raise InputError(f"{name!r} is not a timm model")
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # the hub's errors share no base class
        raise InputError(f"could not load {name}: {str(error).splitlines()[0]}") from None
