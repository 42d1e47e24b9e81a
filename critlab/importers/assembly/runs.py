"""From files to runs."""

import contextlib
import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.assembly.labels import Labelled, label
from critlab.importers.assembly.merging import Merged, merge
from critlab.importers.assembly.returns import no_such_return
from critlab.importers.assembly.trainings import Training, find_trainings, tell_copies_apart
from critlab.importers.log import FEWER, Log, NotALog, listing
from critlab.importers.readers import mlflow
from critlab.importers.readers.formats import as_text, errors_about, read_logs
from critlab.schemas.outside import ImportedRun, ImportOptions, Origin
from critlab.series import RETURN, TRAIN_RETURN
from critlab.spec.values import MetricName, parse

Content = bytes | Path | IO[bytes]

_FILES_PER_NOTICE = 3


def read_runs(
    files: Sequence[tuple[str, Content]], options: ImportOptions
) -> tuple[list[ImportedRun], list[str]]:
    """The runs, and what the user should know about how they were read."""
    notices: list[str] = []
    logs, unread = _read_files(files, options)
    notices += [f"{log.file}: {notice}" for log in logs for notice in log.notices]
    trainings = find_trainings(logs, unread, notices)
    limits.check(sum(bool(t.logs) for t in trainings), limits.RUNS_PER_STUDY, "runs", FEWER)
    read: list[tuple[Training, Merged]] = []
    for training in trainings:
        merged = merge(training.logs, options, notices)
        training.skip_unread(RETURN in merged.metrics, notices)
        if merged.metrics:
            if options.value_column and RETURN not in merged.metrics:
                raise no_such_return(training.logs, options.value_column)
            read.append((training, merged))
        elif training.logs:
            notices.append(f"{training.logs[0].file} gives no points, and no run.")
    if not read:
        raise InvalidInput(
            " ".join([*_condensed(notices), "The files hold no points."]),
            "A table needs a column of values beside its steps.",
        )
    _check_scores_are_alike([merged for _, merged in read])
    twins: Counter[str] = Counter()
    labels = label([training for training, _ in read], options, notices)
    runs = [_run(*each, labelled, twins) for each, labelled in zip(read, labels, strict=True)]
    if copies := twins.total() - len(twins):
        notices.append(f"{copies} of the runs have the very points of another. Are they copies?")
    if lacking := [run for run in runs if RETURN not in run.metrics]:
        trained = TRAIN_RETURN in lacking[0].metrics
        other = f"Compare by {TRAIN_RETURN}" if trained else "Choose a metric"
        notices.append(
            f"{len(lacking)} of the runs have no {RETURN}. {other}, or give --value-column."
        )
    return runs, _condensed(notices)


def _check_scores_are_alike(read: Sequence[Merged]) -> None:
    """A named column falls to the training log only where no seed has an evaluation log."""
    logs = [each.score.log for each in read if each.score and RETURN in each.metrics]
    trained = [log.file for log in logs if log.role == "train"]
    if 0 < len(trained) < len(logs):
        cause = f"{listing(trained, 3)} has training returns, where other runs have evaluations."
        raise InvalidInput(cause, "Add its evaluation log, or leave it out.")


def _read_files(
    files: Sequence[tuple[str, Content]], options: ImportOptions
) -> tuple[list[Log], dict[str, NotALog]]:
    tidied = [(" ".join(name.replace("\\", "/").split()), content) for name, content in files]
    tidied.sort(key=lambda file: file[0])
    names = tell_copies_apart([name for name, _ in tidied])
    logs, unread = [], {}
    mlflow_runs = mlflow.MlflowRuns(options)
    points = series = 0
    for name, (_, content) in zip(names, tidied, strict=True):
        try:
            with errors_about(name), _opened(content) as file:
                if match := mlflow.FILE.fullmatch(name):
                    with as_text(file) as text:
                        mlflow_runs.read(match, text)
                    continue
                found = read_logs(name, file, options)
        except NotALog as error:
            unread[name] = error.with_traceback(None)
            continue
        logs += found
        points += sum(log.points for log in found)
        series += sum(len(log.metrics) for log in found)
        limits.check(points, limits.POINTS_PER_IMPORT, "points", FEWER)
        limits.check(series, limits.SERIES_PER_IMPORT, "curves", FEWER)
    return logs + mlflow_runs.logs(), unread


@contextlib.contextmanager
def _opened(content: Content) -> Iterator[IO[bytes]]:
    if isinstance(content, Path):
        with content.open("rb") as file:
            yield file
    else:
        yield io.BytesIO(content) if isinstance(content, bytes) else content


def _run(
    training: Training, merged: Merged, labelled: Labelled, twins: Counter[str]
) -> ImportedRun:
    run = labelled.run
    with errors_about(training.logs[0].file):
        fix = "Leave out the columns that you do not need."
        limits.check(len(merged.metrics), limits.METRICS_PER_RUN, "metric names in a run", fix)
        metrics = {parse(MetricName, name).root: each for name, each in merged.metrics.items()}
    digest = hashlib.sha256(ascii((run.method, run.env, run.config, run.seed)).encode())
    for metric, series in sorted(metrics.items()):
        digest.update(metric.lower().encode() + series.steps.tobytes() + series.values.tobytes())
    identity = f"{digest.hexdigest()}-{twins[digest.hexdigest()]}"
    twins[digest.hexdigest()] += 1
    score = merged.score
    origin = Origin(
        files=sorted({log.file for log in training.logs}),
        score_column=score.column if score else None,
        step_column=(score.log if score else training.logs[0]).step_column,
    )
    return ImportedRun(run, labelled.has_seed, identity, metrics, labelled.end, origin)


def _condensed(notices: list[str]) -> list[str]:
    """What is said of many files alike is said once."""
    files: dict[str, list[str]] = {}
    for notice in dict.fromkeys(notices):
        match = re.fullmatch(r"(.+?)((: | is skipped| gives ).*)", notice, re.DOTALL)
        file, text = match.group(1, 2) if match else ("", notice)
        files.setdefault(text, []).append(file)
    found = []
    for text, names in files.items():
        if len(names) > _FILES_PER_NOTICE:
            names = [f"{names[0]} (and {len(names) - 1:,} more alike)"]
        found += [name + text for name in names]
    return found
