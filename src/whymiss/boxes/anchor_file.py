"""Fitted anchors as they are stored."""

from pathlib import Path
from typing import NamedTuple

from whymiss.files import read_stored, write_stored

VERSION = 1


class AnchorSet(NamedTuple):
    """Widths and heights as fractions of the image's (`stretch`), or both of its longer side (`letterbox`)."""

    shapes: list[list[float]]
    resize: str = "stretch"


def save_anchors(anchors: AnchorSet, path: Path) -> None:
    write_stored(path, "anchors", VERSION, anchors._asdict())


def load_anchors(path: Path) -> AnchorSet | None:
    """None stands for the detector's own fixed anchors."""
    content = read_stored(path, "anchors", VERSION)
    return AnchorSet(**content) if content["shapes"] else None
