"""The spec of a study."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods import EDITION, parse_label
from critlab.methods.built_in import METHOD_LIST
from critlab.spec import own, tasks, values
from critlab.spec.applying import method_of
from critlab.spec.expansion import SPLIT, ArmSpec, Expansion, FindAlgo
from critlab.spec.kinds import FIELDS
from critlab.spec.objective import Objective
from critlab.spec.plans import Settle, Tune
from critlab.spec.run import RunSpec
from critlab.spec.shared import AXES, shared_settings, varied_settings
from critlab.spec.values import Listed, Name, Priority, Seed


def _method(value: Any) -> Any:
    """A label, or a mapping of `method` (or `algo` and `variant`) and settings of its own."""
    if isinstance(value, str):
        return parse_label(value).label
    if not isinstance(value, Mapping):
        raise InvalidInput("This is not a method.", METHOD_LIST)
    given = values.known_fields(value, FIELDS)
    naming = {
        name: given.pop(name) for name in list(given) if AXES.get(name) in ("methods", "code")
    }
    method = method_of(naming)
    if "code" in method.settings:
        return naming | shared_settings(given)
    return {"method": method.label, **shared_settings(given)} if given else method.label


def _list_or_count(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"[,;\[]", value):
        return values.listed(value)
    if not isinstance(value, str | int | float):
        return value
    amount = values.count(value)
    if not amount >= 1 or amount % 1:
        raise InvalidInput(f"{value!r} is no number of seeds.", "Give a count, or a list of seeds.")
    limits.check(int(amount), limits.RUNS_PER_STUDY, "runs in a study", SPLIT)
    return int(amount)


def _seeds(value: Any) -> Any:
    seeds = _list_or_count(value)
    return list(range(seeds)) if isinstance(seeds, int) else seeds


def _grid(given: dict[str, Any]) -> dict[str, Any]:
    grid = varied_settings(given)
    for field, choices in grid.items():
        if not isinstance(choices, list) or not choices:
            raise InvalidInput("This is not a list.", "Write [one, another].", field=field)
    return grid


def _distinct_tasks(entries: list[tasks.Entry]) -> list[tasks.Entry]:
    by_name: dict[str, tasks.Entry] = {}
    for entry in entries:
        if by_name.setdefault(name := tasks.name_of(entry), entry) != entry:
            raise InvalidInput(f"Two different tasks are called {name}.", "Give each a `name`.")
    return list(by_name.values())


_Many = Field(min_length=1, max_length=limits.RUNS_PER_STUDY)
Method = Annotated[str | dict[str, Any], BeforeValidator(_method)]
Methods = Annotated[list[Method], _Many, Listed]
Env = Annotated[
    str | dict[str, Any],
    BeforeValidator(tasks.plain_entry, json_schema_input_type=Name | tasks.TaskEntry),
]
Envs = Annotated[list[Env], _Many, Listed, AfterValidator(_distinct_tasks)]
Seeds = Annotated[
    list[Seed], _Many, BeforeValidator(_seeds, json_schema_input_type=int | list[int])
]
SeedsOrCount = Annotated[int | Annotated[list[Seed], _Many], BeforeValidator(_list_or_count)]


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
    code: own.Code | None = Field(
        None,
        description="The folder of your methods and tasks, or its hash from POST /code.",
    )
    exclude: Annotated[list[Name], Field(max_length=200), Listed] | None = Field(
        None, description="Patterns, as in .gitignore, of files to leave out of the snapshot."
    )
    methods: Methods = Field(description="Labels such as TD3-MC, or {method, settings of its own}.")
    envs: Envs = Field(description="Task ids, or {env, name, wrappers, ...}.")
    seeds: Seeds = Field([0, 1, 2, 3, 4], description="A count, or a list of seeds.")
    base: Annotated[dict[str, Any], AfterValidator(shared_settings)] = Field(
        {}, description="RunSpec fields for every run."
    )
    grid: Annotated[dict[str, Any], AfterValidator(_grid)] = Field(
        {}, description="RunSpec fields, each with the list of values to try."
    )
    objective: Objective | None = Field(
        None, description="The study's question. By default the final mean of eval/return."
    )
    tune: Tune | None = None
    settle: Settle | None = None
    priority: Priority | None = Field(None, description="Of all its runs. Higher goes first.")
    reuse: bool | None = Field(None, description="Copy identical finished runs, not train them.")

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, data: Any) -> Any:
        return values.known_fields(data, cls.model_fields) if isinstance(data, Mapping) else data

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        if self.settle:
            self.settle.check_batch(len(set(self.seeds)))
        if self.objective:
            self.objective.with_goal()
        self.arms()
        return self

    def arms(self, edition: int = EDITION, find_algo: FindAlgo | None = None) -> list[ArmSpec]:
        """Each method at each point of its grid."""
        return Expansion(self, edition, find_algo).arms()

    def runs(self) -> list[RunSpec]:
        """Every run once, seed by seed, so that a comparison is balanced from early on."""
        by_task = zip(*(arm.on_tasks for arm in self.arms()), strict=True)
        specs = [spec for on_task in by_task for spec in on_task]
        seeds = dict.fromkeys(self.seeds)
        return [spec.model_copy(update={"seed": seed}) for seed in seeds for spec in specs]
