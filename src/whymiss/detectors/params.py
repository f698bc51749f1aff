"""Settings of one entry under `detectors`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from whymiss.settings import OpenFraction, Precision, Seed, Settings

TRAINABLE = ("faster_rcnn", "retinanet")


class DetectorTraining(Settings):
    backbone: str = "resnet18.a1_in1k"
    pretrained: bool = True
    input_size: Annotated[int, Field(ge=64, le=4096)] = 320  # of the longer side
    channels: Annotated[int, Field(ge=16, multiple_of=8)] = 64
    anchor_size: PositiveFloat = 20  # the smallest fixed anchor's side; they double from level to level
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 1e-3
    flip: bool = True
    precision: Precision = "auto"
    seed: Seed = 0


class DetectorParams(Settings):
    model: str
    anchors: Path
    weights: Path
    train: DetectorTraining | None = None
    classes: list[str] | str | None = None
    class_map: dict[str, str] = Field(default_factory=dict)
    arguments: dict[str, Any] = Field(default_factory=dict)
    config_file: str | None = None
    opts: list[str] = Field(default_factory=list)
    score_floor: OpenFraction = 0.05
    precision: Literal["float32", "bfloat16"] = "float32"
    trust_weights: bool = False

    @property
    def checkpoint(self) -> Path | None:
        """DVC needs a path for every dep, so `none.yaml` stands for no file."""
        return None if self.weights.name == "none.yaml" else self.weights

    @model_validator(mode="after")
    def _can_be_had(self) -> Self:
        if self.train and (self.model not in TRAINABLE or self.checkpoint):
            raise ValueError(f"`train` is for {' and '.join(TRAINABLE)}, with no `weights`; else set it to null")
        if self.model in TRAINABLE and not self.train and not self.checkpoint:
            raise ValueError(f"{self.model} needs `train`, or `weights` that whymiss trained")
        return self
