"""MLflow's file store: mlruns/EXPERIMENT/RUN/{meta.yaml,metrics/NAME,params/NAME}."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import IO

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.cells import shortened
from critlab.importers.log import FEWER, Log, counted_steps, letters, listing
from critlab.schemas.outside import ImportOptions

FILE = re.compile(
    r"(?P<run>(.*/)?[0-9a-f]{32})/(meta\.yaml|(?P<folder>metrics|params)/(?P<name>.+))"
)
_STATUS = {"1": "running", "2": "queued", "4": "failed", "5": "cancelled"}
_LABELS = {
    "seed": re.compile("(random)?seed"),
    "method": re.compile("method|algo|algorithm"),
    "env": re.compile("(env|environment|task)(id|name)?"),
}
_BOOKKEEPING = re.compile(r"seed|(dir|path|name|id|device|host|time|date)$")


class MlflowRuns:
    """Gathers the runs from their many small files."""

    def __init__(self, options: ImportOptions) -> None:
        self._options = options
        self._logs: dict[str, Log] = {}
        self._params: dict[str, dict[str, str]] = defaultdict(dict)
        self._deleted: set[str] = set()
        self._points = 0

    def read(self, file: re.Match[str], text: IO[str]) -> None:
        run = file["run"]
        log = self._logs.setdefault(run, Log(run, "mlflow", path=f"{run}/log", part=run))
        if file["folder"] == "metrics":
            self._read_metric(log, file["name"], text)
        elif file["folder"] == "params":
            self._params[run][file["name"]] = " ".join(text.read().split())
        else:
            meta = dict(re.findall(r"^(\w+): *['\"]?(.*?)['\"]? *$", text.read(), re.MULTILINE))
            said = {"run": meta.get("run_name"), "status": _STATUS.get(meta.get("status", ""))}
            log.labels |= {label: value for label, value in said.items() if value}
            if meta.get("lifecycle_stage") == "deleted":
                self._deleted.add(run)

    def _read_metric(self, log: Log, name: str, text: IO[str]) -> None:
        flat = array("d")
        for number, line in enumerate(text, 1):
            if cells := line.split():
                try:
                    flat.extend((number, float(cells[1]), int(cells[2])))
                except (ValueError, IndexError, OverflowError):
                    cause = f"Line {number} is not `timestamp value step`."
                    raise InvalidInput(cause, "Copy it again, or delete that line.") from None
                self._points += 1
                limits.check(self._points, limits.POINTS_PER_IMPORT, "points", FEWER)
        lines, values, steps = np.array(flat).reshape(-1, 3).T
        if len(steps) > 1 and not steps.any():  # MLflow's default
            if not self._options.step_interval:
                return log.notices.append(
                    f"{name} has no steps, and is skipped. Give --step-interval."
                )
            steps = counted_steps(len(steps), self._options)
        return log.add(name, steps, values, lines.astype(np.int32))

    def logs(self) -> list[Log]:
        for run, log in self._logs.items():
            if run in self._deleted or "/.trash/" in f"/{run}":
                log.metrics, log.notices = {}, ["It was deleted in MLflow, and is skipped."]
            for name, value in list(self._params[run].items()):
                for label, pattern in _LABELS.items():
                    if pattern.fullmatch(letters(name)) and value not in ("", "None"):
                        log.labels.setdefault(label, self._params[run].pop(name))
        self._keep_settings_apart([log for log in self._logs.values() if log.metrics])
        return list(self._logs.values())

    def _keep_settings_apart(self, logs: Sequence[Log]) -> None:
        """Parameters that differ within a method and task become settings, which make groups."""
        values: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for log in logs:
            for name, value in self._params[log.file].items():
                values[name, log.labels.get("method", ""), log.labels.get("env", "")].add(value)
        varying = sorted({key[0] for key, seen in values.items() if len(seen) > 1})
        if varying := [name for name in varying if not _BOOKKEEPING.search(name.lower())]:
            for log in logs:
                params = self._params[log.file]
                log.labels["config"] = {n: shortened(params[n]) for n in varying if params.get(n)}
            logs[0].notices.append(f"The runs differ in {listing(varying)}, so they form groups.")
