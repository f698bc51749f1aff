"""Check all of params.yaml before any stage works. It is a process apart, so no stage depends on the others' params."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from whymiss.boxes.params import AnchorParams
from whymiss.classifier.params import GradcamParams, SplitParams, TrainParams
from whymiss.crowd.params import FeatureParams, MrfParams, RegressorParams
from whymiss.datasets.params import BoxSource, ClassSource, CrowdSource
from whymiss.detectors.params import DetectorParams
from whymiss.errors import exit_on_bad_input
from whymiss.files import read_yaml
from whymiss.misses.params import MissParams
from whymiss.settings import Settings, validated


class Runtime(Settings):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"


class Params(Settings):
    tinyimagenet: ClassSource
    split: SplitParams
    train: TrainParams
    gradcam: GradcamParams
    coco: BoxSource
    anchors: AnchorParams
    detectors: Annotated[dict[str, DetectorParams], Field(min_length=1)]
    misses: MissParams
    crowd: CrowdSource
    features: FeatureParams
    regressor: RegressorParams
    mrf: MrfParams
    runtime: Runtime

    @field_validator("detectors")
    @classmethod
    def _plain_names(cls, detectors: dict[str, DetectorParams]) -> dict[str, DetectorParams]:
        if odd := [name for name in detectors if not re.fullmatch(r"\w[\w-]*", name)]:
            raise ValueError(f"{odd[0]!r} names a stage and a folder, so it may hold only letters, digits, _ and -")
        return detectors


if __name__ == "__main__":
    with exit_on_bad_input():
        validated(Params, read_yaml(Path("params.yaml")), "params.yaml: ")
