"""The monitor files of a training's parallel environments."""

import re
from collections.abc import Sequence

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers.account import listing
from critlab.importers.log import Log
from critlab.importers.tables.monitors import EPISODE_RETURN


def as_one_monitor(logs: Sequence[Log]) -> Log:
    """The monitors of parallel environments, with their episodes in the order of the clock."""
    episodes = [log.episodes for log in logs if log.episodes]
    folders = {re.sub(r"\d+", "", log.folder) for log in logs}
    in_turn = max(log.started for log in logs) > min(each.ends[-1] for each in episodes)
    if (len(folders) > 1 or in_turn) and not (in_turn and logs[-1].mapping.use("resumed")):
        cause = f"{listing(log.file for log in logs)} may be several trainings."
        why = "They lie in different folders" if len(folders) > 1 else "They ran at different times"
        fix = f"{why}. Give each training a folder such as seed_1, and name an evaluation's `eval`."
        fix += " If they are one that went on, give --resumed." if in_turn else ""
        raise InvalidInput(cause, fix)
    order = np.argsort(np.concatenate([each.ends for each in episodes]), kind="stable")
    steps = np.empty(len(order))
    steps[order] = np.concatenate([each.lengths for each in episodes])[order].cumsum()
    own_steps = np.split(steps, np.cumsum([len(each.ends) for each in episodes])[:-1])
    joined = Log(logs[0].file, "monitor", logs[0].mapping, logs[0].step_column)
    for name in dict.fromkeys(name for log in logs for name in log.metrics):
        parts = [
            (at[np.searchsorted(log.metrics[EPISODE_RETURN].steps, records.steps)], records.values)
            for log, at in zip(logs, own_steps, strict=True)
            if (records := log.metrics.get(name))
        ]
        at, values = map(np.concatenate, zip(*parts, strict=True))
        joined.add(name, np.sort(at), values[np.argsort(at, kind="stable")])
    return joined
