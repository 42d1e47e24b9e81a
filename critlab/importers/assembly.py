"""From files to runs: which format each file is, and which files are one run."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.importers import binary
from critlab.importers.log import Log, points_in
from critlab.importers.tables import read_table
from critlab.schemas.outside import ExternalRun, Finish, ImportedRun, ImportOptions
from critlab.series import RETURN, TRAIN_RETURN, Series
from critlab.spec.values import MetricName, parse

_SEED = re.compile(r"(?:seed[ _=-]?|(?<![a-z])s)(\d{1,9})(?![a-z\d])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?:^|(?:run|_)[_-]?)(\d{1,9})$", re.IGNORECASE)
_STANDARD_NAME = re.compile(
    r"(\.?\d+\.|[._-])?monitor\.csv|[._-]?(progress\.(csv|txt)|evaluations\.npz)|events\.out\.tfevents.*",
    re.IGNORECASE,
)
# Where two files of a run have the same metric, the later kind here is the more exact.
_KINDS = ("events", "table", "progress", "monitor", "curve", "evaluations")


def read_runs(
    files: Sequence[tuple[str, bytes]], options: ImportOptions
) -> tuple[list[ImportedRun], list[str]]:
    """The runs, and what the user should know about how they were read."""
    parts: dict[tuple[str, str, int], list[Log]] = defaultdict(list)
    notices, points = [], 0
    copies: Counter[str] = Counter()  # a browser sends no folders with single files
    for given, data in sorted(files, key=lambda file: file[0]):
        name = " ".join(given.replace("\\", "/").split())
        copies[name] += 1
        for log in _read(name, data, options):
            notices += [f"{name}: {notice}" for notice in log.notices]
            points += points_in(log.metrics)
            inner = repr({key: value for key, value in log.run.items() if value and key != "env"})
            inner += log.run.get("env", "") if log.kind == "table" else ""
            parts[_run_name(name, log), inner, copies[name]].append(log)
        limits.check(points, limits.POINTS_PER_IMPORT, "points", "Import fewer at a time.")
    if options.seed is not None and len(parts) > 1:
        raise InvalidInput(f"The files hold {len(parts)} runs.", "Leave out --seed.", field="seed")
    runs: list[ImportedRun] = []
    for (name, *_), logs in parts.items():
        if metrics := _merged(logs, name, notices):
            runs.append(_run(name, logs, metrics, options, runs))
    if not runs:
        raise InvalidInput(
            " ".join([*notices, "The files hold no points."]),
            "A table needs a column of values beside its steps.",
        )
    if lacking := sum(RETURN not in run.metrics for run in runs):
        other = (
            f"Compare by {TRAIN_RETURN}" if TRAIN_RETURN in runs[0].metrics else "Choose a metric"
        )
        notices.append(f"{lacking} of the runs have no {RETURN}. {other}, or give --value-column.")
    return runs, list(dict.fromkeys(notices))


def _read(name: str, data: bytes, options: ImportOptions) -> list[Log]:
    try:
        if not data.strip(b"\xef\xbb\xbf \t\r\n"):
            raise InvalidInput("It is empty.")
        if data.startswith(b"\x93NUMPY"):
            return binary.read_npy(data, options)
        if data.startswith(b"PK\x03\x04"):
            return binary.read_evaluations(data)
        if "tfevents" in PurePosixPath(name).name or b"brain.Event" in data[:64]:
            return binary.read_events(data, options)
        if data.startswith(b"\x80"):
            raise InvalidInput(*binary.PICKLED)
        return read_table(name, data, options)
    except InvalidInput as error:
        raise InvalidInput.of(
            [Problem(name, each.cause, each.fix) for each in error.problems]
        ) from None


def _run_name(file: str, log: Log) -> str:
    """A trainer's standard files belong to their folder, or to the seed's folder above it."""
    path = PurePosixPath(file)
    standard = _STANDARD_NAME.search(path.name)
    if not standard:
        return str(path.parent / path.stem) if log.kind != "events" else str(path.parent)
    if prefix := path.name[: standard.start()]:
        # In seed0.monitor.csv the number is the seed's, not that of a parallel environment.
        numbered = re.match(r"\d+", standard[0])
        return str(path.parent / (prefix + (numbered[0] if numbered else "")))
    return str(next((each for each in path.parents if _SEED.search(each.name)), path.parent))


def _merged(logs: Sequence[Log], name: str, notices: list[str]) -> dict[str, Series]:
    by_kind: dict[str, dict[str, Series]] = {kind: {} for kind in _KINDS}
    for log in logs:
        for metric, new in log.metrics.items():
            old = by_kind[log.kind].get(metric, new)
            by_kind[log.kind][metric] = Series.of(*map(np.append, old, new))
    if len(monitors := [log.episodes for log in logs if log.episodes is not None]) > 1:
        episodes = np.concatenate(monitors)
        _, lengths, returns = episodes[np.argsort(episodes[:, 0], kind="stable")].T
        by_kind["monitor"] = dict.fromkeys(by_kind["monitor"], Series.of(lengths.cumsum(), returns))
        notices.append(
            f"{name}: {len(monitors)} monitor files are taken as environments of one run."
        )
    for metric in (RETURN, TRAIN_RETURN):
        if len(kinds := [kind for kind in _KINDS if metric in by_kind[kind]]) > 1:
            notices.append(f"{name}: several files have {metric}; the {kinds[-1]} file's is taken.")
    return {parse(MetricName, k).root: v for kind in _KINDS for k, v in by_kind[kind].items()}


def _run(
    name: str,
    logs: Sequence[Log],
    metrics: dict[str, Series],
    options: ImportOptions,
    earlier: Sequence[ImportedRun],
) -> ImportedRun:
    said = {key: value for log in logs for key, value in log.run.items()}
    said |= options.model_dump(include={"study", "method", "env", "seed"}, exclude_none=True)
    for field in ("method", "env"):
        if field not in said:
            raise InvalidInput(f"{name} does not say which.", f"Give --{field}.", field=field)
    name, status = said.pop("run", name), said.pop("status", "succeeded").lower()
    if "seed" not in said and (seed := _seed_in(name)) is not None:
        said["seed"] = seed
    run = parse(ExternalRun, said | {"name": name[-limits.NAME_LENGTH :].strip(".") or None})
    digest = hashlib.sha256(ascii((run.method, run.env, run.config, run.seed)).encode())
    for metric, series in sorted(metrics.items()):
        digest.update(metric.lower().encode() + series.steps.tobytes() + series.values.tobytes())
    twins = sum(each.identity.startswith(digest.hexdigest()) for each in earlier)
    if status == "failed":
        end = Finish(status="failed", error="It had failed when it was exported.")
    else:
        end = Finish(
            status="cancelled" if status in ("queued", "running", "cancelled") else "succeeded"
        )
    return ImportedRun(run, "seed" in said, f"{digest.hexdigest()}-{twins}", metrics, end)


def _seed_in(name: str) -> int | None:
    found = _SEED.findall(name) or _LAST_NUMBER.findall(PurePosixPath(name).name)
    return int(found[-1]) if found else None
