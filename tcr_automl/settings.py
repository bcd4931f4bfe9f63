"""The base of all settings: unknown keys are refused, and values are checked at once."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from tcr_automl.errors import TcrError


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def validated(cls, **options: Any) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ").rstrip(".?")
            raise TcrError(
                f"{first['loc'][0]}={first['input']!r}: {message}{'?' if first['msg'][-1] == '?' else '.'}"
            ) from None
