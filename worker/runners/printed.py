"""Points in the lines that a command prints."""

import math
import re
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import Any

from critlab import limits
from critlab.spec.logs import NUMBER, SEED, STEP, LinePattern
from critlab.worker.runners.points_file import Entry

_LONGEST_LINE = 4096
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LINE_ENDS = re.compile(rb"[\r\n]")
_SCORE = re.compile(rf"(?i)\b(?:return|reward|score|eval\w* over \S+ \w+)s?\W{{0,4}}?{NUMBER}")
_STEP = re.compile(rf"(?i)(?:steps?|frames?|\bT)\W{{0,4}}?{NUMBER}")
_EVALUATION = re.compile(r"(?i)\b(eval|test)")


def without_colours(text: str) -> str:
    return _COLOURS.sub("", text)


def as_shown(output: str) -> list[str]:
    """The lines as a terminal leaves them: no colour codes, and a progress bar's last state."""
    lines = without_colours(output).split("\n")
    return [line.rstrip("\r").rpartition("\r")[2] for line in lines]


class PrintedLines:
    """One thread feeds it, and another takes what it found."""

    def __init__(self, rules: Sequence[Mapping[str, Any]], first_step: int) -> None:
        lines = [rule for rule in rules if "line" in rule]
        self.patterns = [(LinePattern(each["line"]), each.get("step_interval")) for each in lines]
        self._entries: deque[Entry] = deque()
        self._unfinished = b""
        self._first_step = first_step
        self._steps: dict[int | None, int] = {}  # the last of each seed
        self._counts: Counter[tuple[int, int | None]] = Counter()

    def feed(self, block: bytes) -> None:
        *lines, rest = _LINE_ENDS.split(self._unfinished + (block or b"\n"))
        self._unfinished = rest[:_LONGEST_LINE]
        for line in filter(None, lines):
            self._read(without_colours(line[:_LONGEST_LINE].decode(errors="replace")))

    def take(self) -> list[Entry]:
        return [self._entries.popleft() for _ in range(len(self._entries))]

    def _read(self, line: str) -> None:
        for number, (pattern, interval) in enumerate(self.patterns):
            if (found := pattern.read(line)) is None:
                continue
            if not all(_is_whole(found[name]) for name in (STEP, SEED) if name in found):
                self._entries.append(
                    {"notice": "A printed line is skipped: its step is not whole."}
                )
                continue
            seed = int(found.pop(SEED)) if SEED in found else None
            if STEP in found:
                step = self._steps[seed] = int(found.pop(STEP))
            elif interval:
                first = self._first_step and self._first_step // interval + 1
                step = (first + self._counts[number, seed]) * interval
                self._counts[number, seed] += 1
            else:
                step = self._steps.get(seed, self._steps.get(None, self._first_step))
            points = [(name, step, value) for name, value in found.items()]
            self._entries.append({"points": points, "seed": seed})


def suggested_rule(output: str) -> tuple[str, dict[str, Any]] | None:
    """The last line that seems to give a return, and a rule that would read it."""
    lines = [line.strip() for line in as_shown(output) if len(line) < 300 and _SCORE.search(line)]
    if not lines:
        return None
    line = next(filter(_EVALUATION.search, reversed(lines)), lines[-1])
    score, step = _SCORE.search(line), _STEP.search(line)
    assert score
    is_training = not _EVALUATION.search(line) and re.search("(?i)train|episod", line)
    names = {score.end(): "train/return" if is_training else "eval/return"}
    names |= {step.end(): STEP} if step and step.end() != score.end() else {}
    plain = re.sub("[{}]", "\0", line[: max(names)])
    pattern = re.sub(NUMBER, lambda found: f"{{{names.get(found.end(), '')}}}", plain)
    rule: dict[str, Any] = {"line": pattern.replace("\0", "{}")}
    return line, rule if STEP in names.values() else rule | {"step_interval": "N"}


def _is_whole(number: float) -> bool:
    return math.isfinite(number) and 0 <= number <= limits.STEPS and number.is_integer()
