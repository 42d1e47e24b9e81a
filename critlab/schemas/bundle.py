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
from critlab.schemas.filing import Notes
from critlab.schemas.outside import Config
from critlab.schemas.plans import Trial
from critlab.schemas.runs import Stage
from critlab.spec import RunSpec
from critlab.spec.plans import Settle, Tune
from critlab.spec.search import Search
from critlab.spec.values import Name, Seed, Tags, parse

FORMAT = 1

Id = Annotated[str, Field(pattern="^[0-9a-z]{1,32}$")]
Step = Annotated[int, Field(ge=0, le=limits.STEPS)]
Ordinal = Annotated[int, Field(ge=0, le=limits.RUNS_PER_STUDY)]
Cells = dict[Name, Annotated[list[Seed], Field(min_length=1, max_length=limits.RUNS_PER_STUDY)]]


class _Outside(BaseModel):
    config: Config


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
        self.spec, self.method = spec.model_dump(exclude={"env", "seed"}), spec.method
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


class Manifest(BaseModel):
    format: int
    version: str = Field(description="Of the critlab that wrote it.")
    name: Name
    notes: Notes
    tags: Tags
    edition: int = Field(ge=FIRST_EDITION, le=EDITION)
    settle: Plan | None
    arms: list[BundledArm] = Field(max_length=limits.RUNS_PER_STUDY)
    runs: list[BundledRun] = Field(min_length=1, max_length=limits.RUNS_PER_STUDY)

    @model_validator(mode="before")
    @classmethod
    def _known_format(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format") != FORMAT:
            raise InvalidInput("This critlab cannot read its format.", "Upgrade critlab.")
        return data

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
        return self

    @property
    def code(self) -> list[str]:
        trained = [arm for arm in self.arms if not arm.external]
        return list(dict.fromkeys(arm.spec["code"] for arm in trained if "code" in arm.spec))


def _is_a_look(look: Look) -> bool:
    return 1 <= (look.result.looks or 0) <= limits.LOOKS


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise InvalidInput(cause)
