"""The spec of a study, and its expansion into runs."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.spec import envs, methods, values
from critlab.spec.run import BOOKKEEPING, RunSpec, fingerprint, method_of
from critlab.spec.values import Listed, Name, Seed

_AXES = {"algo": "methods", "variant": "methods", "env": "envs", "seed": "seeds"}
_SPLIT = "Split the study, or drop some values."


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = values.known_fields(given, RunSpec.model_fields)
    for field in settings.keys() & _AXES.keys():
        fix = f"Give it under `{_AXES[field]}`."
        raise InvalidInput("The study sets this for each run.", fix, field=field)
    return settings


def _method(value: Any) -> Any:
    """A label, or a mapping of `method` (or `algo` and `variant`) and settings of its own."""
    if isinstance(value, str):
        return methods.label(*methods.parse_label(value))
    if not isinstance(value, Mapping):
        raise InvalidInput("This is not a method.", methods.METHOD_LIST)
    given = values.known_fields(value, ["method", *RunSpec.model_fields])
    if "method" in given:
        label = _method(str(given.pop("method")))
    else:
        label = methods.label(*method_of(given))
        given = {k: v for k, v in given.items() if k not in ("algo", "variant")}
    return {"method": label, **_settings(given)} if given else label


def _seeds(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        return values.listed(value)
    if not isinstance(value, str | int | float):
        return value
    amount = values.count(value)
    if not amount >= 1 or amount % 1:
        raise InvalidInput(f"{value!r} is no number of seeds.", "Give a count, or a list of seeds.")
    limits.check(int(amount), limits.RUNS_PER_STUDY, "runs in a study", _SPLIT)
    return list(range(int(amount)))


def _grid(given: dict[str, Any]) -> dict[str, Any]:
    grid = _settings(given)
    for field, choices in grid.items():
        if field in ("name", "tags", "device"):
            raise InvalidInput("This does not change a run.", "Give it under `base`.", field=field)
        if not isinstance(choices, list) or not choices:
            raise InvalidInput("This is not a list.", "Write [one, another].", field=field)
    return grid


_Many = Field(min_length=1, max_length=limits.RUNS_PER_STUDY)
Method = Annotated[str | dict[str, Any], BeforeValidator(_method)]
Methods = Annotated[list[Method], _Many, Listed]
Envs = Annotated[list[Annotated[Name, AfterValidator(envs.spelled)]], _Many, Listed]
Seeds = Annotated[
    list[Seed], _Many, BeforeValidator(_seeds, json_schema_input_type=int | list[int])
]


class StudySpec(BaseModel):
    """Methods × tasks × seeds × a grid. A setting reaches only the methods that it applies to."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        json_schema_extra={
            "examples": [
                {
                    "name": "meta-lr",
                    "methods": ["TD3", "TD3-MC"],
                    "envs": ["HalfCheetah-v5"],
                    "seeds": 5,
                    "base": {"total_steps": 100000},
                    "grid": {"meta_lr": [0.001, 0.0001]},
                }
            ]
        },
    )

    name: Name = Field(description="Submitting the same name again adds the runs that are new.")
    methods: Methods = Field(description="Labels such as TD3-MC, or {method, settings of its own}.")
    envs: Envs = Field(description="Task ids.")
    seeds: Seeds = Field([0, 1, 2, 3, 4], description="A count, or a list of seeds.")
    base: Annotated[dict[str, Any], AfterValidator(_settings)] = Field(
        {}, description="RunSpec fields for every run."
    )
    grid: Annotated[dict[str, Any], AfterValidator(_grid)] = Field(
        {}, description="RunSpec fields, each with the list of values to try."
    )

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, data: Any) -> Any:
        return values.known_fields(data, cls.model_fields) if isinstance(data, Mapping) else data

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        points = sum(math.prod(map(len, self._grid_of(each).values())) for each in self._methods())
        runs = points * len(self.envs) * len(self.seeds)
        limits.check(runs, limits.RUNS_PER_STUDY, "runs in a study", _SPLIT)
        self._check_reach()
        self._groups()
        return self

    def runs(self) -> list[RunSpec]:
        """Every run once, seed by seed, so that a comparison is balanced from early on."""
        groups = self._groups()
        seeds = dict.fromkeys(self.seeds)
        return [group.model_copy(update={"seed": seed}) for seed in seeds for group in groups]

    def _groups(self) -> list[RunSpec]:
        specs = [
            self._spec(method, env, point)
            for env in self.envs
            for method in self._methods()
            for point in self._points(method)
        ]
        return list({fingerprint(s.model_dump(), ignoring=BOOKKEEPING): s for s in specs}.values())

    def _methods(self) -> list[dict[str, Any]]:
        found = []
        for method in self.methods:
            own = {"method": method} if isinstance(method, str) else dict(method)
            algo, variant = methods.METHODS[own.pop("method")]
            found.append({"algo": algo, "variant": variant, **own})
        return found

    def _grid_of(self, method: dict[str, Any]) -> dict[str, list[Any]]:
        return {k: v for k, v in self.grid.items() if k not in method and _applies(k, method)}

    def _points(self, method: dict[str, Any]) -> Iterator[dict[str, Any]]:
        grid = self._grid_of(method)
        for point in itertools.product(*grid.values()):
            yield dict(zip(grid, point, strict=True))

    def _spec(self, method: dict[str, Any], env: str, point: dict[str, Any]) -> RunSpec:
        shared = self.base | point
        reaching = {k: v for k, v in shared.items() if _applies(k, shared | method)}
        try:
            return values.parse(RunSpec, reaching | method | {"env": env})
        except InvalidInput as error:
            first = error.problems[0]
            field = (first.field or "").partition(".")[0]
            part = "methods" if field in method else "grid" if field in point else "base"
            problem = Problem(f"{part}.{first.field}", first.cause, first.fix)
            raise InvalidInput.of([problem]) from None

    def _check_reach(self) -> None:
        found = self._methods()
        # Shared with its baseline, the rate would make the control a copy of that baseline.
        matched = [m for m in found if m["variant"] == "updates" and "updates_per_step" not in m]
        for part, settings in (("base", self.base), ("grid", self.grid)):
            for field in settings:
                if not any(_applies(field, method) for method in found):
                    cause = "This setting applies to none of the study's methods."
                    raise InvalidInput(cause, "Remove it.", field=f"{part}.{field}")
                if field == "updates_per_step" and 0 < len(matched) < len(found):
                    cause = "The +updates control would then update as often as its baseline."
                    fix = "Give the control its own: {method: TD3+updates, updates_per_step: 1.25}."
                    raise InvalidInput(cause, fix, field=f"{part}.{field}")


def _applies(field: str, settings: Mapping[str, Any]) -> bool:
    alpha = values.keyword(settings.get("alpha", "auto"))
    return methods.applies(field, settings["algo"], settings["variant"], alpha)
