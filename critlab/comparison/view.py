"""A comparison as a reader asked to see it. The page, the routes and the exports all ask here."""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator, Field

from critlab.analysis import searches
from critlab.analysis.aggregate import Normalisation, aggregate
from critlab.analysis.evidence import Evidence
from critlab.analysis.groups import Group, grouped, with_included_studies
from critlab.analysis.health import THRESHOLD
from critlab.analysis.history import History
from critlab.analysis.pairing import Pairing, pairings
from critlab.analysis.searches import Search
from critlab.analysis.settled import Settling, pairs_to_settle, takes_part, with_looks
from critlab.analysis.summary import Asked, summarise, unlogged
from critlab.comparison import plotted
from critlab.comparison.styles import Style, styles
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.comparisons import Aggregate, Summary
from critlab.schemas.history import Event
from critlab.schemas.runs import Run
from critlab.series import INFLUENCE, RETURN, TRAIN_RETURN, Series
from critlab.spec.objective import Goal, Objective, ObjectiveChange, ScoreName
from critlab.spec.values import Name, Real

MOST_INCLUDED = 20


def _lines(value: Any) -> Any:
    """No name holds a line break, so one parameter can hold several, as the page's address does."""
    given = [value] if isinstance(value, str) else value or []
    return [line for each in given for line in each.split("\n") if line]


Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$")]
Zoomed = Annotated[str, Field(max_length=4000, description="Its ranges, such as x_0_5000*y2_-3_3.")]
Names = Annotated[list[Name], BeforeValidator(_lines)]
Labels = Annotated[list[Label], BeforeValidator(_lines)]


class Options(plotted.CurveOptions):
    env: Names = Field([], description="Only these tasks.")
    method: Labels = Field([], description="Only these labels, or all the arms of these methods.")
    hide: Labels = Field([], description="Not these labels or methods. No p value changes.")
    include: Names = Field(
        [], max_length=MOST_INCLUDED, description="Other studies to compare with."
    )
    metric: Name | None = Field(
        None, description="This and the next three are by default the objective's."
    )
    score: ScoreName | None = None
    goal: Goal | None = None
    threshold: Real | None = None
    curve_metric: Name | None = Field(None, description="What curves show, if not `metric`.")
    baseline: Label | None = Field(None, description="Compare all with this label.")
    normalisation: Normalisation = "baseline"
    zoom_curves: Zoomed = ""
    zoom_boxes: Zoomed = ""
    zoom_influence: Zoomed = ""


class Source(Protocol):
    """The runs under comparison, and their points."""

    @property
    def title(self) -> str: ...
    @property
    def is_study(self) -> bool: ...
    @property
    def runs(self) -> Sequence[Run]: ...
    @property
    def objective(self) -> Objective: ...
    @property
    def history(self) -> Sequence[Event]: ...
    @property
    def searches(self) -> Sequence[Search]: ...
    @property
    def settling(self) -> Settling | None: ...
    @property
    def included(self) -> Sequence["Source"]: ...
    @property
    def missing(self) -> Sequence[str]: ...
    def state(self) -> object: ...
    def files(self, ids: Sequence[str], prefix: str) -> Mapping[str, Sequence[tuple[str, int]]]:
        """By run, the paths and sizes of those of its files whose paths begin so."""

    def points(self, metric: str) -> Mapping[str, Series]:
        """By run."""

    def points_of_run(self, run: str, names: Sequence[str]) -> Mapping[str, Series]:
        """By metric: the named ones, or all."""


class View:
    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options

    @functools.cached_property
    def own_objective(self) -> Objective:
        return self.source.objective.resolved(self._specs)

    @functools.cached_property
    def objective(self) -> Objective:
        """The study's own, but for what the reader has chosen otherwise."""
        change = ObjectiveChange(
            **self.options.model_dump(include=set(ObjectiveChange.model_fields))
        )
        asked = self.source.objective.changed(change)
        # A threshold is reached from below or from above, so it cannot do without a goal.
        return asked.with_goal(self._specs) if asked.rule.in_steps else asked.resolved(self._specs)

    @property
    def metric(self) -> str:
        """The objective's, or train/return where no run has evaluations."""
        lacking = self.objective.metric == RETURN and RETURN not in self.logged
        return TRAIN_RETURN if lacking and TRAIN_RETURN in self.logged else self.objective.metric

    @property
    def curve_metric(self) -> str:
        """Where a method has only training returns, those are what all are compared by."""
        if chosen := self.options.curve_metric or self.options.metric:
            return chosen
        by_training = any(each.objective.metric == TRAIN_RETURN for each in self.evidence.samples)
        return TRAIN_RETURN if by_training else self.metric

    @functools.cached_property
    def logged(self) -> list[str]:
        return sorted({name for each in self.sources for run in each.runs for name in run.metrics})

    @functools.cached_property
    def disclosures(self) -> list[str]:
        """What has to be said wherever any of this view is shown."""
        own, settling = self.own_objective, self.source.settling
        found = [event.text for event in self.source.history if event.kind == "objective"]
        if settling and any(look.objective is None for look in settling.looks.values()):
            found.append(f"Settling began by {own.phrase}, so the study keeps that plan.")
        if self.objective != own:
            whose = "the study's" if self.source.is_study else "their studies'"
            asked = f"This is by {self.objective.phrase}, which was not {whose} question"
            found.insert(0, f"{asked}: that is {own.phrase}.")
        return found

    @property
    def sources(self) -> list[Source]:
        return [self.source, *self.source.included]

    @property
    def title(self) -> str:
        return " and ".join(source.title for source in self.sources)

    @functools.cached_property
    def all_groups(self) -> list[Group]:
        """Task by task. Labels, colours and p values come from all, so no filter changes them."""
        own = grouped(self.source.runs, by_arm=self.source.is_study)
        others = {other.title: grouped(other.runs) for other in self.source.included}
        groups = self.history.remembered(with_included_studies(own, others))
        if self.source.settling:
            groups = with_looks(groups, self.source.settling.design)
        place = {env: index for index, env in enumerate(dict.fromkeys(g.env for g in groups))}
        return sorted(groups, key=lambda group: place[group.env])

    @functools.cached_property
    def envs(self) -> list[str]:
        tuned = (env for search in self.source.searches for env in search.trials)
        return list(dict.fromkeys([*(group.env for group in self.all_groups), *tuned]))

    @functools.cached_property
    def methods(self) -> dict[str, str]:
        """By label. One that is still being tuned has no group yet."""
        found = {group.label: group.method for group in self.all_groups}
        waiting = [s.method for s in self.source.searches if s.method not in found.values()]
        return found | {method: method for method in waiting}

    @functools.cached_property
    def shown_envs(self) -> set[str]:
        chosen = set()
        for wanted in self.options.env if self.envs else []:
            found = {wanted} & set(self.envs) or {
                e for e in self.envs if e.lower() == wanted.lower()
            }
            if not found:
                fix = suggestion(wanted, self.envs, f"The tasks are: {', '.join(self.envs)}.")
                raise InvalidInput(f"No run is on {wanted!r}.", fix, field="env")
            chosen |= found
        return chosen or set(self.envs)

    @functools.cached_property
    def shown_labels(self) -> set[str]:
        return (self._labelled("method") or set(self.methods)) - self._labelled("hide")

    def labels_for(self, name: str) -> set[str]:
        """The label itself, or else every arm of that method."""
        if name in self.methods:
            return {name}
        return {label for label, method in self.methods.items() if method.lower() == name.lower()}

    @functools.cached_property
    def groups(self) -> list[Group]:
        envs, labels = self.shown_envs, self.shown_labels
        return [group for group in self.all_groups if group.env in envs and group.label in labels]

    @functools.cached_property
    def styles(self) -> dict[str, Style]:
        return styles(self.all_groups)

    @functools.cached_property
    def history(self) -> History:
        return History([event for source in self.sources for event in source.history])

    @functools.cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.all_groups, self.points, self.objective)

    @functools.cached_property
    def asked(self) -> Asked:
        """Every comparison of the study, whatever is shown."""
        groups, pairs = self.all_groups, self.evidence.pairs
        removed = self.history.removed(groups) if self.source.is_study else []
        with_removed = self._pairings([*groups, *removed]) if removed else []
        gone = [(one, other) for one, other in with_removed if not (one.runs and other.runs)]
        settling = self.source.settling if self.objective == self.own_objective else None
        return Asked(pairs(self._pairings(groups)), removed, pairs(gone), settling)

    def points(self, metric: str) -> Mapping[str, Series]:
        return {run: series for each in self.sources for run, series in each.points(metric).items()}

    def summary(self) -> Summary:
        source, own, envs = self.source, self.own_objective, self.shown_envs
        summary = summarise(self.evidence, self.asked, own, envs, self.shown_labels)
        runs = [run for each in self.sources for run in each.runs]
        summary.metric = self.metric
        summary.notes[:0] = [*self.disclosures, *unlogged(runs, self.metric)]
        summary.history = History(source.history).entries() if source.is_study else []
        grids = searches.open_grids(self.evidence)
        if source.is_study:
            grids[:0] = searches.confirmed_grids(
                source.history, source.runs, self.points, self.objective
            )
        hidden = set(self.methods.values()) - {self.methods[each] for each in self.shown_labels}
        summary.grids = [each for each in grids if each.env in envs and each.method not in hidden]
        summary.tuning = [
            searches.tuning(each, env, own, self.objective)
            for each in source.searches
            for env in each.trials
            if env in envs and each.method not in hidden
        ]
        return summary

    def aggregate(self) -> Aggregate:
        scale = self.options.baseline, self.options.normalisation
        return aggregate(
            self.evidence, self.asked.pairs, *scale, self.shown_envs, self.shown_labels
        )

    def plotted_curves(self) -> plotted.Curves:
        metric, options = self.curve_metric, self.options
        found = plotted.curves(self.groups, metric, self.points(metric), self._clocks(), options)
        return found._replace(zoom=options.zoom_curves)

    def plotted_influence(self) -> plotted.Curves:
        points = self.points(INFLUENCE)
        found = plotted.geometric(self.groups, INFLUENCE, points, self._clocks(), self.options)
        return found._replace(threshold=THRESHOLD, zoom=self.options.zoom_influence)

    def plotted_boxes(self) -> list[plotted.Box]:
        shown = set(self.groups)
        return plotted.boxes(
            [each for each in self.evidence.samples if each.group in shown], self.metric
        )

    @functools.cached_property
    def _specs(self) -> list[dict[str, Any]]:
        return [run.spec for each in self.sources for run in each.runs if not run.external]

    def _pairings(self, groups: Sequence[Group]) -> list[Pairing]:
        pairs = pairings(groups, self.options.baseline)
        if not self.source.settling or self.options.baseline is not None:
            return pairs
        planned = pairs_to_settle(groups, self.source.settling.arms)
        return planned + [pair for pair in pairs if not all(map(takes_part, pair))]

    def _labelled(self, field: str) -> set[str]:
        found = set()
        for name in getattr(self.options, field):
            if not (labels := self.labels_for(name)):
                known = list(self.methods)
                fix = suggestion(name, known, f"The labels are: {', '.join(known) or 'none yet'}.")
                raise InvalidInput(f"No arm is labelled {name!r}.", fix, field=field)
            found |= labels
        return found

    def _clocks(self) -> Mapping[str, Series]:
        x = self.options.x
        return {} if x == "steps" else self.points(plotted.CLOCKS[x])
