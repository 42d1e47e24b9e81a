"""From an import's files to its logs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from critlab import limits
from critlab.importers.account import Account
from critlab.importers.assembly import parameters
from critlab.importers.assembly.trainings import tell_copies_apart
from critlab.importers.cells import encodable
from critlab.importers.log import FEWER, Log, NotALog
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers import mlflow
from critlab.importers.readers.archives import Content, Unpacker, opened
from critlab.importers.readers.formats import read_logs


class Read(NamedTuple):
    logs: list[Log]
    unread: dict[str, NotALog]  # the files that are no logs


def read_files(
    files: Sequence[tuple[str, Content]], mapping: AppliedMapping, account: Account
) -> Read:
    with tempfile.TemporaryDirectory(prefix="critlab-import-") as folder:
        unpacker = Unpacker(Path(folder), account)
        plain = [each for name, content in files for each in unpacker.files(_tidy(name), content)]
        plain.sort(key=lambda file: _tidy(file.name))
        names = tell_copies_apart([_tidy(file.name) for file in plain])
        contents = {name: content for name, (_, content) in zip(names, plain, strict=True)}
        return _read_each(_without_trackers_extras(contents, account), mapping)


def whole_logs(logs: Sequence[Log], account: Account) -> list[Log]:
    """MLflow's small files are put together, and settings are given to the logs beside them."""
    logs = mlflow.whole_runs(logs)
    for log in logs:
        account.include(log.account)
    return parameters.with_labels(logs, account)


def _tidy(name: str) -> str:
    return " ".join(encodable(name).replace("\\", "/").split())


def _without_trackers_extras(files: dict[str, Content], account: Account) -> dict[str, Content]:
    """What W&B and MLflow keep beside a run's metrics must not become runs of its own."""
    wandb = tuple(f"{name.rpartition('/')[0]}/files/" for name in files if name.endswith(".wandb"))
    has_mlflow = any(name.endswith("mlflow.db") or mlflow.FILE.fullmatch(name) for name in files)
    kept = {}
    for name, content in files.items():
        if name.startswith(wandb):
            account.skip(name, None, "It is among the files of a W&B run, whose history is read.")
        elif has_mlflow and mlflow.ARTIFACT.search(name):
            account.skip(name, None, "It is an artifact of an MLflow run, whose metrics are read.")
        else:
            kept[name] = content
    return kept


def _read_each(files: dict[str, Content], mapping: AppliedMapping) -> Read:
    read = Read([], {})
    points = series = 0
    for name, content in files.items():
        try:
            with opened(content) as file:
                found = read_logs(name, file, mapping)
        except NotALog as error:
            read.unread[name] = error.with_traceback(None)
            continue
        read.logs.extend(found)
        points += sum(log.points for log in found)
        series += sum(len(log.metrics) for log in found)
        limits.check(points, limits.POINTS_PER_IMPORT, "points", FEWER)
        limits.check(series, limits.SERIES_PER_IMPORT, "curves", FEWER)
    return read
