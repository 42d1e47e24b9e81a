"""The part of the client that reads points, comparisons and exports."""

from typing import TYPE_CHECKING, Any

from critlab.client.base import BaseClient, Data, Target, key_of
from critlab.client.transport import route
from critlab.errors import InvalidInput

if TYPE_CHECKING:
    import pandas
    from plotly.graph_objects import Figure


class Results(BaseClient):
    def metrics(self, run: Target, *names: str) -> dict[str, dict[str, list[Any]]]:
        """{name: {"steps": [...], "values": [...]}}, for the named metrics or all."""
        return dict(self._api.get(route("runs", key_of(run), "metrics"), name=names))

    def metrics_frame(self, target: Target, *names: str) -> "pandas.DataFrame":
        """One row per point of a run or of a whole study."""
        kind, key = self._locate(target)
        rows = [
            (run["id"], run["method"], run["env"], run["seed"], name, *point)
            for run in ([self.run(key)] if kind == "runs" else self.runs(study=key))
            for name, series in self.metrics(run, *names).items()
            for point in zip(series["steps"], series["values"], strict=True)
        ]
        columns = ["run", "method", "env", "seed", "metric", "step", "value"]
        return _frame(rows, columns).astype({"value": float})

    def summary(self, study: Target, **options: Any) -> Data:
        """Scores and verdicts. The options are those of the route, such as `baseline`."""
        return dict(self._api.get(route("studies", self.study(study)["id"], "summary"), **options))

    def summary_frame(self, study: Target, **options: Any) -> "pandas.DataFrame":
        return _frame(self.summary(study, **options)["rows"])

    def curves(self, study: Target, **options: Any) -> "Figure":
        return self._figure(study, "curves", options)

    def boxes(self, study: Target, **options: Any) -> "Figure":
        return self._figure(study, "boxes", options)

    def export(self, study: Target, format: str = "points", **options: Any) -> str:
        """`points` (CSV), `html`, or the table as `markdown`, `csv` or `latex`."""
        path = route("studies", self.study(study)["id"], "export")
        return self._api.send("GET", path, query=options | {"format": format}).text

    def _figure(self, study: Target, kind: str, options: Data) -> "Figure":
        from plotly.graph_objects import Figure

        return Figure(self._api.get(route("studies", self.study(study)["id"], kind), **options))


def _frame(rows: list[Any], columns: list[str] | None = None) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InvalidInput("A frame needs pandas.", "Run `pip install pandas`.") from None
    return pandas.DataFrame(rows, columns=columns)
