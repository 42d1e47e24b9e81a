"""A log's parameters, its own and those of files beside it. They may say whose it is."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from critlab.importers import paths
from critlab.importers.account import Account
from critlab.importers.finding import HYDRA, YAML_SETTINGS
from critlab.importers.log import Log
from critlab.importers.mapping import IGNORED, OF_LABELS
from critlab.importers.readers import sacred
from critlab.importers.tables import label_names
from critlab.importers.tables.columns import is_number

_OF_SETTINGS = re.compile(
    r"conf(ig\w*)?|cfg|(h|hyper)?param(eter)?s?|arg(ument)?s|variant|settings|flags|opt(ion)?s"
)
_MOST = 2000  # keys; JSON with more is data, and would be copied for each run
_MEANINGS = {"env": "task"}

Owner = tuple[str, str]  # a folder, and the name of a log in it if the settings are only its


def with_labels(logs: Sequence[Log], account: Account) -> list[Log]:
    """Copies of the logs other than files of settings, with their parameters and labels."""
    files = [log for log in logs if log.kind == "settings"]
    logs = [log for log in logs if log.kind != "settings"]
    shared, whole = _by_owner(files, logs) if files else ({}, {})
    by_name = {file.file: file for file in files}
    used = {file.file for file in files if file.mapping.named_among(file.parameters)}
    found = []
    for log in logs:
        log = dataclasses.replace(log, labels=dict(log.labels), parameters=dict(log.parameters))
        used.update(sacred.take_settings(log, by_name))
        for owner in (each for each in _owners(log) if each in shared) if shared else ():
            more = shared[owner]
            for file in whole.pop(owner, ()) if log.kind != "tracker" else ():
                used.add(file.file)
                account.read(
                    log.file, file.file.rpartition("/")[2], "setting", len(file.parameters)
                )
            names = log.mapping.named_among(more) if log.kind == "tracker" else more
            log.parameters = {name: more[name] for name in names} | log.parameters
        _leave_out_ignored(log, account)
        _take_labels(log, account)
        found.append(log)
    for name in (name for name in by_name if name not in used):
        kind = "YAML" if YAML_SETTINGS.search(name) else "JSON"
        account.skip_file(name, f"It is {kind}, but holds no rows of steps and values.")
    return found


def _by_owner(
    files: Sequence[Log], logs: Sequence[Log]
) -> tuple[dict[Owner, dict[str, str]], dict[Owner, list[Log]]]:
    """All of a file that is named like config.json, and of any other what the mapping names.

    It also gives the files of the first kind.
    """
    whole: dict[Owner, list[Log]] = defaultdict(list)
    of_logs = {_owner(log) for log in logs}
    found: dict[Owner, dict[str, str]] = defaultdict(dict)
    for file in files:
        owner = _owner(file)
        owner = owner if owner in of_logs else (owner[0], "")
        own = found[owner]
        is_settings = any(map(_OF_SETTINGS.fullmatch, paths.words(paths.stem_of(file.file))))
        if is_settings and len(own) + len(file.parameters) <= _MOST:
            own |= file.parameters
            whole[owner].append(file)
        own |= {name: file.parameters[name] for name in file.mapping.named_among(file.parameters)}
    return found, whole


def _owner(log: Log) -> Owner:
    """seed_3_config.json has the owner of seed_3.csv."""
    words = paths.identifying_words(paths.stem_of(log.file))
    folder = f"/{log.folder}".removesuffix(f"/{HYDRA}")[1:]
    return folder, " ".join(word for word in words if not _OF_SETTINGS.fullmatch(word))


def _owners(log: Log) -> Iterator[Owner]:
    """The nearest come first."""
    yield _owner(log)
    folder = log.file
    while folder:
        folder = folder.rpartition("/")[0]
        yield folder, ""


def _leave_out_ignored(log: Log, account: Account) -> None:
    for name in log.mapping.columns("ignore", log.parameters):
        del log.parameters[name]
        account.skip(log.file, name, IGNORED, 1)
    for name in log.mapping.columns("ignore", log.metrics):
        account.skip(log.file, log.column_of(name), IGNORED, _take_out(log, name))


def _take_labels(log: Log, account: Account) -> None:
    """A tracker's own parameters are proposed. Any others count only where they are named."""
    given = {name: text for name, text in log.parameters.items() if text not in ("", "None")}
    for label in (label for label in label_names.TOLD if label not in log.labels):
        if getattr(log.mapping.given, f"{label}_column"):
            tags = {n: r.values for n, r in log.metrics.items() if (r.values == r.values[0]).all()}
            given = {name: f"{values[0]:.12g}" for name, values in tags.items()} | given
            name = label_names.told(label, log.mapping, given)
        else:
            proposed = label_names.proposed(label, log.parameters) if log.kind == "tracker" else []
            name = next((each for each in proposed if each in given), None)
        if name:
            text = " ".join(given[name].split())
            log.labels["run" if label == "seed" and not is_number(text) else label] = text
            log.parameters.pop(name, None)
            account.read(log.file, name, _MEANINGS.get(label, label), _take_out(log, name) or 1)
    for name in log.mapping.named_among(log.parameters, OF_LABELS):
        del log.parameters[name]  # the log has said the same itself
    if log.kind == "tracker" and (names := label_names.of_experiments(given)):
        log.labels["experiment"] = given[names[0]]


def _take_out(log: Log, metric: str) -> int:
    """Gives the number of its values. The log that this one is a copy of keeps it."""
    before = log.points
    log.metrics = {name: records for name, records in log.metrics.items() if name != metric}
    return before - log.points
