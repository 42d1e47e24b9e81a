"""The shape of a bundle's `bundle.json`: a study, as another critlab needs it to judge alike.

Anyone can write such a file. So it is held to all that a submitted spec is, and to itself.
"""

from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, Field, JsonValue, model_validator

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods import EDITION, FIRST_EDITION
from critlab.schemas.common import Status
from critlab.schemas.comparisons import Comparison
from critlab.schemas.filing import Notes, Reason
from critlab.schemas.history import Event
from critlab.schemas.outside import Config
from critlab.schemas.plans import Trial
from critlab.schemas.runs import Stage
from critlab.spec import RunSpec
from critlab.spec.objective import DEFAULT, Objective
from critlab.spec.plans import Settle, Tune
from critlab.spec.search import Search
from critlab.spec.tasks import parse_entry
from critlab.spec.values import Name, Seed, Tags, parse

FORMAT = 2

Id = Annotated[str, Field(pattern="^[0-9a-z]{1,32}$")]
Step = Annotated[int, Field(ge=0, le=limits.STEPS)]
Ordinal = Annotated[int, Field(ge=0, le=limits.RUNS_PER_STUDY)]
Cells = dict[Name, Annotated[list[Seed], Field(min_length=1, max_length=limits.RUNS_PER_STUDY)]]


class _Outside(BaseModel):
    config: Config


class _Length(BaseModel):
    total_steps: Step


class Plan(Settle):
    batch: int

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_batch(self.batch)
        return self


class Look(BaseModel):
    baseline_arm: Id
    result: Comparison


class BundledArm(BaseModel):
    id: Id
    method: Name
    external: bool
    spec: dict[str, Any]
    lengths: list[Step]
    cells: Cells
    deleted: Cells
    selection: Cells
    search: Search | None
    trials: dict[Name, list[Trial]] = Field(description="By task.")
    looks: list[Look] = Field(description="The last of each of its comparisons.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.external:
            self.spec = parse(_Outside, {"config": self.spec}).config
            _require(not (self.cells or self.search), "An outside arm has nothing to train.")
            return self
        _require(self.cells and self.lengths, "The arm lacks its seeds or its length.")
        for env in self.cells:
            spec = RunSpec.stored(self.spec | {"env": env})
        # What a task's own entry sets is no part of the arm.
        own = {name: self.spec[name] for name in ("tasks", "total_steps") if name in self.spec}
        self.spec, self.method = spec.model_dump(exclude={"env", "seed", "task"}) | own, spec.method
        for name, entry in self.spec.get("tasks", {}).items():
            _require(parse_entry(entry).name == name, "A task belies its name.")
        parse(_Length, self.spec)
        space = self.tune().space if self.search else {}
        tried = [trial.values for trials in self.trials.values() for trial in trials]
        tried += [self.search["defaults"]] if self.search else []
        _require(all(each.keys() <= space.keys() for each in tried), "A trial leaves its space.")
        return self

    def tune(self) -> Tune:
        """Its search, as a study's spec asks for it."""
        assert self.search
        space = {name: each.get("choices", each) for name, each in self.search["space"].items()}
        budget = {"trials": self.search["trials"], "seeds": self.search["seeds"]}
        length = self.search["total_steps"] or self.lengths[0]
        budget["across_tasks"] = self.search.get("across_tasks", False)
        return parse(Tune, budget | {"total_steps": length, "space": space})


class BundledRun(BaseModel):
    id: Id
    arm: Id
    stage: Stage
    trial: Ordinal | None
    env: Name
    seed: Seed
    name: Name | None
    tags: Tags
    notes: Notes
    spec: dict[str, Any]
    status: Status
    step: Step
    total_steps: Step | None
    error: str | None
    lost: bool
    notices: list[str]
    resolved: dict[str, JsonValue]
    provenance: dict[str, JsonValue]
    created_at: AwareDatetime
    finished_at: AwareDatetime | None
    excluded: Reason | None = None


class Manifest(BaseModel):
    format: int
    version: str = Field(description="Of the critlab that wrote it.")
    name: Name
    notes: Notes
    tags: Tags
    edition: int = Field(ge=FIRST_EDITION, le=EDITION)
    settle: Plan | None
    objective: Objective
    history: list[Event] = Field([], max_length=10 * limits.RUNS_PER_STUDY)
    withheld: dict[str, str] = Field({}, description="Code that is left out, by hash, and why.")
    arms: list[BundledArm] = Field(max_length=limits.RUNS_PER_STUDY)
    runs: list[BundledRun] = Field(min_length=1, max_length=limits.RUNS_PER_STUDY)

    @model_validator(mode="before")
    @classmethod
    def _known_format(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format") not in (1, FORMAT):
            raise InvalidInput("This critlab cannot read its format.", "Upgrade critlab.")
        return {"objective": {}} | data if isinstance(data, dict) and data["format"] == 1 else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        arms, cells = {arm.id: arm for arm in self.arms}, []
        _require(len(arms) == len(self.arms), "Two arms have one id.")
        _require({run.arm for run in self.runs} == arms.keys(), "Its arms and runs do not match.")
        _require(len({run.id for run in self.runs}) == len(self.runs), "Two runs have one id.")
        for run in self.runs:
            if arms[run.arm].external:
                run.spec = parse(_Outside, {"config": run.spec}).config
                continue
            spec = RunSpec.stored(run.spec)
            stated = (arms[run.arm].method, run.env, run.seed)
            _require(stated == (spec.method, spec.env, spec.seed), f"{run.id} belies its spec.")
            run.spec = spec.model_dump()
            cells.append((run.arm, run.env, run.seed, run.trial))
        _require(len(set(cells)) == len(cells), "An arm has a seed twice.")
        for arm in self.arms:
            keys = {(look.baseline_arm, look.result.env) for look in arm.looks}
            sound = all(look.baseline_arm in arms and _is_a_look(look) for look in arm.looks)
            _require(sound and len(keys) == len(arm.looks), "A look is of no comparison.")
            numbers = [[trial.number for trial in trials] for trials in arm.trials.values()]
            _require(all(n == list(range(len(n))) for n in numbers), "Trials are out of order.")
        for seed in (seed for event in self.history for seed in event.seeds):
            seed.spec = _checked(seed.spec, seed.external)
        if self.format == 1:
            self._name_objectives()
        return self

    def _name_objectives(self) -> None:
        """In format 1, settling looked at the peak, and tuning ranked by the final mean."""
        if any(arm.looks for arm in self.arms):
            self.objective = DEFAULT.by("mean_of_max")
        for trial in (trial for arm in self.arms for each in arm.trials.values() for trial in each):
            trial.objective = None if trial.score is None else DEFAULT

    @property
    def code(self) -> list[str]:
        trained = [arm for arm in self.arms if not arm.external]
        holders = (
            each for arm in trained for each in (arm.spec, *arm.spec.get("tasks", {}).values())
        )
        hashes = dict.fromkeys(each["code"] for each in holders if "code" in each)
        return [code for code in hashes if code not in self.withheld]


def _checked(spec: dict[str, Any], external: bool) -> dict[str, Any]:
    return (
        parse(_Outside, {"config": spec}).config if external else RunSpec.stored(spec).model_dump()
    )


def _is_a_look(look: Look) -> bool:
    return 1 <= (look.result.looks or 0) <= limits.LOOKS


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise InvalidInput(cause)
