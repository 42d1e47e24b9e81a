"""From a study's spec to its arms: each method, at each point of the grid that reaches it."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.spec import values
from critlab.spec.applying import applies, method_of
from critlab.spec.own import is_own
from critlab.spec.run import BOOKKEEPING, Reading, RunSpec, fingerprint

if TYPE_CHECKING:
    from critlab.spec.study import StudySpec

SPLIT = "Split the study, or drop some values."

Settings = Mapping[str, Any]
# Reads the code of a user's method, and gives the algorithm that its class derives from.
FindAlgo = Callable[[Settings], str | None]


def overlaid(*layers: Settings) -> dict[str, Any]:
    """Later layers win. `config` is merged name by name, also where it is written `config.NAME`."""
    result: dict[str, Any] = {}
    for name, value in itertools.chain(*(layer.items() for layer in layers)):
        if name.startswith("config."):
            name, value = "config", {name.removeprefix("config."): value}
        mergeable = name == "config" and all(isinstance(v, dict) for v in (result.get(name), value))
        result[name] = result[name] | value if mergeable else value
    return result


def with_algo(given: Settings, find_algo: FindAlgo) -> dict[str, Any]:
    """A method's fields, with the `algo` that its code gives it."""
    if not is_own(given) or not (algo := find_algo(given)):
        return dict(given)
    if values.keyword(given.get("algo", algo)) != algo:
        cause = f"{given['agent']} derives from {algo.upper()}."
        raise InvalidInput(cause, "Remove `algo`.", field="algo")
    return {**given, "algo": algo}


class Expansion:
    def __init__(self, study: "StudySpec", edition: int, find_algo: FindAlgo | None) -> None:
        self._study, self._reading = study, Reading(edition, code_is_read=find_algo is not None)
        self._find_algo = find_algo

    def arms(self, only: Sequence[str | dict[str, Any]] | None = None) -> list[list[RunSpec]]:
        """Of all its methods, or of some that are being added to it."""
        study, entries = self._study, self._entries(only or self._study.methods)
        grids = [self._grid_of(entry) for entry in entries]
        points = sum(math.prod(map(len, grid.values())) for grid in grids)
        runs = points * len(study.envs) * len(study.seeds)
        limits.check(runs, limits.RUNS_PER_STUDY, "runs in a study", SPLIT)
        if only is None:
            self._check_reach(entries)
        self._check_controls()
        arms = {}
        for entry, grid in zip(entries, grids, strict=True):
            for choice in itertools.product(*grid.values()):
                point = dict(zip(grid, choice, strict=True))
                specs = [self._spec(entry, env, point) for env in dict.fromkeys(study.envs)]
                arms[fingerprint(specs[0].model_dump(), ignoring=BOOKKEEPING)] = specs
        return list(arms.values())

    def _entries(self, methods: Sequence[str | dict[str, Any]]) -> list[dict[str, Any]]:
        code = {"code": self._study.code} if self._study.code else {}
        entries = [code | ({"method": m} if isinstance(m, str) else m) for m in methods]
        return (
            [with_algo(each, self._find_algo) for each in entries] if self._find_algo else entries
        )

    def _reaching(self, settings: Settings, entry: Settings, context: Settings) -> dict[str, Any]:
        method = method_of(entry, self._reading.code_is_read)
        return {k: v for k, v in settings.items() if applies(k, method, {**context, **entry})}

    def _grid_of(self, entry: Settings) -> dict[str, list[Any]]:
        return {
            k: v for k, v in self._reaching(self._study.grid, entry, {}).items() if k not in entry
        }

    def _spec(self, entry: Settings, env: str, point: Settings) -> RunSpec:
        shared = {**self._study.base, **point}
        base, point = (self._reaching(each, entry, shared) for each in (self._study.base, point))
        try:
            return values.parse(RunSpec, overlaid(base, entry, point, {"env": env}), self._reading)
        except InvalidInput as error:
            first = error.problems[0]
            field = (first.field or "").partition(".")[0]
            part = "grid" if field in overlaid(point) else "base" if field in base else "methods"
            where = (
                f"envs.{self._study.envs.index(env)}" if field == "env" else f"{part}.{first.field}"
            )
            raise InvalidInput.of([Problem(where, first.cause, first.fix)]) from None

    def _shared(self) -> list[tuple[str, Settings]]:
        return [("base", self._study.base), ("grid", self._study.grid)]

    def _check_reach(self, entries: Sequence[Settings]) -> None:
        for part, settings in self._shared():
            reached = {field for each in entries for field in self._reaching(settings, each, {})}
            if unused := [field for field in settings if field not in reached]:
                cause = "This setting applies to none of the study's methods."
                raise InvalidInput(cause, "Remove it.", field=f"{part}.{unused[0]}")

    def _check_controls(self) -> None:
        """Shared with its baseline, the rate would make the control a copy of that baseline."""
        entries = [{"method": m} if isinstance(m, str) else m for m in self._study.methods]
        controls = [each for each in entries if method_of(each).variant == "updates"]
        matched = [each for each in controls if "updates_per_step" not in each]
        for part, settings in self._shared():
            if "updates_per_step" in settings and 0 < len(matched) < len(entries):
                cause = "The +updates control would then update as often as its baseline."
                fix = "Give the control its own: {method: TD3+updates, updates_per_step: 1.25}."
                raise InvalidInput(cause, fix, field=f"{part}.updates_per_step")
