"""Settings of the classifier study. The defaults are the published recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from whymiss.settings import Fraction, OpenFraction, Precision, Seed, Settings

CamMethod = Literal["gradcam", "gradcam++", "layercam"]


class SplitParams(Settings):
    val_fraction: OpenFraction = 0.3
    official: bool = False
    seed: Seed = 0


class TrainParams(Settings):
    stem: Literal["paper", "stride2", "stride4", "imagenet"] = "paper"
    width: Annotated[int, Field(ge=4)] = 64
    shortcut: Literal["strided", "pooled"] = "strided"
    whiten: bool = False
    pretrained: str | None = None
    epochs: PositiveInt = 30
    shallow_epochs: NonNegativeInt = 0
    batch_size: Annotated[int, Field(ge=2)] = 256
    optimiser: Literal["sgd", "muon"] = "sgd"
    learning_rate: PositiveFloat = 0.02
    muon_rate: PositiveFloat = 0.12
    weight_decay: NonNegativeFloat = 1e-4
    label_smoothing: Fraction = 0.0
    flip: Fraction | Literal["alternate"] = 0.7
    shift: NonNegativeInt = 3
    cutout: Fraction = 0.7
    scales: Annotated[tuple[Annotated[float, Field(ge=0.25, le=1)], ...], Field(min_length=1)] = (1.0,)
    watched_images: PositiveInt | None = None
    precision: Precision = "float32"
    seed: Seed = 0

    def scale_by_epoch(self) -> list[float]:
        """The scales take equal turns, and the last epoch always has the last."""
        turns = [epoch * len(self.scales) // self.epochs for epoch in range(self.epochs - 1)]
        return [self.scales[turn] for turn in (*turns, -1)]

    def is_shallow(self, epoch: int) -> bool:
        """The last epoch always trains the whole network."""
        return epoch < min(self.shallow_epochs, self.epochs - 1)

    @model_validator(mode="after")
    def _fits_pretrained(self) -> Self:
        if self.pretrained and (self.stem, self.width, self.optimiser) != ("imagenet", 64, "sgd"):
            raise ValueError("`pretrained` needs `stem: imagenet`, `width: 64` and `optimiser: sgd`")
        if self.pretrained and (self.shortcut, self.whiten, self.shallow_epochs) != ("strided", False, 0):
            raise ValueError("`pretrained` needs `shortcut: strided`, `whiten: false` and `shallow_epochs: 0`")
        return self


class GradcamParams(Settings):
    count: PositiveInt = 10
    method: CamMethod = "gradcam"
    seed: Seed = 0
