"""Which metrics of a training are its evaluation return and its training return."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.account import Account, listing
from critlab.importers.log import UNNAMED, Log, Question
from critlab.importers.paths import is_spread, names_a_return, words
from critlab.importers.tables.monitors import EPISODE_RETURN
from critlab.importers.tables.step_names import numbers_episodes
from critlab.series import RETURN, TRAIN_RETURN
from critlab.spec import return_names
from critlab.spec.return_names import is_a_return, is_unqualified, known_name

_NAME_ONE = "Name one with --value-column."
_LENGTH = re.compile("len|steps$", re.IGNORECASE)
_UNEVEN = 8  # this many different gaps between steps show that episodes ended there

Names = dict[Log, dict[str, str]]  # from a metric's name in each log to its name in critlab


def name_returns(logs: Sequence[Log], account: Account) -> Names:
    """The metrics to rename: those that the mapping names, and then those that are proposed."""
    names: Names = {log: {} for log in logs}
    trained, scored = _told(logs, "train_column"), _told(logs, "value_column")
    for log, told in trained.items():
        if log.role != "eval" or all(each.role == "eval" for each in trained):
            names[log][told] = TRAIN_RETURN
    _take_the_score(scored, bool(trained), names, account)
    is_told = RETURN in _given(names) or (not scored and any(map(_awaits_its_score, logs)))
    for log in logs:
        if not is_told and (name := _evaluation_return(log, logs, names[log], account)):
            names[log][name] = RETURN
    for log in logs:
        is_open = not log.mapping.given.train_column and TRAIN_RETURN not in names[log].values()
        if is_open and (name := _training_return(log, names[log], scored, account)):
            names[log][name] = TRAIN_RETURN
    if not is_told and not scored and RETURN not in _given(names):
        _take_lone_returns(logs, names, account)
    return names


def check_told_returns_are_there(logs: Sequence[Log]) -> None:
    """A seed must not go without the score that the others have."""
    mapping = logs[0].mapping
    if _awaits_its_score(logs[0]) and not _told(logs, "value_column"):
        names = (name for log in logs for name in log.metrics)
        raise InvalidInput(*mapping.no_such_column("value_column", names), field=logs[0].file)


def _given(names: Names) -> set[str]:
    return {name for each in names.values() for name in each.values()}


def _awaits_its_score(log: Log) -> bool:
    return log.mapping.given.value_column not in (None, RETURN)


def _told(logs: Sequence[Log], option: str) -> dict[Log, str]:
    """In each log, the metric that the option names, by any name that it goes by."""
    found = {}
    for log in logs:
        if not getattr(log.mapping.given, option):
            continue
        names = {name: name for name in log.metrics}
        others = {column: name for name, column in log.columns.items() if name in names}
        if log.kind == "evaluations":
            others["eval/mean_reward"] = RETURN  # as Stable-Baselines3 calls it elsewhere
        if log.role:
            others |= {f"{log.role}/{n}": n for n in names} | {f"{n}/{log.role}": n for n in names}
        names |= {other: name for other, name in others.items() if other not in names}
        if name := log.mapping.column(option, names):
            found[log] = names[name]
    return found


def _take_the_score(
    scored: dict[Log, str], has_train: bool, names: Names, account: Account
) -> None:
    """What comes from training is never called an evaluation, whoever names it."""
    has_an_evaluation_log = any(log.role == "eval" for log in scored)
    trained = {}
    for log, name in scored.items():
        sign = _sign_of_training(log, name)
        if names[log].get(name) and len(scored) == 1:
            cause = f"--value-column and --train-column both name {name}."
            raise InvalidInput(cause, "Leave one out.", field=log.file)
        if sign or (has_an_evaluation_log and not log.role and not known_name(name)):
            trained[log] = sign
            if not has_train:
                names[log][name] = TRAIN_RETURN
        else:
            names[log][name] = RETURN
    for log, sign in trained.items() if len(trained) == len(scored) else ():
        if has_train:
            cause = f"--value-column names {scored[log]}, which comes from training, by {sign}."
            raise InvalidInput(cause, "Leave it out, or leave out --train-column.", field=log.file)
        text = f"{scored[log]} comes from training, by {sign}."
        account.note(f"{text} So it is stored as {TRAIN_RETURN}, and not as {RETURN}.", log.file)


def _sign_of_training(log: Log, name: str) -> str | None:
    if log.kind == "monitor":
        return "its being a monitor's"
    if known_name(name) == RETURN or (log.role == "eval" and _takes_its_role(log, name)):
        return None
    if return_names.stored_name(name) == TRAIN_RETURN:
        return "its name"
    if log.role == "train":
        return "its file's name, folder or rows"
    steps = log.metrics[name].steps
    for other, records in log.metrics.items():
        if _LENGTH.search(other) and len(steps) > 2 and np.array_equal(records.steps, steps):
            gaps = np.diff(steps) / (log.mapping.given.step_scale or 1)
            if np.array_equal(gaps, records.values[1:]) and np.ptp(gaps):
                return f"its steps, which are the sum of {other}"
    return None


def _takes_its_role(log: Log, name: str) -> bool:
    """As `reward` and `charts/episodic_return` do, which mean what their file's role says."""
    return log.kind != "progress" and is_unqualified(name)


def _candidates(log: Log, target: str, taken: dict[str, str]) -> list[str]:
    """The best of the log's names for a return, without those that repeat another's numbers."""
    free = [name for name in log.metrics if name not in taken]
    if log.kind == "monitor":
        return [EPISODE_RETURN] if target == TRAIN_RETURN and EPISODE_RETURN in free else []
    if log.exported or target in free:
        return [name for name in free if name == target]
    role = "eval" if target == RETURN else "train"
    found = [name for name in free if known_name(name) == target]
    if log.role == "eval" and role == "train":
        found = [name for name in found if not _takes_its_role(log, name)]
    if not found and log.role == role:
        found = [name for name in free if _takes_its_role(log, name)]
    found = list(filter(return_names.is_a_trainers, found)) or found
    found = [name for name in found if "score" not in name.lower()] or found
    # Beside `eval/Returns Mean`, `eval/Rewards Mean` is of single steps.
    groups = {words(name)[0] for name in found if "return" in name.lower()}
    found = [n for n in found if "reward" not in n.lower() or words(n)[0] not in groups] or found
    distinct: dict[bytes, str] = {}
    for name in found:
        distinct.setdefault(log.metrics[name].values.tobytes() if found[1:] else b"", name)
    return list(distinct.values())


def _evaluation_return(
    log: Log, logs: Sequence[Log], taken: dict[str, str], account: Account
) -> str | None:
    names = _candidates(log, RETURN, taken)
    for name in [name for name in names if _counts_calls(log, name, logs)]:
        account.note(f"{name} is logged by a count, not by step, so it is no {RETURN}.", log.file)
        names.remove(name)
    if len(names) > 1:
        cause = f"{' and '.join(names)} could each be the evaluation return."
        raise Question(cause, _NAME_ONE, field=log.file, value_column=names[0])
    return names[0] if names else None


def _counts_calls(log: Log, name: str, logs: Sequence[Log]) -> bool:
    """As CleanRL's eval/episodic_return does, whose steps are 0, 1, 2 for its final episodes."""
    steps = log.metrics[name].steps / (log.mapping.given.step_scale or 1)
    if log.axis == "named" or len(steps) < 2 or steps[0] > 1:
        return False
    last = max(records.steps[-1] for each in logs for records in each.metrics.values())
    return bool((np.diff(steps) == 1).all() and last > 20 * log.metrics[name].steps[-1])


def _training_return(
    log: Log, taken: dict[str, str], scored: dict[Log, str], account: Account
) -> str | None:
    if any(_sign_of_training(each, name) for each, name in scored.items()) and log not in scored:
        return None  # the user has named it
    names = _candidates(log, TRAIN_RETURN, taken)
    if len(names) > 1:
        text = f"Any of {listing(names)} may be {TRAIN_RETURN}. Name one with --train-column."
        account.note(text, log.file)
    if names or log.exported or log.role or not any(known_name(n) == RETURN for n in taken):
        return names[0] if len(names) == 1 else None
    plain = [name for name in _plain_returns(log) if name not in taken and is_a_return(name)]
    if len(plain) == 1 and "/" not in plain[0]:
        account.note(f"{plain[0]}, beside an evaluation's, is taken as {TRAIN_RETURN}.", log.file)
        return plain[0]
    return None


def _plain_returns(log: Log) -> list[str]:
    return [name for name in log.metrics if is_unqualified(name) and not known_name(name)]


def _take_lone_returns(logs: Sequence[Log], names: Names, account: Account) -> None:
    """A return with no sign of where it comes from is taken for the evaluation's."""
    curves = [log for log in logs if log.kind == "curve" and log.role != "train"]
    by_name = [log for log in curves if names_a_return(log.file)]
    others = [log for log in logs if log.kind != "curve" and _plain_returns(log)]
    for log in logs:
        if names[log] or log.exported or log.kind == "monitor":
            continue
        if log in curves and log not in by_name and (by_name or others):
            continue
        if not (name := _lone_return(log, alone=len(logs) == 1, account=account)):
            continue
        sign = _sign_of_training(log, name) or _copy_of_training(log.metrics[name].values, names)
        if not sign and _ends_with_episodes(log, name):
            sign = "its uneven steps, as where episodes end (if not, give --value-column)"
        names[log][name] = TRAIN_RETURN if sign else RETURN
        if sign:
            account.note(f"{name} is taken as {TRAIN_RETURN}, by {sign}.", log.file)
        elif log.kind != "curve":
            text = f"{name} is taken as {RETURN}. If it comes from training, give --train-column."
            account.note(text, log.file)


def _ends_with_episodes(log: Log, name: str) -> bool:
    """Evaluations come at even steps, and many episodes apart."""
    steps = log.metrics[name].steps
    counts = (each.values for other, each in log.metrics.items() if numbers_episodes(other))
    if any(len(each) == len(steps) and (np.diff(each) == 1).all() for each in counts):
        return len(np.unique(np.diff(np.unique(steps)))) > 2
    return "episod" in name.lower() and len(np.unique(np.diff(steps))) >= _UNEVEN


def _copy_of_training(values: NDArray[np.float64], names: Names) -> str | None:
    for log, renamed in names.items():
        for name in (name for name, target in renamed.items() if target == TRAIN_RETURN):
            theirs = log.metrics[name].values
            if len(theirs) == len(values) and np.ptp(values) and np.allclose(theirs, values):
                return f"its values, which are those of {name} in {log.file}"
    return None


def _lone_return(log: Log, alone: bool, account: Account) -> str | None:
    names, plain = list(log.metrics), _plain_returns(log)
    plain = plain if len(names) == 1 else [name for name in plain if name.lower() != UNNAMED]
    # A tag in a group, such as Environment/Reward, is some trainer's, and more often of training.
    if len(plain) == 1 and ("/" not in plain[0] or (log.one_curve and len(names) == 1)):
        return plain[0]
    if log.one_curve and len(names) > 1 and (alone or plain):
        cause = f"Any of {listing(names, 20)} could be the evaluation return."
        likely = plain or [name for name in names if name.lower() == "mean"] or names
        raise Question(cause, _NAME_ONE, field=log.file, value_column=likely[0])
    if plain:
        account.note(
            f"Nothing says whether {listing(plain)} comes from evaluation or from training. "
            "Say which, with --value-column or --train-column.",
            log.file,
        )
    elif log.one_curve and alone and not re.search("loss|train", names[0], re.IGNORECASE):
        is_none = numbers_episodes(names[0]) or any(map(is_spread, words(names[0])))
        return None if is_none else names[0]
    return None
