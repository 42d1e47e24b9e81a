"""MLflow's database, and its older folders: mlruns/EXPERIMENT/RUN/{meta.yaml,metrics,params}."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import CUT_OFF, FEWER, Log, NotALog, counted_steps
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.extras import missing_extra

FILE = re.compile(
    r"(?P<run>(.*/)?[0-9a-f]{32})/(meta\.yaml|(?P<folder>metrics|params)/(?P<name>.+))"
)
ARTIFACT = re.compile(r"(^|/|-)[0-9a-f]{32}/artifacts/")
DATABASE_SECONDS = 600

_STATUS_CODES = {"1": "RUNNING", "2": "SCHEDULED", "4": "FAILED", "5": "KILLED"}
_STATUS = {"RUNNING": "running", "SCHEDULED": "queued", "FAILED": "failed", "KILLED": "cancelled"}
_OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
_DELETED = "deleted"


def read_file(file: re.Match[str], text: IO[str], mapping: AppliedMapping) -> Log:
    """One of a run's many small files. `whole_runs` puts them together."""
    log = _empty_log(file["run"], file["run"], mapping)
    if file["folder"] == "metrics":
        _read_metric(log, file["name"], text)
    elif file["folder"] == "params":
        log.parameters[file["name"]] = text.read()
    else:
        meta = dict(re.findall(r"^(\w+): *['\"]?(.*?)['\"]? *$", text.read(), re.MULTILINE))
        deleted = meta.get("lifecycle_stage") == _DELETED or "/.trash/" in f"/{log.file}"
        _label(log, meta.get("run_name"), _STATUS_CODES.get(meta.get("status", "")), deleted)
    return log


def whole_runs(logs: Sequence[Log]) -> list[Log]:
    """Any other logs stay as they are."""
    runs: dict[str, Log] = {}
    others = []
    for part in logs:
        if part.kind != "tracker" or not FILE.fullmatch(f"{part.file}/meta.yaml"):
            others.append(part)
            continue
        run = runs.setdefault(part.file, _empty_log(part.file, part.file, part.mapping))
        run.metrics |= part.metrics
        run.parameters |= part.parameters
        run.labels |= part.labels
        run.account.include(part.account)
    return [*others, *map(_unless_deleted, runs.values())]


def read_database(name: str, file: IO[bytes], mapping: AppliedMapping) -> list[Log]:
    """MLflow reads a copy, which it may have to upgrade, in a process of its own."""
    if not importlib.util.find_spec("mlflow"):
        raise missing_extra("MLflow's database", "mlflow")
    with tempfile.TemporaryDirectory(prefix="critlab-mlflow-") as folder:
        with Path(folder, "mlflow.db").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        _run_mlflow(folder)
        logs, points = [], 0
        with Path(folder, "runs.jsonl").open() as lines:
            for line in lines:
                logs.append(_from_database(name, json.loads(line), mapping))
                points += logs[-1].points
                limits.check(points, limits.POINTS_PER_IMPORT, "points", FEWER)
    if not logs:
        raise NotALog("It holds no runs.")
    return logs


def _run_mlflow(folder: str) -> None:
    program = Path(__file__).with_name("mlflow_dump.py")
    inherited = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(program)],
            cwd=folder,
            env=inherited | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DATABASE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InvalidInput(f"MLflow did not read it in {DATABASE_SECONDS} s.", FEWER) from None
    if done.returncode:
        why = (done.stdout.strip() or "it stopped").replace(folder, "")[:300]
        fix = "If a later MLflow wrote it, upgrade the service's MLflow."
        raise InvalidInput(f"It cannot be read as MLflow's database: {why}.", fix)


def _from_database(name: str, run: dict[str, Any], mapping: AppliedMapping) -> Log:
    log = _empty_log(name, f"{name}/{run['id']}", mapping)
    log.parameters = run["parameters"]
    _label(log, run["name"], run["status"], run["deleted"])
    for metric, pairs in run["metrics"].items():
        _add(log, metric, *np.array(pairs, np.float64).reshape(-1, 2).T)
    return _unless_deleted(log)


def _empty_log(file: str, run: str, mapping: AppliedMapping) -> Log:
    return Log(file, "tracker", mapping, axis="own", path=f"{run}/log", part=run)


def _label(log: Log, name: str | None, status: str | None, deleted: bool) -> None:
    said = {"run": name, "status": _DELETED if deleted else _STATUS.get(status or "")}
    log.labels |= {label: value for label, value in said.items() if value}


def _unless_deleted(log: Log) -> Log:
    if log.labels.get("status") == _DELETED:
        name = log.labels.get("run", "A run")
        log.drop_metrics(f"{name} was deleted in MLflow.", log.account, whole_file=False)
    return log


def _read_metric(log: Log, name: str, text: IO[str]) -> None:
    flat = array("d")
    for number, line in enumerate(text, 1):
        if cells := line.split():
            try:
                flat.extend((number, float(cells[1]), int(cells[2])))
            except (ValueError, IndexError, OverflowError):
                if line.endswith("\n"):
                    cause = f"Line {number} is not `timestamp value step`."
                    raise InvalidInput(cause, "Copy it again, or delete that line.") from None
                log.skip(None, CUT_OFF)
            limits.check(number, limits.POINTS_PER_IMPORT, "points", FEWER)
    lines, values, steps = np.array(flat).reshape(-1, 3).T
    _add(log, name, steps, values, lines.astype(np.int32))


def _add(
    log: Log,
    name: str,
    steps: NDArray[Any],
    values: NDArray[np.float64],
    lines: NDArray[np.int32] | None = None,
) -> None:
    if len(steps) > 1 and not steps.any():  # MLflow's default
        if not log.mapping.given.step_interval:
            return log.skip(name, "It has no steps. Give --step-interval.", len(values))
        steps = counted_steps(len(steps), log.mapping)
    return log.add(name, steps, values, lines)
