"""Settings of the crowd study."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from whymiss.settings import Precision, Seed, Settings

_Some = Field(min_length=1)


class FeatureParams(Settings):
    method: Literal["dense", "patch"] = "dense"
    backbone: str = "resnet50.a1_in1k"
    pretrained: bool = True
    precision: Precision = "auto"
    # The rest is for `dense`.
    taps: Annotated[tuple[Annotated[int, Field(ge=0, le=4)], ...], _Some] = (3,)
    cell: Annotated[float, Field(ge=4)] = 18  # its side in the picture's pixels
    views: Annotated[tuple[Literal[8, 16, 32, 64], ...], _Some] = (32, 16)  # its side as the backbone sees it
    longest_side: PositiveInt = 2048  # a larger picture counts as shrunk to this

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if list(self.taps) != sorted(set(self.taps)):
            raise ValueError("`taps` must rise")
        return self


class RegressorParams(Settings):
    hidden: Annotated[tuple[PositiveInt, ...], _Some] = (96, 48, 48)
    loss: Literal["poisson", "squared", "absolute"] = "poisson"
    epochs: PositiveFloat = 8
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    members: PositiveInt = 6
    val_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    folds: Annotated[int, Field(ge=2)] = 5
    precision: Precision = "auto"
    seed: Seed = 0


class MrfParams(Settings):
    levels: Annotated[int, Field(ge=1, le=12)] = 5
    iterations: PositiveInt = 5
    choose: bool = True
    whole_counts: bool = False
    # With `choose`, every combination of these is tried, beside no smoothing.
    data_weight: Annotated[tuple[PositiveFloat, ...], _Some] = (1, 4, 16)
    data_cap: Annotated[tuple[PositiveFloat, ...], _Some] = (200,)
    smooth_cap: Annotated[tuple[PositiveFloat, ...], _Some] = (10, 105)
    log_scale: Annotated[tuple[bool, ...], _Some] = (False, True)
    contrast: Annotated[tuple[NonNegativeFloat, ...], _Some] = (0, 1)

    @model_validator(mode="after")
    def _one_unless_chosen(self) -> Self:
        options = (self.data_weight, self.data_cap, self.smooth_cap, self.log_scale, self.contrast)
        if not self.choose and max(map(len, options)) > 1:
            raise ValueError("with `choose: false`, give each list one value")
        return self
