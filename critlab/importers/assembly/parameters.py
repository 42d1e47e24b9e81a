"""What a run's parameters say: its seed, method and task, and the settings that set it apart."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from critlab.importers import label_names
from critlab.importers.account import Account, listing
from critlab.importers.cells import shortened
from critlab.importers.log import Log
from critlab.importers.readers import sacred
from critlab.importers.tables.columns import is_number

_BOOKKEEPING = re.compile(r"seed|(dir|path|device|host|time|date|token)$")
_IDENTIFIER = re.compile(r"(name|id)$")  # a setting if runs share it, as they do a map's name
_MEANINGS = {"env": "task"}


def with_labels(logs: Sequence[Log], account: Account) -> list[Log]:
    """The logs other than files of settings, with the labels that parameters give them.

    A tracker's own parameters are proposed. Any others count only where the mapping names them.
    """
    settings: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        if log.kind == "settings":
            settings[log.file.rpartition("/")[0]].append(log)
    found, used = [], set()
    for log in logs:
        if log.kind == "settings":
            continue
        log = dataclasses.replace(log, labels=dict(log.labels), parameters=dict(log.parameters))
        folder = log.file.rpartition("/")[0]
        used.update(sacred.take_settings(log, settings.get(folder, ())))
        _take_labels(log, log, account)
        _take_constant_tags(log, account)
        while settings and any(getattr(log.mapping.given, f"{n}_column") for n in label_names.TOLD):
            used.update(e.file for e in settings.get(folder, ()) if _take_labels(log, e, account))
            if not folder:
                break
            folder = folder.rpartition("/")[0]
        found.append(log)
    for each in (each for logs in settings.values() for each in logs if each.file not in used):
        account.skip_file(each.file, "It is JSON, but holds no rows of steps and values.")
    return found


def _take_labels(log: Log, source: Log, account: Account) -> bool:
    given = {name: text for name, text in source.parameters.items() if text not in ("", "None")}
    taken = False
    for label in (label for label in label_names.TOLD if given and label not in log.labels):
        name = label_names.told(label, log.mapping, given)
        if source.kind == "tracker" and not getattr(log.mapping.given, f"{label}_column"):
            name = next(iter(label_names.proposed(label, given)), None)
        if name:
            text = " ".join(given[name].split())
            log.labels["run" if label == "seed" and not is_number(text) else label] = text
            log.parameters.pop(name, None)
            account.read(log.file, name, _MEANINGS.get(label, label), 1)
            taken = True
    if source.kind == "tracker" and (names := label_names.of_experiments(given)):
        log.labels["experiment"] = given[names[0]]
    return taken


def _take_constant_tags(log: Log, account: Account) -> None:
    for label in label_names.TOLD if log.axis != "named" else ():
        name = label_names.told(label, log.mapping, _constant(log))
        if name and label not in log.labels:
            values = log.metrics[name].values
            log.labels[label] = f"{values[0]:.12g}"
            log.metrics = {tag: records for tag, records in log.metrics.items() if tag != name}
            account.read(log.file, name, _MEANINGS.get(label, label), len(values))


def _constant(log: Log) -> Iterator[str]:
    return (name for name, each in log.metrics.items() if (each.values == each.values[0]).all())


def settings_of(
    runs: Sequence[tuple[dict[str, Any], Sequence[Log]]], account: Account
) -> list[dict[str, str]]:
    """For each run's labels and logs, the parameters that differ within a method and task."""
    parameters = [
        {
            n: " ".join(v.split())
            for g in logs
            if g.kind == "tracker"
            for n, v in g.parameters.items()
        }
        for _, logs in runs
    ]
    values: dict[tuple[str, Any, Any], list[str]] = defaultdict(list)
    for (labels, _), own in zip(runs, parameters, strict=True):
        for name, value in own.items():
            values[name, labels.get("method"), labels.get("env")].append(value)
    varying: set[str] = set()
    passed_over: set[str] = set()
    for (name, _, _), seen in values.items():
        if (distinct := len(set(seen))) > 1:
            is_an_id = _IDENTIFIER.search(name.lower()) and distinct == len(seen)
            (passed_over if is_an_id or _BOOKKEEPING.search(name.lower()) else varying).add(name)
    if varying:
        account.note(f"The runs differ in {listing(sorted(varying))}, so they form groups.")
    if doubtful := sorted(name for name in passed_over - varying if "seed" not in name.lower()):
        account.note(
            f"Each run's {listing(doubtful)} is taken for bookkeeping. If one names the task or "
            "the method, give --env-column or --method-column."
        )
    return [{n: shortened(own[n]) for n in sorted(varying) if own.get(n)} for own in parameters]
