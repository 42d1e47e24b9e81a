"""Columns that may tell a table's runs apart, though nothing says what they are."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import listing
from critlab.importers.log import Question
from critlab.importers.mapping import OF_RETURNS
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import Group
from critlab.importers.tables.step_columns import Steps
from critlab.importers.tables.step_names import numbers_episodes
from critlab.spec.return_names import is_a_return, is_unqualified

_OUTCOME = re.compile(
    r"success|solved|done$|terminat|truncat|(^|/|ep\w*)len(gth)?s?(_mean)?$|^(final|best|last)"
    r"|(^|[/_])[fs]ps$",
    re.IGNORECASE,
)
_MOSTLY = 0.75


def is_an_outcome(name: str) -> bool:
    """Whether numbers under this name are a training's results, and so no setting."""
    return is_a_return(name) or is_unqualified(name) or bool(_OUTCOME.search(name))


def _with_few_values(
    table: Table, columns: Sequence[str], at_most: int
) -> Iterator[tuple[str, list[str], NDArray[np.int32]]]:
    named = table.mapping.named_among(columns, OF_RETURNS)
    for column in columns:
        if column not in named and not (is_an_outcome(column) and table.is_numeric(column)):
            try:
                yield column, *table.categories(column, at_most)
            except InvalidInput:
                continue


def take_fixed_columns(table: Table, columns: Sequence[str], groups: Sequence[Group]) -> None:
    """A column that never changes within a run is a parameter, unless no cell of it repeats."""
    at_most = min(len(groups), len(table.lines) - 1, limits.RUNS_PER_STUDY)
    for column, texts, codes in _with_few_values(table, columns, at_most):
        is_text = not table.is_numeric(column)
        cells = [codes[group.rows] for group in groups]
        if is_text:  # which may be said in the first row alone
            cells = [np.where(each, each, each[0]) for each in cells]
        if all(each.min() == each.max() for each in cells):
            for group, each in zip(groups, cells, strict=True):
                group.parameters[column] = table.plain(column, texts[each[0]])


def check_for_a_column_of_runs(
    table: Table, columns: Sequence[str], groups: Sequence[Group], step: Steps
) -> None:
    """Steps that repeat are episodes of one training, unless a column tells their curves apart."""
    columns = [column for column in columns if not numbers_episodes(column)]
    given = table.mapping.given
    if step.values is None or not columns or given.resumed or given.split_seeds:
        return
    for group in groups:
        at = step.values[group.rows]
        distinct = len(at) if (at[1:] > at[:-1]).all() else len(np.unique(at))
        if not 1 < distinct <= _MOSTLY * len(at):
            continue
        found = {
            column: texts[1:]
            for column, texts, codes in _with_few_values(table, columns, limits.RUNS_PER_STUDY)
            if _tells_curves_apart(codes[group.rows], at)
        }
        if not found:
            return  # the first such group stands for the file
        shown = " and ".join(f"{name} ({listing(each, 3)})" for name, each in found.items())
        raise Question(
            f"Its steps repeat for each {shown}.",
            "Say what that is, with --settings, --seed-column, --method-column or --env-column. "
            "If it only numbers an evaluation's episodes, give it as --ignore, to average them.",
            ignore=list(found),
        )


def _tells_curves_apart(codes: NDArray[Any], steps: NDArray[Any]) -> bool:
    """Whether each of a column's values has several steps: none of them twice, or most of all."""
    counts = np.unique(codes, return_counts=True)[1]
    distinct, index = np.unique(steps, return_inverse=True)
    pairs = len(np.unique(codes.astype(np.int64) * len(steps) + index))
    is_a_grid = pairs > _MOSTLY * len(counts) * len(distinct)
    return len(counts) > 1 and counts.min() > 1 and (pairs == len(steps) or is_a_grid)


def check_settings_are_fixed(groups: Sequence[Group], step: Steps) -> None:
    """A learning rate that decays would cut one training into many runs."""
    if step.values is None or not groups[0].settings:
        return
    spans = defaultdict(list)
    for group in groups:
        at = step.values[group.rows]
        spans[repr(group.cells)].append((at.min(), at.max()))
    for each in spans.values():
        if len(each) > 1 and all(a[1] < b[0] for a, b in itertools.pairwise(sorted(each))):
            cause = f"{listing(groups[0].parameters)} changes as a training goes on."
            raise InvalidInput(cause, "Leave it out of --settings.")
