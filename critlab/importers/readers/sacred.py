"""Sacred's files: metrics.json, and an info.json in which the steps of X are under X_T."""

from collections.abc import Iterator, Mapping
from typing import Any

from critlab.importers.log import Log
from critlab.importers.mapping import AppliedMapping

_STATUS = {
    "FAILED": "failed",
    "RUNNING": "running",
    "QUEUED": "queued",
    "INTERRUPTED": "cancelled",
    "TIMEOUT": "cancelled",
}


def read_metrics(name: str, document: dict[str, Any], mapping: AppliedMapping) -> Log | None:
    """None, if it is not Sacred's."""
    if not (curves := list(_curves(document))):
        return None
    folder, _, file = name.rpartition("/")
    path = f"{folder}/log".lstrip("/") if file in ("info.json", "metrics.json") else ""
    log = Log(name, "tracker", mapping, axis="own", path=path)
    for metric, steps, values in curves:
        present = [pair for pair in zip(steps, values, strict=False) if pair[1] is not None]
        numbers = [_numbers([pair[side] for pair in present]) for side in (0, 1)]
        if numbers[0] is None or numbers[1] is None or len(steps) != len(values):
            log.skip(metric, "It does not have one number for each step.", len(values))
        else:
            log.add(metric, numbers[0], numbers[1])
    taken = {metric + end for metric, _, _ in curves for end in ("", "_T")}
    for other in (key for key in document if key not in taken):
        log.account.skip(name, other, "It has no steps.")
    return log


def take_settings(log: Log, files: Mapping[str, Log]) -> list[str]:
    """A run's config.json has its parameters, and run.json its status. Returns the files taken."""
    if log.kind != "tracker" or not log.file.endswith(".json"):
        return []
    config, run = (files.get(f"{log.folder}/{n}.json".lstrip("/")) for n in ("config", "run"))
    if config:
        log.parameters |= config.parameters
    if run and (status := _STATUS.get(run.parameters.get("status", ""))):
        log.labels["status"] = status
    return [each.file for each in (config, run) if each]


def _curves(document: dict[str, Any]) -> Iterator[tuple[str, list[Any], list[Any]]]:
    for name, each in document.items():
        steps, values = document.get(f"{name}_T"), each
        if isinstance(each, dict):
            steps, values = each.get("steps"), each.get("values")
        if isinstance(steps, list) and isinstance(values, list):
            yield name, steps, values


def _numbers(items: list[Any]) -> list[float] | None:
    """Sacred writes a NumPy scalar as an object with a `value`."""
    try:
        return [float(item["value"] if isinstance(item, dict) else item) for item in items]
    except (KeyError, TypeError, ValueError):
        return None
