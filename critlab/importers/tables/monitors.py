"""Stable-Baselines3's monitor files, which have a row for each episode and no steps."""

import re

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.log import CUT_OFF, Episodes, Log, Question
from critlab.importers.tables.columns import Table
from critlab.spec.return_names import letters

EPISODE_RETURN = "r"


def read_monitor(table: Table) -> list[Log]:
    known = {letters(column): column for column in table.names}
    clock, lengths = (table.numbers(known[name], whole=name == "l") for name in "tl")
    returns = table.numbers(known["r"])
    episodes = len(table.lines)
    if len(clock.rows) and clock.rows[-1] == episodes - 2:  # the clock is a row's last value
        table.account.note(CUT_OFF, table.file)
        episodes -= 1
        lengths, returns = lengths.within(clock.rows), returns.within(clock.rows)
    for column in (clock, lengths, returns):
        if len(lacking := np.setdiff1d(np.arange(episodes), column.rows)):
            raise InvalidInput(f"Line {table.lines[lacking[0]]} lacks a value.", "Delete it.")
    table.read_as(known.pop("l"), "step")
    table.skip(known.pop("t"), "It is a clock.")
    values = {known.pop("r"): returns}  # and its info_keywords
    values |= {name: table.numbers(name) for name in known.values() if table.is_numeric(name)}
    times, beginnings = _one_clock(table, clock.values)
    logs = []
    for rows in np.split(clock.rows, beginnings):
        log = _empty_log(table)
        log.episodes = Episodes(log.started + times[rows], lengths.values[rows])
        steps = lengths.values[rows].cumsum()
        for index, (name, numbers) in enumerate(values.items()):
            its = numbers.within(rows)
            log.add(name if index else EPISODE_RETURN, steps[its.rows - rows[0]], its.values)
            table.hand_over(name, len(its.rows))
        logs.append(log)
    return logs


def _one_clock(
    table: Table, times: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The times, and the rows at which another seed begins."""
    back = np.flatnonzero(np.diff(times) < 0) + 1
    if not len(back) or table.mapping.use("split_seeds"):
        return times, back
    if not table.mapping.use("resumed"):
        cause = f"The clock `t` goes back in line {table.lines[back[0]]}, where a training begins."
        fix = "If the same training goes on, give --resumed; if it is another seed, --split-seeds."
        raise Question(cause, fix, resumed=True)
    table.account.note(f"It is taken to go on in line {table.lines[back[0]]}.", table.file)
    earlier = np.zeros(len(times))
    earlier[back] = times[back - 1]
    return times + earlier.cumsum(), back[:0]


def _empty_log(table: Table) -> Log:
    log = Log(table.file, "monitor", table.mapping, "the sum of l")
    if start := re.search(r"t_start\W+(\d+(\.\d+)?)", table.title):
        log.started = float(start[1])
    if (env := re.search(r'env_id\W+([\w/.-]+)"', table.title)) and env[1] != "None":
        log.labels["env"] = env[1]
    return log
