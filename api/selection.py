"""The runs under comparison, be they a study or picked by hand, and all that is shown of them."""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection

from critlab.analysis.aggregate import Normalisation, aggregate
from critlab.analysis.groups import Group, grouped, shown, varying
from critlab.analysis.scores import Scored
from critlab.analysis.verdicts import summarise
from critlab.api.service import TEXT
from critlab.api.views import run_views
from critlab.errors import InvalidInput, NotFound, suggestion
from critlab.schemas.comparisons import Aggregate, Score, Summary
from critlab.schemas.runs import Run
from critlab.series import INFLUENCE, RETURN, TRAIN_RETURN, Series
from critlab.spec.values import Name
from critlab.store import metrics, runs, studies, workers
from critlab.store.database import Database
from critlab.store.tables import runs as table
from critlab.web import figures, tables
from critlab.web.panels import Figure
from critlab.web.report import report
from critlab.web.styles import Style, styles

POINT_COLUMNS = ("run", "method", "env", "seed", "status", "settings", "metric", "step", "value")
_IN_THE_MATRIX = {"id", "seed", "status", "step", "total_steps", "error", "waiting"}


class Options(figures.CurveOptions):
    env: Name | None = Field(None, description="Only this task.")
    metric: Name | None = Field(None, description="By default eval/return.")
    score: Score = Field("mean_of_max", description="What the verdicts test.")
    baseline: str | None = Field(None, pattern=TEXT, description="Compare all with this label.")
    normalisation: Normalisation = "baseline"


class Selection:
    """Made for one request. Each part is read at most once, and only if it is needed."""

    def __init__(self, database: Database, which: str | Sequence[str], options: Options) -> None:
        self._database, self._which, self.options = database, which, options
        self.metric = options.metric or RETURN
        self.title = "comparison"
        self._points: dict[str, dict[str, Series]] = {}

    def state(self) -> object:
        with self._database.read() as connection:
            alive = [(w.name, w.problem) for w in workers.known(connection) if w.alive]
            return runs.revisions(connection, self._condition(connection)), alive

    @functools.cached_property
    def runs(self) -> list[Run]:
        with self._database.read() as connection:
            found = run_views(connection, runs.find(connection, self._condition(connection)))
        if not isinstance(self._which, str) and (gone := set(self._which) - {r.id for r in found}):
            raise NotFound(f"There is no run {min(gone)!r}.", "It may have been deleted.")
        return found

    @functools.cached_property
    def all_groups(self) -> list[Group]:
        return grouped(self.runs)

    @functools.cached_property
    def groups(self) -> list[Group]:
        """Task by task. Labels and colours come from all groups, so that no filter changes them."""
        envs, wanted = list(dict.fromkeys(run.env for run in self.runs)), self.options.env
        chosen = [env for env in envs if wanted is None or env.lower() == wanted.lower()]
        if envs and wanted and not chosen:
            fix = suggestion(wanted, envs, f"The tasks are: {', '.join(envs)}.")
            raise InvalidInput(f"No run is on {wanted!r}.", fix, field="env")
        return [group for env in chosen for group in self.all_groups if group.env == env]

    @functools.cached_property
    def styles(self) -> dict[str, Style]:
        return styles(self.all_groups)

    @functools.cached_property
    def scored(self) -> list[Scored]:
        return [Scored.of(group, self._read(self.metric), self.metric) for group in self.groups]

    def summary(self) -> Summary:
        return summarise(self.scored, self.metric, self.options.score, self.options.baseline)

    def aggregate(self) -> Aggregate:
        options = self.options
        return aggregate(self.scored, options.score, options.baseline, options.normalisation)

    def curves(self, metric: str | None = None) -> Figure:
        metric = metric or self.metric
        points, clocks = self._read(metric), self._clocks()
        return figures.curves(self.groups, self.styles, metric, points, clocks, self.options)

    def boxes(self) -> Figure:
        return figures.boxes(self.scored, self.styles, self.metric, self.options.columns)

    def influence(self) -> Figure:
        points, clocks = self._read(INFLUENCE), self._clocks()
        return figures.influence(self.groups, self.styles, points, clocks, self.options)

    def across_tasks(self) -> dict[str, Any]:
        overall = self.aggregate()
        return {"aggregate": overall, "figures": figures.across_tasks(overall, self.styles)}

    def page(self) -> dict[str, Any]:
        """Any metric can be drawn, but only a return is scored."""
        names = sorted({name for run in self.runs for name in run.metrics})
        returns = [name for name in (RETURN, TRAIN_RETURN) if name in names]
        drawn = self.options.metric or [*returns, *names, RETURN][0]
        self.metric = drawn if drawn in returns or not returns else returns[0]
        summary = self.summary()
        differing = varying([run.spec for run in self.runs])
        return {
            "title": self.title,
            "metrics": names,
            "metric": drawn,
            "envs": list(dict.fromkeys(run.env for run in self.runs)),
            "styles": {label: style._asdict() for label, style in self.styles.items()},
            "differences": [name for name in differing if name not in ("seed", "env", "name")],
            "groups": [
                {
                    "env": group.env,
                    "label": group.label,
                    "spec": {name: shown(value) for name, value in group.runs[0].spec.items()},
                    "runs": [run.model_dump(include=_IN_THE_MATRIX) for run in group.runs],
                }
                for group in self.groups
            ],
            "summary": summary,
            "table": {"head": tables.HEAD, "cells": tables.cells(summary)},
            "curves": self.curves(drawn),
            "boxes": self.boxes(),
            "influence": self.influence(),
        }

    def report(self) -> str:
        summary, overall = self.summary(), self.aggregate()
        across = figures.across_tasks(overall, self.styles)
        drawn = {"Learning curves": self.curves(), "Max average return": self.boxes()}
        drawn |= {"The meta-critic's influence": self.influence()}
        drawn |= {f"Across tasks. {overall.normalisation}": across["iqm"]}
        drawn |= {"Improvement": across["improvement"], "Profiles": across["profiles"]}
        return report(self.title, summary, drawn)

    def points_csv(self, groups: Sequence[Group]) -> Iterator[str]:
        """Run by run, holding no connection while the reader takes its time."""
        yield tables.csv_text([POINT_COLUMNS])
        only = [self.options.metric] if self.options.metric else []
        for group in groups:
            settings = json.dumps(group.distinct) if group.distinct else ""
            for run in group.runs:
                with self._database.read() as connection:
                    found = metrics.read_run(connection, run.id, only)
                described = (run.id, run.method, run.env, run.seed, run.status, settings)
                for name, (steps, values) in found.items():
                    start = tables.csv_text([(*described, name)]).removesuffix("\n")
                    points = zip(steps.tolist(), values.tolist(), strict=True)
                    yield "".join(f"{start},{step},{value}\n" for step, value in points)

    def _clocks(self) -> dict[str, Series]:
        return {} if self.options.x == "steps" else self._read(figures.CLOCKS[self.options.x])

    def _read(self, metric: str) -> dict[str, Series]:
        if metric not in self._points:
            ids = [run.id for group in self.groups for run in group.runs if metric in run.metrics]
            with self._database.read() as connection:
                self._points[metric] = metrics.read(connection, ids, metric)
        return self._points[metric]

    def _condition(self, connection: Connection) -> ColumnElement[bool]:
        if not isinstance(self._which, str):
            return table.c.id.in_(self._which)
        study = studies.get(connection, self._which)
        self.title = study.name
        return studies.members(study.id)
