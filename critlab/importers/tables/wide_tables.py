"""Tables with a column for each seed: Tianshou's merged seeds, and people's own."""

import re
from collections.abc import Sequence

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import listing
from critlab.importers.log import FEWER, UNNAMED, Log, Question
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import Group
from critlab.importers.tables.step_columns import Steps
from critlab.spec.return_names import letters

_COUNT_OF_SEEDS = re.compile("(n|num|number|numberof)(seeds|runs)|seeds|seedcount")
_NUMBERED_RETURN = re.compile(r"(eval|test)?[ _/]?(return|reward|score)[ _]?\d+", re.IGNORECASE)
_TIANSHOU = re.compile(r"(?P<metric>\w+):(?P<file>.+\.csv)")
_NUMBERED = re.compile(r"(?<![a-z])(seed|run|trial|s)[ _=#-]?\d+(?![a-z\d])", re.IGNORECASE)
_NO_SEEDS = "Import each seed's own log."


def read_seeds(
    table: Table,
    groups: Sequence[Group],
    columns: Sequence[str],
    seeds: dict[str, tuple[str, str]],
    step: Steps,
) -> list[Log]:
    limits.check(len(seeds) * len(groups), limits.SERIES_PER_IMPORT, "curves", FEWER)
    several_runs = len({group.run for group in groups}) > 1
    logs = []
    for column, (metric, path) in seeds.items():
        numbers = table.numbers(column)
        for group in groups:
            log = step.new_log(group=group)
            log.path, log.part = path, repr(group.run) if several_runs else ""
            step.add(log, group.cells.get("metric") or metric, column, numbers, group.rows)
            logs += [log] if log.metrics else []
    if rest := [column for column in columns if column not in seeds]:
        for column in rest:
            table.skip(column, "It is no seed's column.")
        table.account.note(f"Columns that are no seed's are skipped: {listing(rest)}.", table.file)
    return logs


def seeds_columns(file: str, columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For each, its metric, and the path that it would have as a file of its own."""
    folder = file.rpartition("/")[0]
    numbered = {column: match for column in columns if (match := _NUMBERED.search(column))}
    found = {}
    for column in columns:
        if merged := _TIANSHOU.fullmatch(column):  # it names the file that the column came from
            found[column] = merged["metric"], f"{folder}/{merged['file']}".lstrip("/")
        elif (number := numbered.get(column)) and len(numbered) > 1:  # `return_s3`, `TD3 run 2`
            rest = (column[: number.start()] + column[number.end() :]).strip(" _-:/.()[]")
            is_metric = re.search("return|rew|score|loss|len|success", rest, re.IGNORECASE)
            owner = number[0] if is_metric and not paths.names_an_arm(rest) else column
            path = f"{folder}/{paths.stem_of(file)}/{owner.replace('/', ' ')}/log".lstrip("/")
            found[column] = rest if is_metric else UNNAMED, path
    return found


def check_is_no_summary(table: Table, columns: Sequence[str]) -> None:
    """Refuses a table that is about to be taken for a single training, but may hold several."""
    if any(column.endswith(":shaded") for column in columns):
        cause = "It holds the mean and deviation of several seeds, and not the seeds."
        raise InvalidInput(cause, _NO_SEEDS)
    for column in columns:
        if (
            _COUNT_OF_SEEDS.fullmatch(letters(column))
            and table.numbers(column).values.max(initial=0) > 1
        ):
            cause = f"By its column {column}, it holds means over seeds, and not the seeds."
            raise InvalidInput(cause, _NO_SEEDS)
    numbered = [column for column in columns if _NUMBERED_RETURN.fullmatch(column)]
    has_seeds = table.mapping.given.seed_column or "seed" in map(letters, table.names)
    if len(numbered) > 1 and not table.mapping.given.value_column and not has_seeds:
        cause = f"{listing(numbered, 3)} may be seeds, or episodes of one."
        fix = "Name seeds' columns seed_0, seed_1 and so on, or give --value-column."
        raise Question(cause, fix, value_column=numbered[0])
