"""The base of every params model, and how a bad setting is reported."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from whymiss.errors import InputError

Fraction = Annotated[float, Field(ge=0, le=1)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Precision = Literal["auto", "float32", "bfloat16"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(str(key), list(cls.model_fields), n=1)
                advice = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key `{key}`; {advice}")
        return values


def validated[T](model: type[T], values: Any, where: str = "") -> T:
    try:
        return TypeAdapter(model).validate_python(values)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"])
            place = f"{where}{key}".rstrip(".: ") or "settings"
            found = "" if isinstance(fault["input"], dict) else f", found {fault['input']!r}"
            lines.append(f"{place}: {fault['msg'].removeprefix('Value error, ')}{found}")
        raise InputError("\n".join(lines)) from None
