"""A study's question: which metric, in which direction, and by which score."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from critlab.errors import InvalidInput, suggestion
from critlab.spec import values
from critlab.spec.return_names import EVALUATION, TRAINING, is_a_return
from critlab.spec.scores import DEFAULT_SCORE, SCORES, Score
from critlab.spec.values import Name, Real

if TYPE_CHECKING:
    from critlab.series import Series

_GOALS = {
    spelling: goal
    for goal in ("maximize", "minimize")
    for spelling in (goal, goal.replace("z", "s"), goal[:3])
}
_SUCCESS = re.compile(r"(.*[/_])?success(es|[_ -]?rate)?", re.IGNORECASE)


def _more_is_better(name: str) -> bool:
    """Only the name of a return or of a success rate says so."""
    return is_a_return(name) or bool(_SUCCESS.fullmatch(name))


def _goal(given: Any) -> Any:
    return _GOALS.get(values.keyword(given), given) if isinstance(given, str) else given


def _score(given: str) -> str:
    name = re.sub("[- ]", "_", values.keyword(given))
    if name not in SCORES:
        known = f"The scores are {', '.join(SCORES)}."
        fix = f"{suggestion(name, SCORES, '')} {known}".strip()
        raise InvalidInput(f"{given[:40]!r} is not a score.", fix)
    return name


Goal = Annotated[Literal["maximize", "minimize"], BeforeValidator(_goal)]
ScoreName = Annotated[
    str, AfterValidator(_score), Field(json_schema_extra={"enum": [*SCORES]}, max_length=100)
]


class ObjectiveChange(values.Part):
    """The parts of an objective to replace. What is left out stays, where it still applies."""

    metric: Name | None = None
    goal: Goal | None = None
    score: ScoreName | None = None
    threshold: Real | None = None


class Objective(values.Part):
    """What a study asks. Tuning, settling, verdicts, the ranking and the exports all read it."""

    metric: Name = EVALUATION
    goal: Goal | None = Field(None, description="Needed unless it is a return or a success rate.")
    score: ScoreName = DEFAULT_SCORE
    threshold: Real | None = Field(None, description="What steps_to waits for.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.metric.startswith("system/"):
            cause = f"{self.metric} measures the machine, so no verdict can rest on it."
            raise InvalidInput(cause, "The workspace draws it.", field="metric")
        if self.rule.in_steps and self.threshold is None:
            cause = f"{self.score} counts the steps until the metric reaches a threshold."
            raise InvalidInput(cause, "Give one.", field="threshold")
        if self.threshold is not None and not self.rule.in_steps:
            fix = "Remove it, or use the score steps_to."
            raise InvalidInput(f"{self.score} has no threshold.", fix, field="threshold")
        return self

    def resolved(self, specs: Iterable[Mapping[str, Any]] = ()) -> Self:
        """With its goal, where that is known. `specs` are those of the runs that critlab trains."""
        if self.goal or self._of_unknown_goal(specs):
            return self
        return self.model_copy(update={"goal": "maximize"})

    def with_goal(self, specs: Iterable[Mapping[str, Any]] = ()) -> Self:
        """As `resolved`, but it refuses to do without a goal."""
        if not self.goal and (name := self._of_unknown_goal(specs)):
            cause = f"critlab does not know whether more {name} is better or worse."
            fix = "Give the objective a goal: maximize or minimize."
            raise InvalidInput(cause, fix, field="objective.goal")
        return self.resolved()

    def _of_unknown_goal(self, specs: Iterable[Mapping[str, Any]]) -> str | None:
        """A command's `score` is stored as a return, whatever it measures."""
        tags = {spec["score"] for spec in specs if spec.get("score")}
        names = [self.metric, *sorted(tags if self.metric in (EVALUATION, TRAINING) else ())]
        return next((name for name in names if not _more_is_better(name)), None)

    def changed(self, change: ObjectiveChange) -> "Objective":
        """Another metric keeps neither the goal nor the threshold, which belong to this one."""
        kept = self.model_dump()
        if change.metric not in (None, self.metric):
            kept |= {"goal": None, "threshold": None}
            if self.rule.in_steps and change.threshold is None:
                kept["score"] = DEFAULT_SCORE
        if change.score and not SCORES[change.score].in_steps:
            kept["threshold"] = None
        return values.parse(Objective, kept | change.model_dump(exclude_none=True))

    def of(self, metric: str) -> "Objective":
        return self.model_copy(update={"metric": metric})

    def by(self, score: str) -> "Objective":
        """The same metric and goal, by a score that needs no threshold."""
        return self.model_copy(update={"score": score, "threshold": None})

    @property
    def rule(self) -> Score:
        return SCORES[self.score]

    @property
    def sign(self) -> int:
        """The metric times this is higher where it is better. Nothing else reads the goal."""
        return -1 if self.goal == "minimize" else 1

    @property
    def direction(self) -> int:
        """A score times this is higher where it is better."""
        return -1 if self.rule.in_steps else self.sign

    def score_of(self, curve: "Series") -> float | None:
        """In the score's own units, of a finite curve. None if it never reaches the threshold."""
        steps, heights = curve.where(slice(curve.steps.searchsorted(self.rule.first_step), None))
        if not len(steps):
            return None
        found = self.rule.compute(steps, self.sign * heights, self.sign * (self.threshold or 0))
        return found if found is None or self.rule.in_steps else self.sign * found + 0.0

    @property
    def title(self) -> str:
        """The score's name, such as 'Steps to 0.9'."""
        return self.rule.title.format(threshold=f"{self.threshold or 0:,.10g}")

    @property
    def definition(self) -> str:
        best = "highest" if self.sign > 0 else "lowest"
        level = f"{self.threshold or 0:,.10g} or {'more' if self.sign > 0 else 'less'}"
        return self.rule.definition.format(metric=self.metric, threshold=level, best=best)

    @property
    def phrase(self) -> str:
        """Such as 'the final mean of eval/cost, where lower is better'."""
        what = f"the {self.title.lower()} of {self.metric}"
        if self.rule.in_steps:
            return f"{what}, where fewer are better"
        return f"{what}, where lower is better" if self.sign < 0 else what


DEFAULT = Objective().resolved()
