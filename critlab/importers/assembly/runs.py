"""From files to runs."""

import functools
import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import Account, listing
from critlab.importers.assembly.counters import check_all_need_the_scale
from critlab.importers.assembly.files import read_files, whole_logs
from critlab.importers.assembly.labels import Labelled, label
from critlab.importers.assembly.merging import Merged, merge
from critlab.importers.assembly.resuming import join_resumed
from critlab.importers.assembly.returns import check_told_returns_are_there
from critlab.importers.assembly.settings import said_of
from critlab.importers.assembly.splitting import split_seeds
from critlab.importers.assembly.trainings import Training, find_trainings
from critlab.importers.log import FEWER, NotALog, errors_about
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.archives import Content
from critlab.schemas.outside import ImportedRun, ImportOptions, Origin, ReadFiles
from critlab.series import RETURN, TRAIN_RETURN
from critlab.spec.values import MetricName, parse


@np.errstate(all="ignore")  # a diverged training's values are infinite
def read_runs(
    files: Sequence[tuple[str, Content]], options: ImportOptions, tasks: Sequence[str] = ()
) -> ReadFiles:
    """`tasks` are those that the study has already."""
    mapping, account = AppliedMapping(options), Account()
    logs, unread = read_files(files, mapping, account)
    logs = whole_logs(logs, account)
    trainings = find_trainings(split_seeds(logs) if options.split_seeds else logs, unread, account)
    trainings = join_resumed(trainings, account) if options.resumed else trainings
    limits.check(sum(bool(t.logs) for t in trainings), limits.RUNS_PER_STUDY, "runs", FEWER)
    read = _merge_each(trainings, account)
    if not read:
        raise _nothing_to_import(unread, account)
    for _, merged in read:
        check_told_returns_are_there(merged.logs)
    if any(RETURN in merged.metrics for _, merged in read):
        mapping.use("value_column")  # it may be `eval/return`, which asks for the usual one
    said = [said_of(*each) for each in read]
    mapping.check_all_had_an_effect()
    _check_steps([merged for _, merged in read])
    twins: Counter[str] = Counter()
    labels = label([training for training, _ in read], said, options, tasks, account)
    runs = [_run(*each, labelled, twins) for each, labelled in zip(read, labels, strict=True)]
    if copies := twins.total() - len(twins):
        account.note(f"{copies} of the runs have the very points of another. Are they copies?")
    _note_missing_scores(runs, account)
    files_of_runs = {file for run in runs for file in run.origin.files}
    return ReadFiles(runs, account.notices(), account.uses(files_of_runs))


def _merge_each(trainings: Sequence[Training], account: Account) -> list[tuple[Training, Merged]]:
    read = []
    for training in trainings:
        merged = merge(training.logs, account)
        training.skip_unread(RETURN in merged.metrics, account)
        if merged.metrics:
            read.append((training, merged))
        elif training.logs and training.logs[0].labels.get("status") != "deleted":
            name = training.logs[0].labels.get("run") or training.logs[0].file
            account.note(f"{name} gives no points, and no run.")
    return read


def _nothing_to_import(unread: dict[str, NotALog], account: Account) -> InvalidInput:
    if unread:
        return next(iter(unread.values()))
    fix = (
        "A table needs a column of values beside its steps. "
        "Load any other format yourself, and give it to `client.import_frame`."
    )
    return InvalidInput(" ".join([*account.notices()[:20], "The files hold no points."]), fix)


def _check_steps(read: Sequence[Merged]) -> None:
    scores = [merged.score for merged in read if merged.score]
    check_all_need_the_scale(scores)
    logs = [score.log for score in scores]
    uncounted = [log for log in logs if log.axis != "named"]
    if uncounted and len(uncounted) < len(logs) and (log := uncounted[0]).mapping.given.step_column:
        raise InvalidInput(*log.mapping.no_such_column("step_column", log.metrics), field=log.file)
    for merged in read:
        merged.check_steps()


def _note_missing_scores(runs: Sequence[ImportedRun], account: Account) -> None:
    if lacking := [run for run in runs if RETURN not in run.metrics]:
        trained = TRAIN_RETURN in lacking[0].metrics
        other = f"They can be compared by {TRAIN_RETURN}. " if trained else ""
        account.note(
            f"{len(lacking)} of the runs have no {RETURN}. {other}"
            "If a column holds their evaluations, give it as --value-column."
        )
    scores = ((run, run.metrics[RETURN].values) for run in runs if RETURN in run.metrics)
    if diverged := [run.run.name for run, values in scores if not np.isfinite(values).all()]:
        account.note(
            f"The {RETURN} of {listing(diverged, 3)} is not finite at some steps, as when a "
            "training diverges. If those are only gaps, leave them empty or drop their rows."
        )


@functools.lru_cache(limits.METRICS_PER_RUN)  # most runs have the same names
def _checked(metric: str) -> str:
    return parse(MetricName, metric).root


def _run(
    training: Training, merged: Merged, labelled: Labelled, twins: Counter[str]
) -> ImportedRun:
    run = labelled.run
    with errors_about(training.logs[0].file):
        fix = "Leave out the columns that you do not need."
        limits.check(len(merged.metrics), limits.METRICS_PER_RUN, "metric names in a run", fix)
        metrics = {_checked(name): each for name, each in merged.metrics.items()}
    digest = hashlib.sha256(ascii((run.method, run.env, run.config, run.seed)).encode())
    for metric, series in sorted(metrics.items()):
        digest.update(metric.lower().encode() + series.steps.tobytes() + series.values.tobytes())
    identity = f"{digest.hexdigest()}-{twins[digest.hexdigest()]}"
    twins[digest.hexdigest()] += 1
    score = merged.score
    origin = Origin(
        files=sorted({log.file for log in training.logs}),
        score_column=score.metric if score else None,
        step_column=(score.log if score else merged.logs[0]).step_column,
    )
    return ImportedRun(
        run, labelled.has_seed, identity, metrics, labelled.end, origin, labelled.excluded
    )
