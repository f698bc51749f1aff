"""Turning a `source` setting into files on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from whymiss.datasets.archive import is_archive, unpack
from whymiss.datasets.download import download
from whymiss.datasets.params import Descriptor
from whymiss.errors import InputError
from whymiss.files import read_yaml
from whymiss.settings import validated


class Source(NamedTuple):
    name: str
    path: Path


def open_source(source: Path, folder: Path, write_sample: Callable[[Path], None]) -> Source | None:
    """The user's own files where they lie, or whatever was unpacked or generated in `folder`. None if it is off."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if is_archive(source):
        unpack(source, folder / "files")
        return Source(source.name, folder / "files")
    if source.suffix not in (".yaml", ".yml"):
        return Source(source.resolve().name, source)
    content = read_yaml(source)
    if "kind" not in content:
        raise InputError(
            f"{source}: not a source descriptor (it has no `kind`). For a YOLO data set, give the folder that holds "
            "the labels and images, so that DVC notices when they change"
        )
    descriptor = validated(Descriptor, content, f"{source}: ")
    if descriptor.kind == "none":
        return None
    if descriptor.kind == "sample":
        write_sample(folder / "sample")
        return Source("sample", folder / "sample")
    download(descriptor, folder / "files")
    return Source(descriptor.name, folder / "files")
