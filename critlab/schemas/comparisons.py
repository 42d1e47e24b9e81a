"""The shapes of scores and verdicts."""

from typing import Literal

from pydantic import BaseModel, Field

from critlab.schemas.history import Entry
from critlab.schemas.plans import Grid, Tuning
from critlab.spec.objective import Goal, Objective

# `higher` and `lower` stand for `better` and `worse` where a metric has no goal.
Verdict = Literal[
    "better", "worse", "higher", "lower", "equivalent", "mixed", "incomparable", "inconclusive"
]


class Row(BaseModel):
    """One arm's scores on one task. docs/comparing.md defines them."""

    env: str
    method: str
    label: str
    n: int
    max_of_mean: float | None = None
    std_at_max: float | None = None
    step_at_max: int | None = None
    mean_of_max: float | None = None
    std_of_max: float | None = None
    final_mean: float | None = None
    final_std: float | None = None
    last_step: int | None = Field(None, description="The last step that all counted seeds reached.")
    provisional: bool = False
    left_out: dict[str, str] = Field({}, description="Runs that are not counted, with the reason.")
    inactive_meta_critics: int = 0
    step: int | None = Field(None, description="The seeds are scored up to this step.")
    partial: bool = Field(False, description="Whether seeds that still train have set `step`.")
    warnings: list[str] = []
    metric: str = Field(description="The summary's, or train/return where a method has no other.")
    score: float | None = Field(None, description="Its seeds' mean, by the summary's score.")
    score_std: float | None = None


class Comparison(BaseModel):
    env: str
    method: str
    baseline: str
    verdict: Verdict = "inconclusive"
    n: int
    n_baseline: int
    step: int | None = Field(None, description="Both sides are scored up to this step.")
    score: float | None = Field(None, description="The method's mean score in this comparison.")
    score_baseline: float | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    seeds_needed: int | None = None
    looks: int | None = Field(None, description="How many it has used, if the study settles it.")
    max_looks: int | None = None
    level: float | None = Field(None, description="The p that would settle it at its last look.")
    margin: float | None = None
    objective: Objective | None = Field(None, description="By which the two were compared.")
    reason: str | None = Field(None, description="Why the verdict is withheld.")
    conditions: list[str] = Field([], description="How the two were measured otherwise.")
    provisional: bool
    text: str = ""
    warnings: list[str] = []


class OverallComparison(BaseModel):
    """One verdict on all the tasks that a method shares with its baseline."""

    method: str
    baseline: str
    verdict: Verdict = "inconclusive"
    envs: list[str] = Field(description="The tasks on which both have a score.")
    probability: float | None = Field(None, description="The probability of improvement.")
    p_value: float | None = None
    p_adjusted: float | None = None
    reason: str | None = Field(None, description="Why the verdict is withheld.")
    conditions: list[str] = Field([], description="How the two were measured otherwise.")
    provisional: bool
    text: str = ""
    warnings: list[str] = []


class Answer(BaseModel):
    """How one method stands against its baseline and its controls, on all tasks together."""

    method: str
    baseline: str
    verdict: Verdict | None = Field(description="Against the baseline; null if on some tasks only.")
    provisional: bool
    text: str


class Ranking(BaseModel):
    """Who wins on one task, or on all together."""

    env: str | None = Field(description="Null for all tasks together.")
    order: list[str] = Field(description="The labels that have a score, the best first.")
    leader: str | None = Field(description="The first, if it is told apart from every other.")
    tied: list[str] = Field(description="Or else the first, and those not told apart from it.")
    provisional: bool
    text: str


class Summary(BaseModel):
    objective: Objective = Field(description="The study's own question.")
    metric: str = Field(description="This and the next three are what the summary goes by.")
    goal: Goal | None
    score: str
    threshold: float | None
    ranking: list[Ranking] = []
    answers: list[Answer] = []
    rows: list[Row]
    comparisons: list[Comparison]
    overall: list[OverallComparison] = []
    tuning: list[Tuning] = []
    grids: list[Grid] = []
    notes: list[str]
    history: list[Entry] = Field([], description="What was done to the study once it had scores.")

    @property
    def viewed(self) -> Objective:
        return Objective(**{name: getattr(self, name) for name in Objective.model_fields})


class Estimate(BaseModel):
    value: float
    interval: tuple[float, float] | None = Field(description="95%; it takes two seeds a task.")


class Overall(BaseModel):
    label: str
    iqm: Estimate
    profile: list[float] = Field(description="The share of its scores above each threshold.")


class Improvement(BaseModel):
    method: str
    baseline: str
    probability: Estimate


class Aggregate(BaseModel):
    normalisation: str
    envs: list[str] = []
    provisional: bool = False
    left_out: list[str] = Field([], description="Labels that lack a score on one of the tasks.")
    warnings: list[str] = Field([], description="The seeds and steps that do not count.")
    thresholds: list[float] = []
    groups: list[Overall] = []
    improvements: list[Improvement] = []
