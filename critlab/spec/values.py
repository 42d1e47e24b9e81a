"""Values as people type them, and validation errors as people can act on them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    ValidationError,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput, Problem, suggestion
from critlab.spec_text import listed as listed

Model = TypeVar("Model", bound=BaseModel)

_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def number(value: Any) -> Any:
    if isinstance(value, bool):
        raise InvalidInput(f"{str(value).lower()} is not a number.", "Give a number.")
    if not isinstance(value, str):
        return value
    if _THOUSANDS.fullmatch(value.strip()):
        raise InvalidInput(f"The comma in {value!r} is ambiguous.", "Use a point, or no comma.")
    try:
        return float(value.replace(",", "."))
    except ValueError:
        fix = "Write it like 1000, 1e6 or 3e-4."
        raise InvalidInput(f"{value[:40]!r} is not a number.", fix) from None


def count(value: Any) -> Any:
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        value = value.replace(",", "")
    return number(value)


def bound(value: Any) -> Any:
    """An end of a range, which stays an int if it was written as one."""
    result = int(value) if isinstance(value, str) and value.strip().isdecimal() else number(value)
    if not isinstance(result, int | float) or not abs(result) < 1e18:
        raise InvalidInput(f"{value!r:.40} is not a finite number.", "Write it like 64 or 3e-4.")
    return result


def number_or_auto(value: Any) -> Any:
    return "auto" if keyword(value) == "auto" else positive(number(value))


def positive(value: Any) -> Any:
    if not isinstance(value, int | float) or not 0 < value <= 1000:
        raise InvalidInput(f"{value!r:.40} is out of range.", "Give 'auto' or 0 < x ≤ 1000.")
    return value


def keyword(value: Any) -> Any:
    return value.strip().lower().removeprefix("+") if isinstance(value, str) else value


def text(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, str) and re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", value.strip()):
        raise InvalidInput("The text holds a control character.", "Use one line of plain text.")
    return value.strip() if isinstance(value, str) else value


def file_pattern(value: Any) -> str:
    """A path within a run's folder, which may have wildcards."""
    pattern = text(value)
    if not isinstance(pattern, str) or not 0 < len(pattern) <= limits.NAME_LENGTH:
        raise InvalidInput("This is no path.", "Write it like results/*.csv.")
    pattern = pattern.replace("\\", "/").removeprefix("./")
    if re.match(r"/|~|\w:/", pattern) or ".." in pattern.split("/"):
        raise InvalidInput(f"{pattern} is outside the code.", "Give its path within that folder.")
    return pattern


Real = Annotated[float, BeforeValidator(number), Field(allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(count)]
Seed = Annotated[int, Field(ge=0, le=2**32 - 1), BeforeValidator(count)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH), BeforeValidator(text)]
Priority = Annotated[int, Field(ge=-limits.PRIORITY, le=limits.PRIORITY), BeforeValidator(count)]
Keyword = BeforeValidator(keyword)
Listed = BeforeValidator(listed)
Tags = Annotated[list[Name], Field(max_length=limits.TAGS), Listed]


class MetricName(RootModel[Name]):
    pass


def known_fields(data: Mapping[Any, Any], names: Iterable[str]) -> dict[str, Any]:
    """The mapping with its keys in their proper spelling, and without its empty values."""
    names = list(names)
    result: dict[str, Any] = {}
    for key, value in data.items():
        name = re.sub("[- ]", "_", str(key).strip().lower())
        if name not in names:
            fix = suggestion(name, names, f"The fields are: {', '.join(names)}.")
            raise InvalidInput("There is no such field.", fix, field=ascii(str(key))[1:-1][:100])
        if name in result:
            raise InvalidInput("The field is given twice.", "Keep one.", field=name)
        if value is not None:
            result[name] = value
    return result


def parse(model: type[Model], data: Any, context: object = None) -> Model:
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        raise invalid_input(error.errors()) from None


def invalid_input(errors: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """Pydantic's errors as ours."""
    problems = []
    for error in errors[:20]:
        path = [str(part) for part in error["loc"]]
        raised = error.get("ctx", {}).get("error")
        found = raised.problems if isinstance(raised, InvalidInput) else [_standard(error)]
        for problem in found:
            field = ".".join([*path, *filter(None, [problem.field])])
            problems.append(Problem(field or None, problem.cause, problem.fix))
    return InvalidInput.of(problems)


def _standard(error: Mapping[str, Any]) -> Problem:
    if error["type"] == "missing":
        return Problem(None, "A value is required.", "Add it.")
    if error["type"] == "extra_forbidden":
        return Problem(None, "There is no such field.", "Remove it.")
    wanted = error["msg"].replace("Input should", "It should")
    if error["type"] in ("less_than_equal", "too_long", "string_too_long"):
        wanted = f"That is past the limit. {wanted}"
    given = error["input"]
    shown = f"{given!r:.60}" if isinstance(given, str | int | float) else "The value"
    return Problem(None, f"{shown} is not allowed.", f"{wanted}.")


class Part(BaseModel):
    """A mapping within a spec, which names the nearest field to one that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, data: Any) -> Any:
        return known_fields(data, cls.model_fields) if isinstance(data, Mapping) else data
