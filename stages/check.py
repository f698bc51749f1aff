"""Check all of params.yaml before any stage works. It is a process apart, so no stage depends on the others' params."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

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
    processes: Annotated[int, Field(ge=1, strict=True)]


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

    @model_validator(mode="after")
    def _data_stays_out_of_git(self) -> Self:
        """`dvc exp run` commits any dep in the study that git does not ignore, and `dvc exp push` publishes it."""
        paths = [self.tinyimagenet.source, self.coco.source, self.coco.images, self.crowd.source]
        for path in [*paths, *(entry.weights for entry in self.detectors.values())]:
            place = path.absolute().parent.resolve() / path.name
            ignored = any(place.is_relative_to(Path(folder).resolve()) for folder in ("data", "results"))
            if place.is_relative_to(Path.cwd()) and not ignored and not Path(f"{path}.dvc").exists():
                raise ValueError(f"experiments would commit {path} to git: move it to data/, or `dvc add` it")
        return self


if __name__ == "__main__":
    with exit_on_bad_input():
        validated(Params, read_yaml(Path("params.yaml")), "params.yaml: ")
