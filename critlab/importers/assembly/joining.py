"""One metric that several files of a training have. They may repeat or go on from each other."""

import itertools
from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.account import Account
from critlab.importers.assembly.steps import Source
from critlab.importers.log import Kind, Question
from critlab.series import RETURN, TRAIN_RETURN, Series

RETURNS = (RETURN, TRAIN_RETURN)

_SEPARATE = "Give each training a folder of its own, such as seed_1, or leave one of them out."


def joined(name: str, sources: list[Source], strict: bool, account: Account) -> Series:
    """If `strict`, files that may be of two trainings are refused. The last source is the best."""
    # Only some kinds have a clock to be ordered by.
    sources.sort(key=lambda s: (get_args(Kind).index(s.log.kind), s.log.started, s.series.steps[0]))
    kinds = [list(each) for _, each in itertools.groupby(sources, lambda s: s.log.kind)]
    series = _in_turn(name, kinds.pop(), strict, account)
    for each in reversed(kinds):
        rougher = _in_turn(name, each, strict, account)
        if (late := _late_copies(rougher, series)).any():
            why = f"They repeat those of {sources[-1].log.file.rpartition('/')[2]}, at later steps."
            each[-1].drop(int(late.sum()), why, account)
            account.note(f"{late.sum():,} values of {name} are skipped. {why}", each[-1].log.file)
            rougher = rougher.where(~late)
        agrees = agreement(rougher, series)
        among = (rougher.steps > series.steps[0]) & (rougher.steps < series.steps[-1])
        if name in RETURNS and (agrees is False or (agrees is None and among.any())):
            raise _two_trainings(name, each[-1], sources[-1])
        if agrees is False:
            _replaces(name, sources[-1], each[-1], rougher, series, account)
        series = rougher.updated(series)
    return series


def agreement(one: Series, other: Series) -> bool | None:
    """Whether their values are the same, to rounding. None if they have no step in common."""
    _, here, there = np.intersect1d(one.steps, other.steps, True, return_indices=True)
    return bool(_close(one.values[here], other.values[there]).all()) if len(here) else None


def _close(one: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.bool]:
    return np.isclose(one, other, 1e-5, 1e-4, equal_nan=True)


def _late_copies(rougher: Series, exact: Series) -> NDArray[np.bool]:
    """Some trainers write an evaluation into their other logs only at the next dump."""
    index = np.searchsorted(exact.steps, rougher.steps, "right") - 1
    gap = np.diff(exact.steps, prepend=0).max()
    behind = rougher.steps - exact.steps[index]
    late = (index >= 0) & (behind > 0) & (behind < gap)
    copies: NDArray[np.bool] = late & _close(rougher.values, exact.values[index])
    others = late & ~copies & (rougher.steps < exact.steps[-1])
    return np.zeros_like(copies) if others.any() else copies


def _in_turn(name: str, sources: Sequence[Source], strict: bool, account: Account) -> Series:
    """The sources are files of one kind, from the oldest."""
    series = sources[0].series
    for earlier, later in itertools.pairwise(sources):
        first = later.series.steps[0]
        goes_on = first >= series.steps[-1] and first > series.steps[0]
        agrees = agreement(series, later.series)
        is_a_copy = agrees and _is_a_copy(later.series, series)
        if later.log.mapping.use("resumed") if goes_on or not is_a_copy else False:
            kept = series.where(series.steps < first)
            if dropped := len(series.steps) - len(kept.steps):
                earlier.drop(dropped, "The resumed training replaced them.", account)
            if name in RETURNS:
                account.note(
                    f"{later.log.file} resumes {earlier.log.file} at step {first:,}, "
                    f"which replaces {dropped:,} values of {name}."
                )
            series = kept
        elif not (is_a_copy or goes_on) and strict:
            raise _two_trainings(name, earlier, later)
        elif agrees is False:
            _replaces(name, later, earlier, series, later.series, account)
        series = series.updated(later.series)
    return series


def _is_a_copy(later: Series, earlier: Series) -> bool:
    """A shared first point alone does not make one."""
    within = (later.steps >= earlier.steps[0]) & (later.steps <= earlier.steps[-1])
    return bool(
        np.isin(later.steps[within], earlier.steps).all()
        or np.isin(earlier.steps, later.steps).all()
    )


def _replaces(
    name: str, winner: Source, loser: Source, lost: Series, kept: Series, account: Account
) -> None:
    count = int(np.isin(lost.steps, kept.steps).sum())
    loser.drop(count, "Another file has other values at their steps.", account)
    account.note(f"{winner.log.file} replaces {count:,} values of {name} in {loser.log.file}.")


def _two_trainings(name: str, earlier: Source, later: Source) -> InvalidInput:
    cause = (
        f"{earlier.log.file} and {later.log.file} cover the same steps with other values of "
        f"{name}, and neither marks a restart. They may be two trainings."
    )
    if name in RETURNS and earlier.metric != later.metric:
        option = "value" if name == RETURN else "train"
        fix = f"If they are one, give --{option}-column {earlier.metric} or {later.metric}."
        return Question(cause, f"{_SEPARATE} {fix}", **{f"{option}_column": later.metric})
    if earlier.log.kind != later.log.kind:
        return InvalidInput(cause, _SEPARATE)
    fix = "If the later one resumed the earlier, give --resumed."
    if later.log.kind == "events":
        fix += " If they are two seeds, give --split-seeds."
    return Question(cause, f"{fix} {_SEPARATE}", resumed=True)
