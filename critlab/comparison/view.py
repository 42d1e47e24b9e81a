"""A comparison as a reader asked to see it. The page, the routes and the exports all ask here."""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator, Field

from critlab.analysis.aggregate import Normalisation, aggregate
from critlab.analysis.evidence import Evidence, gather
from critlab.analysis.groups import Group, grouped, with_included_studies
from critlab.analysis.health import THRESHOLD
from critlab.analysis.pairing import pairings
from critlab.analysis.searches import Search, grids, selection_samples, tuning
from critlab.analysis.settled import Settling, pairs_to_settle, takes_part
from critlab.analysis.summary import summarise
from critlab.analysis.verdicts import compare
from critlab.comparison import plotted
from critlab.comparison.styles import Style, styles
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.comparisons import Aggregate, Comparison, Score, Summary
from critlab.schemas.runs import Run
from critlab.series import INFLUENCE, RETURN, Series
from critlab.spec.values import Name

MOST_INCLUDED = 20


def _lines(value: Any) -> Any:
    """No name holds a line break, so one parameter can hold several, as the page's address does."""
    given = [value] if isinstance(value, str) else value or []
    return [line for each in given for line in each.split("\n") if line]


Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$")]
Names = Annotated[list[Name], BeforeValidator(_lines)]
Labels = Annotated[list[Label], BeforeValidator(_lines)]


class Options(plotted.CurveOptions):
    env: Names = Field([], description="Only these tasks.")
    method: Labels = Field([], description="Only these labels, or all the arms of these methods.")
    hide: Labels = Field([], description="Not these labels or methods. No p value changes.")
    include: Names = Field(
        [], max_length=MOST_INCLUDED, description="Other studies to compare with."
    )
    metric: Name | None = Field(None, description="By default eval/return.")
    curve_metric: Name | None = Field(None, description="What curves show, if not `metric`.")
    score: Score = Field("mean_of_max", description="What the verdicts test.")
    baseline: Label | None = Field(None, description="Compare all with this label.")
    normalisation: Normalisation = "baseline"


class Source(Protocol):
    """The runs under comparison, and their points."""

    @property
    def title(self) -> str: ...
    @property
    def is_study(self) -> bool: ...
    @property
    def runs(self) -> Sequence[Run]: ...
    @property
    def searches(self) -> Sequence[Search]: ...
    @property
    def settling(self) -> Settling | None: ...
    @property
    def included(self) -> Sequence["Source"]: ...
    def state(self) -> object: ...
    def points(self, metric: str) -> Mapping[str, Series]:
        """By run."""

    def points_of_run(self, run: str, names: Sequence[str]) -> Mapping[str, Series]:
        """By metric: the named ones, or all."""


class View:
    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self.metric = options.metric or RETURN
        self.curve_metric = options.curve_metric or self.metric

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
        groups = with_included_studies(
            own, {other.title: grouped(other.runs) for other in self.source.included}
        )
        place = {env: index for index, env in enumerate(dict.fromkeys(g.env for g in groups))}
        return sorted(groups, key=lambda group: place[group.env])

    @functools.cached_property
    def envs(self) -> list[str]:
        tuned = (search.env for search in self.source.searches)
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
    def evidence(self) -> Evidence:
        pairs = pairings(self.all_groups, self.options.baseline)
        if self.source.settling and self.options.baseline is None:
            planned = pairs_to_settle(self.all_groups, self.source.settling.arms)
            pairs = planned + [pair for pair in pairs if not all(map(takes_part, pair))]
        return gather(self.all_groups, pairs, self.points(self.metric), self.metric)

    def points(self, metric: str) -> Mapping[str, Series]:
        return {run: series for each in self.sources for run, series in each.points(metric).items()}

    def verdicts_against(self, label: str) -> list[Comparison]:
        """Of the whole study, as if this were the chosen baseline."""
        pairs = pairings(self.all_groups, label)
        evidence = gather(self.all_groups, pairs, self.points(self.metric), self.metric)
        return compare(evidence.pairs, self.options.score)

    def summary(self) -> Summary:
        source, score, envs = self.source, self.options.score, self.shown_envs
        summary = summarise(self.evidence, score, envs, self.shown_labels, source.settling)
        chosen_on = selection_samples(source.runs, source.points(self.metric), self.metric)
        own = [sample for sample in self.evidence.samples if not sample.group.included_from]
        found = grids(chosen_on, score, confirmed=True) + grids(own, score)
        hidden = set(self.methods.values()) - {self.methods[each] for each in self.shown_labels}
        summary.grids = [each for each in found if each.env in envs and each.method not in hidden]
        summary.tuning = [
            tuning(each)
            for each in source.searches
            if each.env in envs and each.method not in hidden
        ]
        return summary

    def aggregate(self) -> Aggregate:
        evidence, options = self.evidence.on(self.shown_envs), self.options
        scale = options.score, options.baseline, options.normalisation
        return aggregate(evidence, self.points(self.metric), *scale, self.shown_labels)

    def plotted_curves(self) -> plotted.Curves:
        points = self.points(self.curve_metric)
        return plotted.curves(self.groups, self.curve_metric, points, self._clocks(), self.options)

    def plotted_influence(self) -> plotted.Curves:
        points = self.points(INFLUENCE)
        found = plotted.geometric(self.groups, INFLUENCE, points, self._clocks(), self.options)
        return found._replace(threshold=THRESHOLD)

    def plotted_boxes(self) -> list[plotted.Box]:
        shown = set(self.groups)
        return plotted.boxes([each for each in self.evidence.samples if each.group in shown])

    def _labelled(self, field: str) -> set[str]:
        found = set()
        for name in getattr(self.options, field):
            if not (labels := self.labels_for(name)):
                known = list(self.methods)
                fix = suggestion(name, known, f"The labels are: {', '.join(known) or 'none yet'}.")
                raise InvalidInput(f"No group is labelled {name!r}.", fix, field=field)
            found |= labels
        return found

    def _clocks(self) -> Mapping[str, Series]:
        x = self.options.x
        return {} if x == "steps" else self.points(plotted.CLOCKS[x])
