"""Which layout a table has, and which of its columns hold values."""

from critlab.importers.log import Log, NotALog
from critlab.importers.mapping import IGNORED
from critlab.importers.tables import (
    long_tables,
    setting_columns,
    step_names,
    wandb_charts,
    wide_tables,
)
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import find_labels, groups_of, is_exported
from critlab.importers.tables.monitors import read_monitor
from critlab.importers.tables.step_columns import find_steps
from critlab.spec.return_names import letters

_CLOCKS = ("walltime", "time", "timestamp", "relativetime", "runtime", "date")


def read_table(table: Table) -> list[Log]:
    for column in table.mapping.columns("ignore", table.names):
        table.drop(column, IGNORED)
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
    settings = table.mapping.columns("settings", table.names)
    for column in settings:
        table.read_as(column, "setting")
    rest = [column for column in table.names if column not in (*labels.values(), *settings)]
    groups = groups_of(table, labels, settings)
    step = find_steps(table, [column for column in rest if column not in table.constants], groups)
    of_a_trainer = bool(step_names.of_a_trainer(rest))
    named = table.mapping.named_among(rest)
    others, numeric = [], []
    for column in rest:
        if column == step.column:
            continue
        if column not in named and step.axis == "named" and step_names.is_step(column):
            table.skip(column, f"It counts steps too, and {step.name} is taken.")
            continue
        if column not in named and not of_a_trainer and letters(column) in _CLOCKS:
            table.skip(column, "It is a clock.")
            continue
        others.append(column)
        if column in table.constants:
            table.skip(column, "It is said once for a whole curve.")
        elif table.is_numeric(column):
            numeric.append(column)
    setting_columns.check_settings_are_fixed(groups, step)
    is_plain = not (of_a_trainer or is_exported(labels))
    seeds = wide_tables.seeds_columns(table.file, numeric) if is_plain else {}
    others = [column for column in others if column not in seeds and not is_exported(labels)]
    setting_columns.take_fixed_columns(table, others, groups)
    if is_plain:
        setting_columns.check_for_a_column_of_runs(table, others, groups, step)
        if seeds and len({group.cells.get("seed") for group in groups}) == 1:
            return wide_tables.read_seeds(table, groups, numeric, seeds, step)
        wide_tables.check_is_no_summary(table, numeric)
    return long_tables.read_rows(table, groups, numeric, step, of_a_trainer)
