"""The question asked of the evidence."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from whymiss.settings import Settings

Threshold = Annotated[float, Field(gt=0, le=1)]


class MissParams(Settings):
    score_threshold: Threshold = 0.3
    iou_threshold: Threshold = 0.5
    matching: Literal["coco", "paper"] = "coco"
    pictures: NonNegativeInt = 200
