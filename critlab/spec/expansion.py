"""From a study's spec to its arms: each method, at each point of the grid that reaches it."""

import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.methods.own import PASSED_ON
from critlab.spec import tasks, values
from critlab.spec.applying import applies, method_of, passes_on, received
from critlab.spec.own import is_own
from critlab.spec.run import BOOKKEEPING, ParseContext, RunSpec, fingerprint
from critlab.spec.search import Search, first_option, search_of, value_of

if TYPE_CHECKING:
    from critlab.spec.study import StudySpec

SPLIT = "Split the study, or drop some values."

Settings = Mapping[str, Any]
# Reads the code of a user's method, and gives the algorithm that its class derives from.
FindAlgo = Callable[[Settings], str | None]


class ArmSpec(NamedTuple):
    on_tasks: list[RunSpec]
    search: Search | None  # if it is to be tuned
    spec: dict[str, Any]  # without task and seed, and with the entries of its tasks under `tasks`


def overlaid(*layers: Settings) -> dict[str, Any]:
    """Later layers win. `config` is merged name by name, also where it is written `config.NAME`."""
    result: dict[str, Any] = {}
    for name, value in itertools.chain(*(layer.items() for layer in layers)):
        if _is_config(name):
            name, value = "config", {name.removeprefix("config."): value}
        mergeable = name == "config" and all(isinstance(v, dict) for v in (result.get(name), value))
        result[name] = result[name] | value if mergeable else value
    return result


def _is_config(field: str) -> bool:
    return field.startswith("config.")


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
        self._study = study
        self._parse_context = ParseContext(edition, code_is_read=find_algo is not None)
        self._find_algo = find_algo
        self._envs = list({tasks.name_of(each): each for each in study.envs}.values())
        space = study.tune.space if study.tune else {}
        self._shared = {"base": study.base, "grid": study.grid, "tune.space": space}

    def arms(self, only: Sequence[str | dict[str, Any]] | None = None) -> list[ArmSpec]:
        """Of all its methods, or of some that are being added to it."""
        study, entries = self._study, self._entries(only or self._study.methods)
        grids = [self._varied(study.grid, entry, {}) for entry in entries]
        points = sum(math.prod(map(len, grid.values())) for grid in grids)
        runs = points * len(study.envs) * len(study.seeds)
        limits.check(runs, limits.RUNS_PER_STUDY, "runs in a study", SPLIT)
        if only is None:
            self._check_reach(entries)
        self._check_controls()
        arms = {}
        for entry, grid in zip(entries, grids, strict=True):
            for choice in itertools.product(*grid.values()):
                arm = self._arm(entry, dict(zip(grid, choice, strict=True)))
                settings = fingerprint(arm.spec, ignoring=BOOKKEEPING)
                arms[settings, json.dumps(arm.search)] = arm
        return list(arms.values())

    def _entries(self, methods: Sequence[str | dict[str, Any]]) -> list[dict[str, Any]]:
        code = {"code": self._study.code} if self._study.code else {}
        entries = [code | ({"method": m} if isinstance(m, str) else m) for m in methods]
        if self._find_algo is None:
            return entries
        return [with_algo(each, self._find_algo) for each in entries]

    def _applicable(self, settings: Settings, entry: Settings, context: Settings) -> dict[str, Any]:
        method = method_of(entry, self._parse_context.code_is_read)
        reaching = {k: v for k, v in settings.items() if applies(k, method, {**context, **entry})}
        return received(reaching, entry)

    def _effective(self, settings: Settings, entry: Settings, context: Settings) -> dict[str, Any]:
        """Of settings to vary: a command is varied in its own only if it passes them on."""
        return {
            k: v
            for k, v in self._applicable(settings, entry, context).items()
            if "command" not in entry
            or not (_is_config(k) or k == "eval_episodes")
            or passes_on(entry["command"], k)
        }

    def _varied(self, settings: Settings, entry: Settings, context: Settings) -> dict[str, Any]:
        """A method that has a value of its own keeps it."""
        return {
            k: v for k, v in self._effective(settings, entry, context).items() if k not in entry
        }

    def _arm(self, entry: Settings, point: Settings) -> ArmSpec:
        study, envs, context = self._study, self._envs, {**self._study.base, **point}
        space = self._varied(self._shared["tune.space"], entry, context)
        if not study.tune or not space:
            specs = [self._spec(entry, env, point, {}) for env in envs]
            return ArmSpec(specs, None, self._of_arm(specs[0], entry, point, {}))
        # A command may name a value that only the space gives.
        given = overlaid(study.base, entry, point)
        lacking = {k for k in space if _is_config(k) and value_of(given, k) is None}
        stand_ins = {field: first_option(space[field]) for field in lacking}
        specs = [self._spec(entry, env, point, stand_ins) for env in envs]
        untuned = specs[0].model_dump() | {"config": given.get("config", {})}

        def with_value(field: str, value: Any) -> RunSpec:
            return self._spec(entry, envs[0], point, stand_ins | {field: value})

        search = search_of(study.tune, space, untuned, with_value)
        return ArmSpec(specs, search, self._of_arm(specs[0], entry, point, stand_ins))

    def _of_arm(
        self, first: RunSpec, entry: Settings, point: Settings, tried: Settings
    ) -> dict[str, Any]:
        """What the arm's runs share. `first` is its run on the first task."""
        if isinstance(env := self._envs[0], dict) and "total_steps" in env:
            first = self._spec(entry, env | {"total_steps": None}, point, tried)
        spec = first.model_dump(exclude={"env", "task", "seed"})
        defined = {each["name"]: each for each in self._envs if isinstance(each, dict)}
        return spec | ({"tasks": defined} if defined else {})

    def _spec(self, entry: Settings, env: tasks.Entry, point: Settings, tried: Settings) -> RunSpec:
        context = {**self._study.base, **point, **tried}
        layers = {
            "base": self._applicable(self._study.base, entry, context),
            "methods": entry,
            "grid": self._applicable(point, entry, context),
            "tune.space": tried,
        }
        try:
            return values.parse(
                RunSpec, overlaid(*layers.values(), {"env": env}), self._parse_context
            )
        except InvalidInput as error:
            first = error.problems[0]
            field = (first.field or "").partition(".")[0]
            sources = [part for part, layer in layers.items() if field in overlaid(layer)]
            where = f"{['base', *sources][-1]}.{first.field}"
            if field in ("env", "task"):
                place = list(map(tasks.name_of, self._envs)).index(tasks.name_of(env))
                where = f"envs.{place}{(first.field or '').removeprefix(field)}"
            raise InvalidInput.of([Problem(where, first.cause, first.fix)]) from None

    def _check_reach(self, entries: Sequence[Settings]) -> None:
        reaches = {"base": self._applicable, "grid": self._effective, "tune.space": self._varied}
        for part, settings in self._shared.items():
            reach = reaches[part]
            context = self._study.base if part == "tune.space" else {}
            reached = {field for each in entries for field in reach(settings, each, context)}
            for field in (field for field in settings if field not in reached):
                cause, fix = "This setting applies to none of the study's methods.", "Remove it."
                commands = [each["command"] for each in entries if "command" in each]
                lacking = commands and not any(passes_on(each, field) for each in commands)
                if lacking and (_is_config(field) or field in PASSED_ON):
                    name = "env_kwargs.NAME" if field == "env_kwargs" else field
                    cause = "No command passes this setting on, so it would change nothing."
                    fix = f"Put {{{name}}} in the command, or remove the setting."
                raise InvalidInput(cause, fix, field=f"{part}.{field}")
        for field in self._study.grid.keys() & self._shared["tune.space"].keys():
            raise InvalidInput(
                "The grid varies this too.", "Keep one.", field=f"tune.space.{field}"
            )

    def _check_controls(self) -> None:
        """Shared with its baseline, the rate would make the control a copy of that baseline."""
        entries = [{"method": m} if isinstance(m, str) else m for m in self._study.methods]
        controls = [each for each in entries if method_of(each).variant == "updates"]
        matched = [each for each in controls if "updates_per_step" not in each]
        for part, settings in self._shared.items():
            if "updates_per_step" in settings and 0 < len(matched) < len(entries):
                cause = "The +updates control would then update as often as its baseline."
                fix = "Give the control its own: {method: TD3+updates, updates_per_step: 1.25}."
                raise InvalidInput(cause, fix, field=f"{part}.updates_per_step")
