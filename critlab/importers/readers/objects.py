"""Objects as the rows of a table. One with lists of steps and of values is a whole curve."""

from collections.abc import Iterable, Iterator
from typing import Any

from critlab.errors import InvalidInput
from critlab.importers.mapping import OF_RETURNS, AppliedMapping
from critlab.importers.tables import step_names
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table
from critlab.spec.return_names import is_a_return, is_unqualified

Row = dict[str, Any]

_RUN_SETTINGS = ("env", "seed")  # of all that RLlib repeats in each line, under `config`
_FEW = 100  # settings; RLlib has hundreds, and has them in its params.json too


def table_of(objects: Iterable[tuple[int, Row]], table: Table) -> Table:
    """Each object comes with the number of its line."""
    block: list[tuple[int, dict[str, str]]] = []
    names: dict[str, Any] = {}

    def store() -> None:
        columns = {name: [row.get(name, "") for _, row in block] for name in names}
        table.append([line for line, _ in block], columns)
        block.clear()
        names.clear()

    for line, each in objects:
        for cells in _rows(line, each, table):
            block.append((line, cells))
            names.update(cells)
            if len(block) > CELLS_PER_BLOCK // (len(names) + 1) + 16:
                store()
    store()
    return table


def _rows(line: int, row: Row, table: Table) -> Iterator[dict[str, str]]:
    lists = {name: each for name, each in row.items() if isinstance(each, list)}
    lead = _leading_list(lists, row, table) if lists else None
    if lead is None:
        yield _cells(row, table)
        return
    for name, each in lists.items():
        if len(each) != len(lists[lead]) and (is_a_return(name) or is_unqualified(name)):
            cause = f"Object {line} has {len(lists[lead])} {lead}, and {len(each)} {name}."
            raise InvalidInput(cause, "Give each value its step.")
    columns = {name: each for name, each in lists.items() if len(each) == len(lists[lead])}
    once = _cells({name: each for name, each in row.items() if name not in columns}, table)
    table.constants.update(once)
    for values in zip(*columns.values(), strict=True):
        yield once | dict(flattened(dict(zip(columns, values, strict=True)), "/"))


def _leading_list(lists: dict[str, list[Any]], row: Row, table: Table) -> str | None:
    """The list with an item for each of a curve's points, if the object is a curve."""
    steps = step_names.steps_among(row, table.mapping)
    if listed := [name for name in steps if name in lists]:
        return listed[0]
    if steps and not table.mapping.given.step_interval:
        return None  # it is one step, and a list there holds its episodes
    return next(iter(returns_among(lists, table.mapping)), None)


def returns_among(names: Iterable[str], mapping: AppliedMapping) -> list[str]:
    """Those that the mapping names as a return, or that are called like one."""
    named = mapping.named_among(names := list(names), OF_RETURNS)
    return [name for name in names if name in named or is_a_return(name) or name == "ys"]


def _cells(row: Row, table: Table) -> dict[str, str]:
    if not isinstance(config := row.get("config"), dict):
        return dict(flattened(row, "/"))
    settings = dict(flattened(config, "."))
    wanted = {*_RUN_SETTINGS, *table.mapping.named_among(settings)}
    rest = {name: each for name, each in row.items() if name != "config"}
    cells = {name: cell for name, cell in settings.items() if name in wanted}
    if len(settings) <= _FEW:
        others = {f"config/{name}": cell for name, cell in settings.items() if name not in wanted}
        table.constants.update(others)
        cells |= others
    return cells | dict(flattened(rest, "/"))


def flattened(row: Row, separator: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in row.items():
        if isinstance(value, str):  # as JSON's numbers are here
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from flattened(value, separator, f"{prefix}{key}{separator}")
        elif isinstance(value, list):
            yield prefix + key, "a list" if separator == "/" else str(value).replace("'", "")
        elif value is not None:
            yield prefix + key, str(value)
