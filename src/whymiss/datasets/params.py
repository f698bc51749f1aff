"""Settings that say where each study's data comes from."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from whymiss.settings import OpenFraction, Seed, Settings


class ClassSource(Settings):
    source: Path
    image_size: Annotated[int, Field(ge=16, le=1024)] = 64


class BoxSource(Settings):
    source: Path
    images: Path
    train_split: str = "auto"
    eval_split: str = "auto"
    eval_fraction: OpenFraction = 0.2
    seed: Seed = 0


class CrowdSource(Settings):
    source: Path
    part: Literal["A", "B"] = "A"


class RemoteFile(Settings):
    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None


class Descriptor(Settings):
    """A file in `data/sources/`."""

    kind: Literal["sample", "download", "none"]
    name: str = "sample"
    files: list[RemoteFile] = Field(default_factory=list)
    images: int | None = None  # how many pictures the files hold: the check where no checksum is published
