"""Settings of the anchor study."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from whymiss.settings import Seed, Settings

Count = Annotated[int, Field(ge=1, le=64)]


class AnchorParams(Settings):
    k: Count = 5
    method: Literal["refined", "iou", "paper"] = "refined"
    sweep: tuple[Count, ...] = (3, 4, 5, 6)
    input_size: Annotated[int, Field(ge=32, le=16384)] = 640
    resize: Literal["stretch", "letterbox"] = "stretch"
    current: tuple[tuple[PositiveFloat, PositiveFloat], ...] = ()  # widths and heights, in pixels at `input_size`
    seed: Seed = 0
