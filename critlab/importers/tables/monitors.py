"""Stable-Baselines3's monitor files, which have a row for each episode and no steps."""

import re
from collections.abc import Sequence

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers.log import Episodes, Log, letters, listing
from critlab.importers.tables.columns import Table

EPISODE_RETURN = "r"


def read_monitor(name: str, table: Table) -> Log:
    known = {letters(column): column for column in table.names}
    clock, lengths, returns = (table.numbers(known.pop(c), whole=c == "l") for c in "tlr")
    for column in (clock, lengths, returns):
        if len(lacking := np.setdiff1d(np.arange(len(table.lines)), column.rows)):
            cause = f"Line {table.lines[lacking[0]]} lacks a value, or is cut off."
            raise InvalidInput(cause, "Delete it.")
    if len(back := np.flatnonzero(np.diff(clock.values) < 0)):
        cause = (
            f"The clock `t` goes back in line {table.lines[back[0] + 1]}, where a training begins."
        )
        fix = "Split the file there. If it is one training that went on, make `t` go on too."
        raise InvalidInput(cause, fix)
    log = Log(name, "monitor", step_column="the sum of l")
    if start := re.search(r"t_start\W+(\d+(\.\d+)?)", table.title):
        log.started = float(start[1])
    if (env := re.search(r'env_id\W+([\w/.-]+)"', table.title)) and env[1] != "None":
        log.labels["env"] = env[1]
    log.episodes = Episodes(log.started + clock.values, lengths.values)
    steps = lengths.values.cumsum()
    log.add(EPISODE_RETURN, steps, returns.values)
    for column_name in known.values():  # its info_keywords
        if table.is_numeric(column_name):
            more = table.numbers(column_name)
            log.add(column_name, steps[more.rows], more.values)
        else:
            log.notices.append(f"{column_name} holds no plain numbers, and is skipped.")
    return log


def as_one_monitor(logs: Sequence[Log]) -> Log:
    """The monitors of parallel environments, with their episodes in the order of the clock."""
    episodes = [log.episodes for log in logs if log.episodes]
    folders = {re.sub(r"\d+", "", log.file.rpartition("/")[0]) for log in logs}
    if len(folders) > 1 or max(log.started for log in logs) > min(e.ends[-1] for e in episodes):
        cause = f"{listing(log.file for log in logs)} may be several trainings."
        why = "They lie in different folders" if len(folders) > 1 else "They ran at different times"
        fix = f"{why}. Give each training a folder such as seed_1, and name an evaluation's `eval`."
        raise InvalidInput(cause, fix)
    order = np.argsort(np.concatenate([each.ends for each in episodes]), kind="stable")
    steps = np.empty(len(order))
    steps[order] = np.concatenate([each.lengths for each in episodes])[order].cumsum()
    own_steps = np.split(steps, np.cumsum([len(each.ends) for each in episodes])[:-1])
    joined = Log(logs[0].file, "monitor", logs[0].step_column)
    for name in dict.fromkeys(name for log in logs for name in log.metrics):
        parts = [
            (at[np.searchsorted(log.metrics[EPISODE_RETURN].steps, records.steps)], records.values)
            for log, at in zip(logs, own_steps, strict=True)
            if (records := log.metrics.get(name))
        ]
        at, values = map(np.concatenate, zip(*parts, strict=True))
        joined.add(name, np.sort(at), values[np.argsort(at, kind="stable")])
    return joined
