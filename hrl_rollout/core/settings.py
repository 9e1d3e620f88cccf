"""The base of every typed setting, and its number types."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.runtime.imports import find_class

_IN_YAML_TERMS = {"tuple_type": "expected a list, in [brackets]", "model_type": "expected {key: value} pairs"}


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


Real = Annotated[float, BeforeValidator(_not_a_flag)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
Index = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]


class Settings(BaseModel):
    """Frozen, typed, and closed: an unknown key is refused with the nearest valid name."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return data

    @classmethod
    def parse(cls, data: object, where: str = "") -> Self:
        """Validate `data`, or raise a UserError that names the first bad key under `where`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
            reason = _IN_YAML_TERMS.get(first["type"], first["msg"].removeprefix("Value error, "))
            if first["type"] not in ("value_error", "missing"):
                reason += f", not {first['input']!r:.80}."
            raise UserError(f"{path}: {reason}" if path else reason) from None


class Named(Settings):
    """A user's class in a list: `module:Class`, or `{name: module:Class, options: {...}}`. Subclasses set `base`."""

    base: ClassVar[type["Configurable"]]
    """What the class must extend."""
    built_in: ClassVar[Mapping[str, str]] = {}
    """Short names for classes of the package."""

    name: str
    """The class, as `module:Class`. Without options, the entry may be this alone."""
    options: dict[str, Any] = {}
    """What the class's `Options` declares."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        data = {"name": data} if isinstance(data, str) else data
        if not isinstance(data, dict) or not isinstance(data.get("name"), str):
            return data
        options = find_class(data["name"], cls.base, cls.built_in).Options.parse(data.get("options", {}), "options")
        return data | {"options": options.model_dump(mode="json")}

    def build(self) -> Any:
        return find_class(self.name, self.base, self.built_in)(**self.options)


class Configurable:
    """The base of a class that a `Named` entry builds."""

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    def __init__(self, **options: Any) -> None:
        self.options: Any = self.Options.parse(options, type(self).__name__)
