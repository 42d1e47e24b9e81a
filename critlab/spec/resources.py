"""What a method asks of the machine that trains it."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from critlab.errors import InvalidInput
from critlab.spec.values import Count, Part

MIB = 2**20
MOST_MEBIBYTES, MOST_SECONDS = 2**30, 365 * 86400
_MEBIBYTES = {"m": 1, "g": 2**10, "t": 2**20}  # powers of two, as in Slurm
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_SPAN = rf"({_NUMBER}) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"
_CLOCK = r"(?:(\d{1,4})-)?(\d{1,6}):([0-5]\d):([0-5]\d)"
_DAYS = r"(\d{1,4})-(\d\d?)(?::([0-5]\d))?"


def _mebibytes(value: Any) -> int:
    if not (found := re.fullmatch(rf"({_NUMBER}) ?([mgt])(i?b?)", str(value).strip().lower())):
        raise InvalidInput(f"{value!r:.40} is not a size with a unit.", "Write 16G or 512M.")
    size = math.ceil(float(found[1]) * _MEBIBYTES[found[2]])
    if not 0 < size <= MOST_MEBIBYTES:
        raise InvalidInput(f"{value} is out of range.", "Give between 1M and 1024T.")
    return size


def _seconds(value: Any) -> int:
    """A bare number, or 12:30, is refused: Slurm reads minutes where people often mean hours."""
    text = str(value).strip().lower()[:100]
    if found := re.fullmatch(_CLOCK, text) or re.fullmatch(_DAYS, text):
        parts = list(zip(found.groups("0"), _SECONDS, strict=False))
    elif re.fullmatch(f"(?:{_SPAN})+", text):
        parts = re.findall(_SPAN, text)
    else:
        fix = "Write 12h, 90m, 2d or 12:30:00."
        raise InvalidInput(f"{value!r:.40} is not a time with a clear unit.", fix)
    seconds = math.ceil(sum(float(number) * _SECONDS[unit[0]] for number, unit in parts))
    if not 0 < seconds <= MOST_SECONDS:
        raise InvalidInput(f"{value} is out of range.", "Give between 1s and 365d.")
    return seconds


def size_text(mebibytes: int) -> str:
    return f"{mebibytes}M" if mebibytes % 2**10 else f"{mebibytes // 2**10}G"


def time_text(seconds: int) -> str:
    text = ""
    for unit, length in _SECONDS.items():
        count, seconds = divmod(seconds, length)
        text += f"{count}{unit}" if count else ""
    return text


Size = Annotated[str, BeforeValidator(lambda value: size_text(_mebibytes(value)))]
Time = Annotated[str, BeforeValidator(lambda value: time_text(_seconds(value)))]


class Resources(Part):
    """What one job needs, whether it trains a run or a pack. Each may be left out."""

    cpus: Count | None = Field(None, ge=1, le=4096, description="Cores.")
    gpus: Count | None = Field(None, ge=0, le=64, description="GPUs, on one node.")
    memory: Size | None = Field(None, description="The node's memory, such as 16G.")
    time: Time | None = Field(None, description="The length of one job, such as 12h.")

    @model_serializer(mode="wrap")
    def _only_what_is_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}

    def check(self, device: str, own_code: bool) -> None:
        """Raise if this contradicts the rest of a run's spec."""
        if self.gpus is not None and device == ("cpu" if self.gpus else "cuda"):
            cause = f"gpus: {self.gpus} contradicts device: {device}."
            raise InvalidInput(cause, "Leave out one of them.", field="resources.gpus")
        if (self.gpus or 0) > 1 and not own_code:
            cause = "A built-in method trains on one GPU."
            raise InvalidInput(cause, "Ask for 1.", field="resources.gpus")


class Needs(NamedTuple):
    """A run's resources and its device, as the queue keeps them. 0 stands for no demand."""

    device: str = "auto"
    cpus: int = 0
    gpus: int = 0
    mebibytes: int = 0
    seconds: int = 0

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> "Needs":
        asked, device = spec.get("resources") or {}, spec.get("device", "auto")
        if "gpus" in asked:
            device = "cuda" if asked["gpus"] else "cpu"
        return cls(
            device,
            asked.get("cpus", 0),
            asked.get("gpus", 0),
            _mebibytes(asked["memory"]) if "memory" in asked else 0,
            _seconds(asked["time"]) if "time" in asked else 0,
        )

    def columns(self) -> dict[str, Any]:
        amounts = {f"needs_{name}": getattr(self, name) for name in self._fields[1:]}
        return {"device": self.device} | amounts
