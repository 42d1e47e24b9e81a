"""A command's `logs`: rules that say how to read its files, and the lines that it prints."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, RootModel

from critlab import limits
from critlab.errors import InvalidInput
from critlab.spec import values
from critlab.spec.mapping import LogMapping

STEP, SEED = "step", "seed"
_OF_MANY_RUNS = ("method_column", "env_column", "settings", "split_seeds")
_FILE_OPTIONS = [name for name in LogMapping.model_fields if name not in _OF_MANY_RUNS]
_FIELD = re.compile(r"\{([^{}]*)\}")
# Thousands may be set off by commas or underscores, as Python's own formats do it.
NUMBER = (
    r"(?<![\d.])([-+]?(?:(?:\d{1,3}(?:,\d{3}(?!\d))+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|[-+]?(?i:nan|inf)\b)"
)
_EXAMPLE = 'Write it like "step {step}: {eval/return}".'


class LinePattern:
    """Text with a `{name}` for each number, and `{}` for whatever does not matter."""

    def __init__(self, text: str) -> None:
        self.names: list[str] = []
        self._parts: list[re.Pattern[str]] = []
        for part in text.strip().split("{}"):
            pieces = _FIELD.split(part.strip())
            self.names += [name.strip() for name in pieces[1::2]]
            literals = (r"\s*".join(map(re.escape, re.split(r"\s+", each))) for each in pieces[::2])
            self._parts.append(re.compile(rf"\s*{NUMBER}".join(literals).removeprefix(r"\s*")))

    def read(self, line: str) -> dict[str, float] | None:
        """The numbers by name, if the pattern is found anywhere in the line."""
        numbers: list[str] = []
        position = 0
        for part in self._parts:
            if not (found := part.search(line, position)):
                return None
            numbers += found.groups()
            position = found.end()
        pairs = zip(self.names, numbers, strict=True)
        return {name: float(number.replace(",", "")) for name, number in pairs}


class _Interval(RootModel[Annotated[values.Count, Field(ge=1, le=limits.STEPS)]]):
    pass


def _line_rule(rule: Mapping[str, Any]) -> dict[str, Any]:
    rule = values.known_fields(rule, ("line", "step_interval"))
    if not isinstance(text := values.text(rule["line"]), str) or len(text) > 1000:
        raise InvalidInput("This is no pattern of a line.", _EXAMPLE, field="line")
    names = LinePattern(text).names
    if not names:
        raise InvalidInput("It names no number.", _EXAMPLE, field="line")
    if len(set(names)) < len(names):
        raise InvalidInput("It has a name twice.", "Write {} for what to skip.", field="line")
    if re.search(r"\}\{", text.replace("{}", " ")):
        raise InvalidInput("Nothing parts two of its numbers.", _EXAMPLE, field="line")
    for name in names:
        values.parse(values.MetricName, name)
    if "step_interval" not in rule:
        return {"line": text}
    if STEP in names:
        raise InvalidInput("The line has its own {step}.", "Remove one.", field="step_interval")
    return {"line": text, "step_interval": values.parse(_Interval, rule["step_interval"]).root}


def _file_rule(rule: Mapping[str, Any]) -> dict[str, Any]:
    options = values.known_fields(rule, ("file", *_FILE_OPTIONS))
    pattern = values.file_pattern(options.pop("file"))
    return {"file": pattern} | values.parse(LogMapping, options).model_dump(exclude_unset=True)


def _rule(rule: Any) -> dict[str, Any]:
    if isinstance(rule, str):
        rule = {"line" if "{" in rule else "file": rule}
    if not isinstance(rule, Mapping) or bool(rule.get("file")) == bool(rule.get("line")):
        fix = 'Write {file: "results/*.csv"} or {line: "step {step}: {eval/return}"}.'
        raise InvalidInput("A rule has either `file` or `line`.", fix)
    return _line_rule(rule) if rule.get("line") else _file_rule(rule)


def _with_steps(rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A line with no step of its own takes the last one that another line gave."""
    lines = [rule for rule in rules if "line" in rule]
    if not any(STEP in LinePattern(rule["line"]).names for rule in lines):
        for rule in lines:
            if "step_interval" not in rule:
                fix = "Add {step} to it, a `step_interval`, or a rule for a line that has the step."
                raise InvalidInput(f"Nothing gives the step of {rule['line']!r}.", fix)
    return rules


Logs = Annotated[
    list[Annotated[dict[str, Any], BeforeValidator(_rule)]],
    Field(max_length=50),
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(_with_steps),
]
