"""A study's question: which metric, in which direction, and by which score."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from critlab.errors import InvalidInput, suggestion
from critlab.spec import values
from critlab.spec.scores import DEFAULT_SCORE, SCORES, Score
from critlab.spec.values import Name, Real

if TYPE_CHECKING:
    from critlab.series import Series

_GOALS = {
    spelling: goal
    for goal in ("maximize", "minimize")
    for spelling in (goal, goal.replace("z", "s"), goal[:3])
}
_A_RETURN = re.compile(
    r"(\b(returns?|rewards?|rew|ret|success(es)?)|^((eval|test|train|episode) )*score)"
    r"( (mean|avg|average|rate|sum|total|eval|test|train))*$"
)
_BETTER_LOW = re.compile(r"\b(costs?|loss(es)?|regret|error|penalty|neg(ative)?|std|var|to)\b")


def known_goal(name: str) -> Literal["maximize"] | None:
    """Only the name of a return or of a success rate says which way is better."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    return "maximize" if _A_RETURN.search(words) and not _BETTER_LOW.search(words) else None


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


class _Fields(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, data: Any) -> Any:
        return values.known_fields(data, cls.model_fields) if isinstance(data, Mapping) else data


class ObjectiveChange(_Fields):
    """The parts of an objective to replace. What is left out stays, where it still applies."""

    metric: Name | None = None
    goal: Goal | None = None
    score: ScoreName | None = None
    threshold: Real | None = None


class Objective(_Fields):
    """What a study asks. Tuning, settling, verdicts, the ranking and the exports all read it."""

    metric: Name = "eval/return"
    goal: Goal | None = Field(None, description="Needed unless it is a return or a success rate.")
    score: ScoreName = DEFAULT_SCORE
    threshold: Real | None = Field(None, description="What steps_to waits for.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rule.in_steps and self.threshold is None:
            cause = f"{self.score} counts the steps until the metric reaches a threshold."
            raise InvalidInput(cause, "Give one.", field="threshold")
        if self.threshold is not None and not self.rule.in_steps:
            fix = "Remove it, or use the score steps_to."
            raise InvalidInput(f"{self.score} has no threshold.", fix, field="threshold")
        return self

    def with_goal(self, tags: Iterable[str] = ()) -> Self:
        """`tags` are those that commands give as their `score`, which stand for the return."""
        names = [self.metric, *(tags if self.metric.endswith("/return") else ())]
        unknown = [name for name in names if not known_goal(name)]
        if unknown and not self.goal:
            cause = f"critlab does not know whether more {unknown[0]} is better or worse."
            fix = "Give the objective a goal: maximize or minimize."
            raise InvalidInput(cause, fix, field="objective.goal")
        return self.model_copy(update={"goal": self.goal or "maximize"})

    def changed(self, change: ObjectiveChange) -> "Objective":
        """Another metric keeps neither the goal nor the threshold, which belong to this one."""
        kept = self.model_dump()
        if change.metric not in (None, self.metric):
            kept |= {"goal": known_goal(change.metric or ""), "threshold": None}
            if self.rule.in_steps and change.threshold is None:
                kept["score"] = DEFAULT_SCORE
        if change.score and not SCORES[change.score].in_steps:
            kept["threshold"] = None
        result = values.parse(Objective, kept | change.model_dump(exclude_none=True))
        # A threshold is reached from below or from above, so it cannot do without a goal.
        return result.with_goal() if result.rule.in_steps else result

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


DEFAULT = Objective().with_goal()
