"""Which metrics of a training are its evaluation return and its training return."""

import re
from collections.abc import Sequence

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers.log import UNNAMED, Log, letters, listing, matching, no_such_column
from critlab.importers.paths import is_spread, names_a_return, role_of, words
from critlab.importers.tables.monitors import EPISODE_RETURN
from critlab.series import RETURN, TRAIN_RETURN

_PLAIN = r"(average|avg|mean|total)?(episod(e|ic)|ep)?(return|reward|rew|ret)s?(mean|avg)?"
_RLLIB = r"(envrunners|samplerresults)?episode(reward|return)mean"
_EVALUATION = re.compile(
    r"(average|avg|mean)?(eval|test)[a-z]*(return|reward|rew|epret)s?(mean)?"
    rf"|{_PLAIN}(eval|evaluation|test)"
)
_TRAINING = re.compile(
    r"averageepret|(rollout)?eprewmean|(charts)?episodicreturn"
    rf"|train[a-z]*(return|reward|rew)s?(mean)?|{_PLAIN}train(ing)?|{_RLLIB}"
)
_UNQUALIFIED = re.compile(rf"{_PLAIN}|scores?|{UNNAMED}")  # a return, but of which kind?
_SPREAD = re.compile("std|max|min(?!g)|var|best|normali[sz]ed|discounted")
_NAME_ONE = "Name one with --value-column."

Names = dict[str, str]  # from the name in the file to the name in critlab


def name_returns(logs: Sequence[Log], wanted: str | None, notices: list[str]) -> list[Names]:
    """For each log of a training, the metrics to rename. `wanted` names the evaluation return."""
    named = _named(logs, wanted) if wanted else {}
    # Where a training log and an evaluation log both have the column, the score is the latter's.
    chosen = {log: name for log, name in named.items() if log.role != "train"} or named
    found: list[Names] = []
    for log in logs:
        names = {chosen[log]: RETURN} if log in chosen else {}
        if not chosen and (not wanted or wanted == RETURN or log.kind in ("curve", "evaluations")):
            names = _evaluation_return(log, logs, notices)
        trainings = _candidates(log, _TRAINING, "train", without=names)
        if log in named and log not in chosen:
            trainings = [named[log]]
        if len(trainings) == 1 or TRAIN_RETURN in trainings:
            names[TRAIN_RETURN if TRAIN_RETURN in trainings else trainings[0]] = TRAIN_RETURN
        elif trainings:
            notices.append(f"{log.file}: any of {listing(trainings)} may be {TRAIN_RETURN}.")
        found.append(names)
    if not any(RETURN in names.values() for names in found):
        by_name = [log for log in logs if names_a_return(log.file) and log.role != "train"]
        for log, names in zip(logs, found, strict=True):
            if log.kind == "curve" and by_name and log not in by_name:
                continue
            if not names and (log.kind == "curve" or (log.one_curve and not wanted)):
                names |= _only_curve(log, len(logs) == 1, notices)
    return found


def no_such_return(logs: Sequence[Log], wanted: str) -> InvalidInput:
    names = (name for log in logs for name in log.metrics)
    return InvalidInput(*no_such_column("--value-column", wanted, names), field=logs[0].file)


def _named(logs: Sequence[Log], wanted: str) -> dict[Log, str]:
    found = {}
    for log in logs:
        names = {name: name for name in log.metrics}
        if log.role:
            names = (
                {f"{log.role}/{n}": n for n in names}
                | {f"{n}/{log.role}": n for n in names}
                | names
            )
        if name := matching(wanted, names):
            found[log] = names[name]
    return found


def _candidates(log: Log, pattern: re.Pattern[str], role: str, without: Names) -> list[str]:
    """Those that differ: RLlib logs the same numbers under several names."""
    if log.kind == "monitor":
        return [EPISODE_RETURN] if role == "train" and not without else []
    if log.exported:
        return [name for name in log.metrics if name == f"{role}/return" and name not in without]
    names = [n for n in log.metrics if n not in without and not _SPREAD.search(letters(n))]
    plain = [name for name in names if _is_unqualified(name)]
    found = [name for name in names if pattern.fullmatch(letters(name))]
    if log.role == "eval" and log.kind != "progress" and role == "train":
        found = [name for name in found if name not in plain]
    if not found and log.role == role and log.kind != "progress":
        found = plain
    distinct: dict[bytes, str] = {}
    for name in sorted(found, key=lambda name: name not in (RETURN, TRAIN_RETURN)):
        distinct.setdefault(log.metrics[name].values.tobytes() if found[1:] else b"", name)
    return list(distinct.values())


def _is_unqualified(name: str) -> bool:
    """As `reward` and `charts/episodic_return` are, which mean what their file's role says."""
    group, _, last = name.rpartition("/")
    says_which = any(role_of(word) or word == "rollout" for word in words(group))
    return not says_which and bool(_UNQUALIFIED.fullmatch(letters(last)))


def _evaluation_return(log: Log, logs: Sequence[Log], notices: list[str]) -> Names:
    names = _candidates(log, _EVALUATION, "eval", without={})
    for name in [name for name in names if _counts_calls(log, name, logs)]:
        notices.append(
            f"{log.file}: {name} is logged by a count, not by step, so it is no {RETURN}."
        )
        names.remove(name)
    if len(names) > 1 and RETURN not in names:
        cause = f"{' and '.join(names)} could each be the evaluation return."
        raise InvalidInput(cause, _NAME_ONE, field=log.file)
    return {names[0]: RETURN} if names else {}


def _counts_calls(log: Log, name: str, logs: Sequence[Log]) -> bool:
    """As CleanRL's eval/episodic_return does, whose steps are 0, 1, 2 for its final episodes."""
    steps = log.metrics[name].steps
    if log.kind not in ("events", "mlflow") or len(steps) < 2 or steps[0] > 1:
        return False
    last = max(records.steps[-1] for each in logs for records in each.metrics.values())
    return bool((np.diff(steps) == 1).all() and last > 20 * steps[-1])


def _only_curve(log: Log, alone: bool, notices: list[str]) -> Names:
    """A table that does not say what it holds is the evaluation return, if it has one column."""
    names = list(log.metrics)
    if not alone and not any(map(_is_unqualified, names)):
        return {}
    if len(names) > 1:
        cause = f"Any of {listing(names, 20)} could be the evaluation return."
        raise InvalidInput(cause, _NAME_ONE, field=log.file)
    if re.search("loss|train", names[0], re.IGNORECASE) or any(map(is_spread, words(names[0]))):
        return {}
    target = TRAIN_RETURN if log.role == "train" else RETURN
    if log.kind != "curve":
        notices.append(f"{log.file}: {names[0]} is taken as {target}.")
    return {names[0]: target}
