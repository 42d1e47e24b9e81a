"""Which layout a table has, and which of its columns hold values."""

from critlab.importers import step_names
from critlab.importers.log import Log, NotALog
from critlab.importers.tables import long_tables, wandb_charts, wide_tables
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import find_labels, groups_of
from critlab.importers.tables.monitors import read_monitor
from critlab.importers.tables.step_columns import find_steps
from critlab.spec.return_names import letters

_CLOCKS = ("walltime", "time", "timestamp", "relativetime", "runtime", "date")


def read_table(table: Table) -> list[Log]:
    if not table.names or not len(table.lines):
        raise NotALog("It has no rows.")
    if {*map(letters, table.names)} >= {"r", "l", "t"}:
        logs = read_monitor(table)
    else:
        logs = wandb_charts.read_chart(table) or _read_any_other(table)
    logs = logs or [Log(table.file, "table", table.mapping)]
    logs[0].account.include(table.account_for_the_rest())
    return logs


def _read_any_other(table: Table) -> list[Log]:
    labels = find_labels(table)
    rest = [column for column in table.names if column not in labels.values()]
    step = find_steps(table, [column for column in rest if column not in table.constants])
    of_a_trainer = bool(step_names.of_a_trainer(rest))
    named = table.mapping.named_among(rest)
    others, numeric = [], []
    for column in rest:
        if column == step.name:
            continue
        if column not in named and step.axis == "named" and step_names.is_step(column):
            continue
        if column not in named and not of_a_trainer and letters(column) in _CLOCKS:
            table.skip(column, "It is a clock.")
            continue
        others.append(column)
        if column in table.constants:
            table.skip(column, "It is said once for a whole curve.")
        elif table.is_numeric(column):
            numeric.append(column)
    groups = list(groups_of(table, labels))
    if not of_a_trainer and (logs := wide_tables.read_seeds(table, groups, numeric, step)):
        return logs
    logs = long_tables.read_rows(table, groups, numeric, step, of_a_trainer)
    if logs and not logs[0].exported and not of_a_trainer:
        long_tables.check_for_a_column_of_runs(table, others, groups, step)
        long_tables.note_settings(table, others, groups)
        wide_tables.check_is_no_summary(table, numeric)
    return logs
