"""Which detector to load, and how."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whymiss.detectors.trace import FLOOR
from whymiss.files import read_stored, write_stored

VERSION = 1


@dataclass(frozen=True)
class DetectorSpec:
    name: str
    weights: str | None = None
    classes: list[str] | None = None
    arguments: dict[str, Any] = field(default_factory=dict)  # for the builder, the function or YOLO's `predict`
    config_file: str | None = None  # detectron2's
    opts: list[str] = field(default_factory=list)
    score_floor: float = FLOOR
    precision: str = "float32"
    trust_weights: bool = False


def save_spec(spec: DetectorSpec, fingerprint: str, path: Path) -> None:
    write_stored(path, "detector spec", VERSION, {"spec": vars(spec), "fingerprint": fingerprint})


def load_spec(path: Path) -> tuple[DetectorSpec, str]:
    content = read_stored(path, "detector spec", VERSION)
    return DetectorSpec(**content["spec"]), content["fingerprint"]


def parse_arguments(given: dict[str, str]) -> dict[str, Any]:
    """Values are Python literals where they read as one, and else text."""

    def value(text: str) -> Any:
        try:
            return ast.literal_eval({"true": "True", "false": "False", "null": "None"}.get(text, text))
        except ValueError, SyntaxError:
            return text

    return {name: value(text) for name, text in given.items()}
