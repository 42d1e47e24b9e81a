"""The columns that say whose a row is, and the groups of rows that they make."""

import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import listing
from critlab.importers.cells import unguarded
from critlab.importers.log import FEWER, UNNAMED, Role
from critlab.importers.tables import label_names
from critlab.importers.tables.columns import Table, is_number
from critlab.spec.return_names import is_a_return, letters

OF_THE_RUN = ("run", "method", "env", "seed", "settings")

_IDENTIFYING = OF_THE_RUN[:4]
_OF_ITS_END = ("status", "excluded")  # the last row's stands for the run
_MEANINGS = {
    "env": "task",
    "experiment": "method, unless one is given",
    "metric": "metric's name",
    "role": "training or evaluation",
}

Rows = NDArray[np.int32]


class Group(NamedTuple):
    cells: dict[str, str]  # by label
    rows: Rows
    parameters: dict[str, str]  # by column: those that say the same in all of its rows
    settings: tuple[str, ...]  # its cells in the columns that --settings names
    role: Role | None

    @property
    def run(self) -> tuple[str, ...]:
        return (*(self.cells.get(label, "") for label in OF_THE_RUN), *self.settings)

    def run_labels(self) -> dict[str, Any]:
        run: dict[str, Any] = {
            k: v for k, v in self.cells.items() if v and k not in ("metric", "role")
        }
        if "seed" in run and not is_number(run["seed"]):  # a name, which may hold a seed
            run["run"] = " ".join(filter(None, [run.get("run"), run.pop("seed")]))
        try:
            settings = json.loads(run.pop("settings", "{}")).items()
        except (ValueError, AttributeError, RecursionError):
            fix = "Give --ignore settings, or --settings settings to take them as text."
            raise InvalidInput("Its `settings` are not a JSON object.", fix) from None
        compact = json.JSONEncoder(separators=(",", ":")).encode
        config = {k: compact(v) if isinstance(v, list | dict) else v for k, v in settings}
        return run | ({"config": config} if config else {})


def find_labels(table: Table) -> dict[str, str]:
    """For each label, the column that the user named, or else the one that is proposed."""
    named = table.mapping.named_among(table.names)
    free = [column for column in table.names if column not in named]
    found: dict[str, str] = {}
    for label in label_names.LABELS if named or label_names.any_among(free) else ():
        column = label_names.told(label, table.mapping, table.names)
        columns = [column] if column else label_names.proposed(label, free)
        if label in ("method", "env") and not column:  # a number there is something else
            columns = [c for c in columns if letters(c) == label or not table.is_numeric(c)]
        if columns:
            found[label] = columns[0]
    if not (has_values := UNNAMED in map(letters, table.names)):
        found.pop("metric", None)
    if not is_exported(found):
        found.pop("excluded", None)
    if "method" not in found:
        _add_experiment(table, [c for c in free if c not in found.values()], found)
    for column in (column for column in free if column not in found.values()):
        cells = table.sample(column)
        if cells and all(_role_of(column, cell) for cell in cells):
            found.setdefault("role", column)
        elif has_values and any(map(is_a_return, cells)):
            found.setdefault("metric", column)
    for label, column in found.items():
        table.read_as(column, _MEANINGS.get(label, label))
    return found


def _role_of(column: str, cell: str) -> Role | None:
    """As `eval` under `phase` says, or `True` under `is_eval`."""
    cell, name = cell.strip().lower(), letters(column)
    if cell not in (("true", "false", "1", "0") if name.startswith("is") else ("true", "false")):
        return paths.role_of(cell)
    role = paths.role_of(name.removeprefix("is"))
    return role if not role or cell in ("true", "1") else "train" if role == "eval" else "eval"


def is_exported(labels: dict[str, str]) -> bool:
    """Whether the table is critlab's own export of points."""
    return labels.keys() >= {"run", "status", "metric"}


def _add_experiment(table: Table, columns: list[str], found: dict[str, str]) -> None:
    """An experiment's name stands for its method, unless each seed has a name of its own."""
    column = next((c for c in label_names.of_experiments(columns) if not table.is_numeric(c)), None)
    if column is None:
        return
    texts, codes = table.categories(column, limits.SERIES_PER_IMPORT)
    of_a_seed = any(paths.seed_in(text) is not None for text in texts)
    if len(texts) > 2 and (seeds := found.get("seed") or found.get("run")):
        pairs = np.stack([codes, table.categories(seeds, limits.SERIES_PER_IMPORT)[1]])
        counts = {np.unique(pairs, axis=1).shape[1], *(len(np.unique(each)) for each in pairs)}
        of_a_seed |= len(counts) == 1
    if of_a_seed:
        found.setdefault("run", column)
    else:  # a single name yields to --method, even where each file has another
        found["method" if len(texts) > 2 else "experiment"] = column


def groups_of(table: Table, labels: dict[str, str], settings: list[str]) -> list[Group]:
    """The rows that agree in all their labels and settings, in the order of the file."""
    if not labels and not settings:
        return [Group({}, np.arange(len(table.lines), dtype=np.int32), {}, (), None)]
    columns = {
        column: table.categories(column, limits.SERIES_PER_IMPORT)
        for column in (*labels.values(), *settings)
    }
    group = np.zeros(len(table.lines), np.int32)
    unlabelled = np.ones(len(table.lines), bool)
    for label, column in [*labels.items(), *(("settings", column) for column in settings)]:
        texts, codes = columns[column]
        if len(texts) == 1 or (label in (*_IDENTIFYING, "experiment") and len(texts) == 2):
            # Said once, it holds for the whole file.
            columns[column] = texts, np.broadcast_to(np.int32(len(texts) - 1), codes.shape)
        elif codes.min() < codes.max() and label not in _OF_ITS_END:
            combined = group.astype(np.int64) * len(texts) + codes
            group = np.searchsorted(np.unique(combined), combined).astype(np.int32)
            del combined
            unlabelled &= (codes == 0) | (label not in OF_THE_RUN)
    identifying = [labels[k] for k in _IDENTIFYING if k in labels and columns[labels[k]][0][2:]]
    if identifying and unlabelled.any():
        cause = f"Line {table.lines[unlabelled.argmax()]} has no {listing(identifying)}."
        raise InvalidInput(cause, "Fill it in, in every row.")
    limits.check(int(group.max(initial=0)) + 1, limits.SERIES_PER_IMPORT, "curves", FEWER)
    order = np.argsort(group, kind="stable").astype(np.int32)
    found = []
    for rows in sorted(np.split(order, np.bincount(group).cumsum()[:-1]), key=lambda r: r[0]):
        last = {c: unguarded(texts[codes[rows[-1]]]) for c, (texts, codes) in columns.items()}
        told = {column: table.plain(column, last[column]) for column in settings}
        cells = {label: last[column] for label, column in labels.items()}
        role = _role_of(labels["role"], cells["role"]) if "role" in labels else None
        found.append(Group(cells, rows, told, tuple(told.values()), role))
    return found
