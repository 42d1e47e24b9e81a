"""A comparison as a reader asked to see it. The page, the routes and the exports all ask here."""

import functools
from collections.abc import Mapping, Sequence
from typing import Protocol

from pydantic import Field

from critlab.analysis.aggregate import Normalisation, aggregate
from critlab.analysis.evidence import Evidence, gather
from critlab.analysis.groups import Group, grouped
from critlab.analysis.pairing import pairings
from critlab.analysis.searches import Search, grids, selection_samples, tuning
from critlab.analysis.settled import Settling, pairs_to_settle
from critlab.analysis.summary import summarise
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.comparisons import Aggregate, Score, Summary
from critlab.schemas.runs import Run
from critlab.series import INFLUENCE, RETURN, Series
from critlab.spec.values import Name
from critlab.web import figures
from critlab.web.panels import Figure
from critlab.web.styles import Style, styles


class Options(figures.CurveOptions):
    env: Name | None = Field(None, description="Only this task.")
    metric: Name | None = Field(None, description="By default eval/return.")
    score: Score = Field("mean_of_max", description="What the verdicts test.")
    baseline: str | None = Field(
        None, pattern=r"^[^\x00-\x1f]*$", description="Compare all with this label."
    )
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
    def points(self, metric: str) -> Mapping[str, Series]:
        """By run."""

    def points_of_run(self, run: str, names: Sequence[str]) -> Mapping[str, Series]:
        """By metric: the named ones, or all."""


class View:
    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self.metric = options.metric or RETURN

    @functools.cached_property
    def all_groups(self) -> list[Group]:
        """Task by task. Labels, colours and p values come from all, so no filter changes them."""
        groups = grouped(self.source.runs, by_arm=self.source.is_study)
        place = {env: index for index, env in enumerate(dict.fromkeys(g.env for g in groups))}
        return sorted(groups, key=lambda group: place[group.env])

    @functools.cached_property
    def envs(self) -> list[str]:
        tuned = (search.env for search in self.source.searches)
        return list(dict.fromkeys([*(group.env for group in self.all_groups), *tuned]))

    @functools.cached_property
    def shown_envs(self) -> set[str]:
        envs, wanted = self.envs, self.options.env
        chosen = {env for env in envs if wanted is None or env.lower() == wanted.lower()}
        if envs and wanted and not chosen:
            fix = suggestion(wanted, envs, f"The tasks are: {', '.join(envs)}.")
            raise InvalidInput(f"No run is on {wanted!r}.", fix, field="env")
        return chosen

    @functools.cached_property
    def groups(self) -> list[Group]:
        return [group for group in self.all_groups if group.env in self.shown_envs]

    @functools.cached_property
    def styles(self) -> dict[str, Style]:
        return styles(self.all_groups)

    @functools.cached_property
    def evidence(self) -> Evidence:
        pairs = pairings(self.all_groups, self.options.baseline)
        if self.source.settling and self.options.baseline is None:
            planned = pairs_to_settle(self.all_groups, self.source.settling.arms)
            pairs = planned + [pair for pair in pairs if any(side.external for side in pair)]
        return gather(self.all_groups, pairs, self.source.points(self.metric), self.metric)

    def summary(self) -> Summary:
        source, score, envs = self.source, self.options.score, self.shown_envs
        summary = summarise(self.evidence, score, envs, source.settling)
        chosen_on = selection_samples(source.runs, source.points(self.metric), self.metric)
        found = grids(chosen_on, score, confirmed=True) + grids(self.evidence.samples, score)
        summary.grids = [grid for grid in found if grid.env in envs]
        summary.tuning = [tuning(search) for search in source.searches if search.env in envs]
        return summary

    def aggregate(self) -> Aggregate:
        evidence, points = self.evidence.on(self.shown_envs), self.source.points(self.metric)
        options = self.options
        return aggregate(evidence, points, options.score, options.baseline, options.normalisation)

    def curves(self, metric: str | None = None) -> Figure:
        metric = metric or self.metric
        points, clocks = self._shown_points(metric), self._clocks()
        return figures.curves(self.groups, self.styles, metric, points, clocks, self.options)

    def boxes(self) -> Figure:
        samples = self.evidence.on(self.shown_envs).samples
        return figures.boxes(samples, self.styles, self.metric, self.options.columns)

    def influence(self) -> Figure:
        points, clocks = self._shown_points(INFLUENCE), self._clocks()
        return figures.influence(self.groups, self.styles, points, clocks, self.options)

    def _shown_points(self, metric: str) -> dict[str, Series]:
        points = self.source.points(metric)
        return {r.id: points[r.id] for group in self.groups for r in group.runs if r.id in points}

    def _clocks(self) -> Mapping[str, Series]:
        x = self.options.x
        return {} if x == "steps" else self.source.points(figures.CLOCKS[x])
