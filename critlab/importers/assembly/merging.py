"""From the logs of one training to its metrics. Logs that cannot be of one training are refused."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args

from critlab.importers.account import Account, listing
from critlab.importers.assembly import counters, steps
from critlab.importers.assembly.environments import as_one_monitor
from critlab.importers.assembly.joining import RETURNS, agreement, joined
from critlab.importers.assembly.returns import name_returns
from critlab.importers.assembly.steps import Source
from critlab.importers.log import Kind, Log
from critlab.importers.paths import role_in
from critlab.series import RETURN, TRAIN_RETURN, Series


class Merged(NamedTuple):
    metrics: dict[str, Series]
    score: Source | None  # where the evaluation return came from, or else the training return
    logs: list[Log]  # those that hold points, on the environment's steps

    def check_steps(self) -> None:
        if self.score:
            returns = (self.metrics[name] for name in RETURNS if name in self.metrics)
            counters.check_is_no_count(self.score.log, returns)


def merge(given: Sequence[Log], account: Account, monitors_from: int = 0) -> Merged:
    logs = _prepared(given, account)
    renamed = name_returns(logs, account)
    has_returns = any(renamed.values())
    sources: dict[str, list[Source]] = defaultdict(list)
    for log, names in renamed.items():
        if log.kind == "curve" and not names:
            log.drop_metrics(f"Another file has its training's {RETURN}.", account)
        for metric in log.metrics:
            name = names.get(metric) or _other_name(metric, log, logs)
            source = steps.in_order(log, metric, name, metric in names or not has_returns, account)
            if log.kind == "monitor":
                source.series = Series(source.series.steps + monitors_from, source.series.values)
            sources[name].append(source)
    _keep_kinds_of_training_return_apart(sources, account)
    shared_returns = any(len(sources.get(name, ())) > 1 for name in RETURNS)
    metrics = {
        name: joined(name, each, name in RETURNS or not shared_returns, account)
        for name, each in sources.items()
    }
    for name, each in sources.items():
        for source in (source for source in each if source.values):
            account.read(source.log.file, source.log.column_of(source.metric), name, source.values)
    score = next((sources[name][-1] for name in RETURNS if name in sources), None)
    return Merged(metrics, score, [log for log in logs if log.metrics])


def _prepared(given: Sequence[Log], account: Account) -> list[Log]:
    """Copies of the logs that hold points, from the least exact kind, and then from the oldest."""
    logs: list[Log] = []
    for log in sorted(given, key=lambda g: (get_args(Kind).index(g.kind), g.started, g.file)):
        log = dataclasses.replace(log, role=log.role or role_in(log.path or log.file))
        if log.kind == "monitor" and log.role == "eval":
            log.drop_metrics("An evaluation's monitor has no training steps.", account)
            continue
        for step, earlier in itertools.product(log.restarts, logs):
            _drop_from(step, earlier, log, account)
        logs.append(log)
    if len(monitors := [log for log in logs if log.kind == "monitor"]) > 1:
        first = logs.index(monitors[0])
        logs[first : first + len(monitors)] = [as_one_monitor(monitors)]
        files = listing((log.file for log in monitors), 2)
        account.note(
            f"{len(monitors)} monitor files are taken as environments of one run: {files}."
        )
    for log in logs:
        counters.to_environment_steps(log, account)
    return [log for log in logs if log.metrics]


def _drop_from(step: int, log: Log, restarted: Log, account: Account) -> None:
    before, metrics, log.metrics = log.points, log.metrics, {}
    for name, records in metrics.items():
        kept = records.where(records.steps < step)
        if dropped := len(records.steps) - len(kept.steps):
            account.skip(log.file, log.column_of(name), "A restart replaced them.", dropped)
        if len(kept.steps):
            log.metrics[name] = kept
    if dropped := before - log.points:
        account.note(
            f"{restarted.file} marks a restart at step {step:,}, "
            f"which drops {dropped:,} points of {log.file}."
        )


def _other_name(metric: str, log: Log, logs: Sequence[Log]) -> str:
    """Its own, unless that is a return's, or a training log and an evaluation log both have it."""
    shared = any(other.role != log.role and metric in other.metrics for other in logs)
    prefix = f"{log.role}/" if log.role and shared and metric not in RETURNS else ""
    name = prefix + metric.removeprefix(prefix)
    return f"{name} (as logged)" if name in RETURNS else name


def _keep_kinds_of_training_return_apart(
    sources: dict[str, list[Source]], account: Account
) -> None:
    """Single episodes' returns must not be mixed with a trainer's running mean of them."""
    if not (found := sources.get(TRAIN_RETURN)):
        return
    best = found[-1]
    alike = {"events", "progress"} if best.log.kind == "progress" else {best.log.kind}
    for other in [s for s in found if s.log.kind not in alike]:
        if not agreement(other.series, best.series):
            found.remove(other)
            name = f"{other.metric} (as logged)" if other.metric in RETURNS else other.metric
            sources[name].append(other)
            account.note(f"{best.log.file} gives {TRAIN_RETURN}, and not {other.metric}.")
