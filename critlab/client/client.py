"""`critlab.Client`. docs/client.md shows it in use."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from rich.console import Console
from rich.live import Live

from critlab.client.logger import RunLogger
from critlab.client.progress import bars
from critlab.client.transport import Transport, route
from critlab.errors import InvalidInput, NotFound, Unavailable
from critlab.importers.finding import find_files
from critlab.policy import Policy
from critlab.schemas import ACTIVE
from critlab.settings import load_settings
from critlab.spec import RunSpec, StudySpec
from critlab.spec.files import parse_spec, read_mapping

if TYPE_CHECKING:
    import pandas
    from plotly.graph_objects import Figure

Data = dict[str, Any]
FilePath = str | os.PathLike[str]
Target = str | Mapping[str, Any]  # an id, a study's name, or what the client returned for either

POLL_SECONDS = 0.5
OUTAGE_SECONDS = 300


class Client:
    """A critlab service; by default the one at CRITLAB_URL, with CRITLAB_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        settings = load_settings()
        self._api = Transport(url or settings.url, token or settings.token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def submit(self, spec: RunSpec | StudySpec | Mapping[str, Any] | FilePath) -> Data:
        """Queue a run or a study, given as a spec, a mapping or the path of a spec file."""
        if isinstance(spec, str | os.PathLike):
            spec = read_mapping(Path(spec))
        if isinstance(spec, Mapping):
            spec = parse_spec(spec)
        path = "studies" if isinstance(spec, StudySpec) else "runs"
        return dict(self._api.post(path, spec.model_dump(mode="json")))

    def run(self, run: Target) -> Data:
        return dict(self._api.get(route("runs", _key(run))))

    def runs(
        self,
        *,
        study: Target | None = None,
        status: str | None = None,
        method: str | None = None,
        env: str | None = None,
        tag: str | None = None,
    ) -> list[Data]:
        """Every run that matches, oldest first."""
        filters = {"status": status, "method": method, "env": env, "tag": tag}
        return self._api.everything("runs", study=study and _key(study), **filters)

    def study(self, study: Target) -> Data:
        key = _key(study)
        if "/" in key:  # in a path, a name such as a/summary would be taken for another route
            key = next((each["id"] for each in self.studies() if each["name"] == key), key)
        return dict(self._api.get(route("studies", key)))

    def studies(self) -> list[Data]:
        return self._api.everything("studies")

    def wait(self, target: Target, *, timeout: float | None = None, progress: bool = True) -> Data:
        """Return the run or study once nothing of it is queued or running, however it ended."""
        kind, key = self._locate(target)
        began = heard = time.monotonic()
        with Live(console=Console(stderr=True)) if progress else contextlib.nullcontext() as live:
            while True:
                try:
                    runs = [self.run(key)] if kind == "runs" else self.runs(study=key)
                    heard = time.monotonic()
                    if live:
                        live.update(bars(runs))
                    if not any(run["status"] in ACTIVE for run in runs):
                        return runs[0] if kind == "runs" else self.study(key)
                except Unavailable:
                    if time.monotonic() - heard > OUTAGE_SECONDS:
                        raise
                if timeout is not None and time.monotonic() - began > timeout:
                    raise TimeoutError(f"{_key(target)} has not ended after {timeout:g} s.")
                time.sleep(POLL_SECONDS)

    def cancel(self, target: Target) -> Data:
        return dict(self._api.post(route(*self._locate(target), "cancel")))

    def retry(self, target: Target, *, cancelled: bool = False) -> Data:
        """Queue a run again, or a study's failed runs; with `cancelled`, its cancelled ones too."""
        return dict(self._api.post(route(*self._locate(target), "retry"), cancelled=cancelled))

    def extend(self, run: Target, total_steps: int) -> Data:
        return dict(
            self._api.post(route("runs", _key(run), "extend"), {"total_steps": total_steps})
        )

    def delete(self, target: Target) -> None:
        self._api.send("DELETE", route(*self._locate(target)))

    def metrics(self, run: Target, *names: str) -> dict[str, dict[str, list[Any]]]:
        """{name: {"steps": [...], "values": [...]}}, for the named metrics or all."""
        return dict(self._api.get(route("runs", _key(run), "metrics"), name=names))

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

    def policy(self, run: Target, which: Literal["best", "final"] = "best") -> Policy:
        response = self._api.send("GET", route("runs", _key(run), "policy"), query={"which": which})
        return Policy.from_bytes(response.content)

    def import_files(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        study: str,
        method: str | None = None,
        env: str | None = None,
        seed: int | None = None,
        step_interval: int | None = None,
        step_column: str | None = None,
        value_column: str | None = None,
        decimal_mark: str | None = None,
    ) -> Data:
        """Import log files, or folders of them: all of them, or none."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        form = {"study": study, "method": method, "env": env, "seed": seed}
        form |= {
            "step_interval": step_interval,
            "step_column": step_column,
            "value_column": value_column,
            "decimal_mark": decimal_mark,
        }
        files = [("files", each) for each in find_files(map(Path, given)).items()]
        fields = {name: str(value) for name, value in form.items() if value is not None}
        return dict(self._api.send("POST", "imports", data=fields, files=files).json())

    def start_run(
        self,
        *,
        study: str,
        method: str,
        env: str,
        seed: int = 0,
        name: str | None = None,
        tags: Iterable[str] = (),
        config: Mapping[str, Any] | None = None,
        total_steps: int | None = None,
    ) -> RunLogger:
        """Log a run that trains in this process. Use it in a `with`."""
        run = {"study": study, "method": method, "env": env, "seed": seed, "name": name}
        more = {"tags": list(tags), "config": config or {}, "total_steps": total_steps}
        return RunLogger(self._api, run | more)

    def _figure(self, study: Target, kind: str, options: Data) -> "Figure":
        from plotly.graph_objects import Figure

        return Figure(self._api.get(route("studies", self.study(study)["id"], kind), **options))

    def _locate(self, target: Target) -> tuple[str, str]:
        if "/" not in _key(target):
            with contextlib.suppress(NotFound):
                return "runs", self.run(target)["id"]
        with contextlib.suppress(NotFound):
            return "studies", self.study(target)["id"]
        fix = "`critlab runs` and `critlab studies` list them."
        raise NotFound(f"There is no run or study {_key(target)!r}.", fix)


def _key(target: Target) -> str:
    return target if isinstance(target, str) else str(target["id"])


def _frame(rows: list[Any], columns: list[str] | None = None) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InvalidInput("A frame needs pandas.", "Run `pip install pandas`.") from None
    return pandas.DataFrame(rows, columns=columns)
