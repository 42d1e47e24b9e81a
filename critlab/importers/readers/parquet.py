"""Parquet files, through pyarrow."""

from collections.abc import Iterator
from typing import IO, Any

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, FEWER
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.extras import missing_extra
from critlab.importers.readers.objects import table_of
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table

MAGIC = b"PAR1"

_CELLS = 10 * limits.POINTS_PER_IMPORT  # a point may have a row of labels to itself


def read_parquet(name: str, file: IO[bytes], mapping: AppliedMapping) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("a Parquet file", "parquet") from None

    table = Table(name, mapping)
    try:
        source = pyarrow.parquet.ParquetFile(file)
        _check_size(source.metadata)
        rows = CELLS_PER_BLOCK // max(source.metadata.num_columns, 1) + 16
        # pandas stores an index that has no name as a column.
        names = [each for each in source.schema_arrow.names if not each.startswith("__index_level")]
        batches = source.iter_batches(rows, columns=names, use_threads=False)
        if any(pyarrow.types.is_nested(each) for each in source.schema_arrow.types):
            return table_of(enumerate((row for b in batches for row in b.to_pylist()), 1), table)
        first, ranges = 1, _named_ranges(source.schema_arrow.pandas_metadata or {})
        for batch in batches:
            lines = range(first, first := first + batch.num_rows)
            columns = {each: batch[each].to_pylist() for each in names}
            columns |= {each: list(span[lines[0] - 1 : lines[-1]]) for each, span in ranges.items()}
            table.append(lines, {each: _cells(values) for each, values in columns.items()})
    except (
        pyarrow.ArrowException,
        OSError,
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
    ) as error:
        if isinstance(error, InvalidInput):
            raise
        raise InvalidInput(f"It is cut off or damaged ({error}).", COPY_AGAIN) from None
    return table


def _check_size(metadata: Any) -> None:
    limits.check(metadata.num_rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    limits.check(size, limits.UPLOAD_BYTES, "unpacked bytes", FEWER)
    cells = sum(g.column(index).num_values for g in groups for index in range(g.num_columns))
    limits.check(cells, _CELLS, "cells", FEWER)


def _named_ranges(pandas: dict[str, Any]) -> dict[str, range]:
    """pandas stores an evenly spaced index, as steps are, only in the file's metadata."""
    indices = (each for each in pandas.get("index_columns", ()) if isinstance(each, dict))
    return {str(e["name"]): range(e["start"], e["stop"], e["step"]) for e in indices if e["name"]}


def _cells(values: list[Any]) -> Iterator[str]:
    return ("" if value is None else str(value) for value in values)
