"""The part of the client that reads points, comparisons and exports."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

from critlab.client.base import BaseClient, Data, Target, key_of
from critlab.client.transport import route
from critlab.errors import InvalidInput
from critlab.tracking.values import flattened

if TYPE_CHECKING:
    import pandas
    from plotly.graph_objects import Figure

EXPORT_SECONDS = 900
BinaryFormat = Literal["pdf", "png", "bundle"]


class Results(BaseClient):
    def metrics(self, run: Target, *names: str) -> dict[str, dict[str, list[Any]]]:
        """{name: {"steps": [...], "values": [...]}}, for the named metrics or all."""
        return dict(self._api.get(route("runs", key_of(run), "metrics"), name=names))

    def metrics_frame(self, target: Target, *names: str) -> pandas.DataFrame:
        """One row per point of a run or of a whole study.

        `arm` is the label of a method with its settings, and each setting that differs among the
        runs has a column. Trials have the `stage` "tune", and stay out of verdicts.
        """
        kind, found = self._find(target)
        runs = [found] if kind == "runs" else self.runs(study=found)
        study = found if kind == "studies" else found["study_id"] and self.study(found["study_id"])
        arms = {arm["id"]: arm for arm in study["arms"]} if study else {}
        columns = ["run", "method", "arm", "stage", "trial", "env", "seed"]
        described = [
            {
                **{name: run[name] for name in columns[1:]},
                "run": run["id"],
                "arm": arms[run["arm"]]["label"] if run["arm"] in arms else run["method"],
            }
            for run in runs
        ]
        settings = _varied_settings(runs, {*columns, "metric", "step", "value"})
        points = [
            (run["id"], name, *point)
            for run in runs
            for name, series in self.metrics(run, *names).items()
            for point in zip(series["steps"], series["values"])
        ]
        table = _frame(described, columns).assign(**settings)
        values = _frame(points, ["run", "metric", "step", "value"]).astype({"value": float})
        return table.merge(values, on="run")

    def summary(self, study: Target, **options: Any) -> Data:
        """Scores and verdicts. The options are those of the route, such as `baseline`."""
        return self._part(study, "summary", options)

    def summary_frame(self, study: Target, **options: Any) -> pandas.DataFrame:
        return _frame(self.summary(study, **options)["rows"])

    def curves(self, study: Target, **options: Any) -> Figure:
        return self._figure(study, "curves", options)

    def boxes(self, study: Target, **options: Any) -> Figure:
        return self._figure(study, "boxes", options)

    @overload
    def export(self, study: Target, format: BinaryFormat, **options: Any) -> bytes: ...
    @overload
    def export(self, study: Target, format: str = "points", **options: Any) -> str: ...
    def export(self, study: Target, format: str = "points", **options: Any) -> str | bytes:
        """Text: `points`, `text`, `html`, `markdown`, `csv`, `latex`, `latex-wide` or `svg`.

        Bytes: `pdf`, `png` or `bundle`. The options are those of the route, such as `figure`.
        """
        path = route("studies", self.study(study)["id"], "export")
        query = _query(options) | {"format": format}
        response = self._api.send("GET", path, query=query, timeout=EXPORT_SECONDS)
        return response.content if format in get_args(BinaryFormat) else response.text

    def _figure(self, study: Target, kind: str, options: Data) -> Figure:
        from plotly.graph_objects import Figure

        return Figure(self._part(study, kind, options))

    def _part(self, study: Target, part: str, options: Data) -> Data:
        path = route("studies", self.study(study)["id"], part)
        return dict(self._api.get(path, **_query(options)))


def _varied_settings(runs: list[Data], taken: set[str]) -> dict[str, list[Any]]:
    """A column for each, which can be grouped by. A method that lacks a setting has None."""
    specs = [
        {
            name: json.dumps(value) if isinstance(value, (list, dict)) else value
            for name, value in flattened(run["spec"], ".")
            if run["external"] or name not in taken
        }
        for run in runs
    ]

    def varies(name: str) -> bool:
        methods = {run["method"] for run, spec in zip(runs, specs) if name in spec}
        theirs = (spec for run, spec in zip(runs, specs) if run["method"] in methods)
        return len({repr(spec.get(name)) for spec in theirs}) > 1

    return {
        f"config.{name}" if name in taken else name: [spec.get(name) for spec in specs]
        for name in dict.fromkeys(name for spec in specs for name in spec)
        if varies(name)
    }


def _query(options: Data) -> Data:
    """`include` takes studies as any other argument does."""
    include = options.get("include") or []
    studies = [include] if isinstance(include, (str, Mapping)) else include
    return options | {"include": [key_of(each) for each in studies]}


def _frame(rows: list[Any], columns: list[str] | None = None) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise InvalidInput("A frame needs pandas.", "Run `pip install pandas`.") from None
    return pandas.DataFrame(rows, columns=columns)
