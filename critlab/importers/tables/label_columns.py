"""The columns that say whose a row is, and the groups of rows that they make."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import label_names, paths
from critlab.importers.account import listing
from critlab.importers.cells import unguarded
from critlab.importers.log import FEWER, UNNAMED
from critlab.importers.tables.columns import Table, is_number
from critlab.spec.return_names import letters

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

    @property
    def run(self) -> tuple[str, ...]:
        return tuple(self.cells.get(label, "") for label in OF_THE_RUN)

    def run_labels(self) -> dict[str, Any]:
        run: dict[str, Any] = {
            k: v for k, v in self.cells.items() if v and k not in ("metric", "role")
        }
        if "seed" in run and not is_number(run["seed"]):  # a name, which may hold a seed
            run["run"] = " ".join(filter(None, [run.get("run"), run.pop("seed")]))
        try:
            settings = json.loads(run.pop("settings", "{}")).items()
        except (ValueError, AttributeError, RecursionError):
            fix = "Rename that column."
            raise InvalidInput("Its `settings` are not a JSON object.", fix) from None
        compact = json.JSONEncoder(separators=(",", ":")).encode
        config = {k: compact(v) if isinstance(v, list | dict) else v for k, v in settings}
        return run | ({"config": config} if config else {})


def find_labels(table: Table) -> dict[str, str]:
    """For each label, the column that the user named, or else the one that is proposed."""
    named = table.mapping.named_among(table.names)
    free = [column for column in table.names if column not in named]
    found: dict[str, str] = {}
    for label in label_names.LABELS:
        column = label_names.told(label, table.mapping, table.names)
        columns = [column] if column else label_names.proposed(label, free)
        if label in ("method", "env") and not column:  # a number there is something else
            columns = [c for c in columns if letters(c) == label or not table.is_numeric(c)]
        if columns:
            found[label] = columns[0]
    if UNNAMED not in map(letters, table.names):
        found.pop("metric", None)
    if not found.keys() >= {"run", "status", "metric"}:
        found.pop("excluded", None)
    if "method" not in found:
        _add_experiment(table, [c for c in free if c not in found.values()], found)
    for column in (column for column in free if column not in found.values()):
        cells = table.sample(column)  # such as `phase`, with `train` and `eval` under it
        if cells and all(paths.role_of(cell.strip()) for cell in cells):
            found.setdefault("role", column)
    for label, column in found.items():
        table.read_as(column, _MEANINGS.get(label, label))
    return found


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


def groups_of(table: Table, labels: dict[str, str]) -> Iterator[Group]:
    """The rows that agree in all their labels, in the order of the file."""
    columns = {
        label: table.categories(column, limits.SERIES_PER_IMPORT)
        for label, column in labels.items()
    }
    group = np.zeros(len(table.lines), np.int32)
    unlabelled = np.ones(len(table.lines), bool)
    for label, (texts, codes) in list(columns.items()):
        if len(texts) == 1 or (label in (*_IDENTIFYING, "experiment") and len(texts) == 2):
            # Said once, it holds for the whole file.
            columns[label] = texts, np.broadcast_to(np.int32(len(texts) - 1), codes.shape)
        elif codes.min() < codes.max() and label not in _OF_ITS_END:
            combined = group.astype(np.int64) * len(texts) + codes
            group = np.searchsorted(np.unique(combined), combined).astype(np.int32)
            del combined
            unlabelled &= (codes == 0) | (label not in OF_THE_RUN)
    identifying = [labels[k] for k in _IDENTIFYING if k in columns and len(columns[k][0]) > 2]
    if identifying and unlabelled.any():
        cause = f"Line {table.lines[unlabelled.argmax()]} has no {listing(identifying)}."
        raise InvalidInput(cause, "Fill it in, in every row.")
    limits.check(int(group.max(initial=0)) + 1, limits.SERIES_PER_IMPORT, "curves", FEWER)
    order = np.argsort(group, kind="stable").astype(np.int32)
    for rows in sorted(np.split(order, np.bincount(group).cumsum()[:-1]), key=lambda r: r[0]):
        cells = {k: unguarded(texts[codes[rows[-1]]]) for k, (texts, codes) in columns.items()}
        yield Group(cells, rows)
