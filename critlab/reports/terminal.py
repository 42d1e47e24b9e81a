"""The ranking, the answer, the verdict plot and the table, in characters."""

from rich.cells import cell_len, set_cell_size

from critlab.comparison.forest import Axis, Forest, Line, forest
from critlab.reports import tables
from critlab.schemas.comparisons import Comparison, Summary

_WIDTH = 17  # characters for each task
_TASKS = 5  # side by side
_POINTS = {"better": "+", "higher": "+", "worse": "x", "lower": "x", "equivalent": "="}
_KEY = (
    "Differences and their intervals. "
    "| zero, : margin, + better, x worse, = equivalent, o inconclusive."
)


def text(summary: Summary) -> str:
    """What `critlab compare` prints."""
    rows = [tables.head(summary), *tables.cells(summary)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
    parts = [f"By {summary.viewed.phrase}.", "\n".join(tables.rankings(summary)), *answers(summary)]
    parts += ["\n".join(table)]
    parts += ["\n  - ".join([text, *warnings]) for text, warnings in tables.findings(summary)]
    if summary.history:
        parts.append("\n  - ".join(["History:", *(each.text for each in summary.history)]))
    return "\n\n".join(filter(None, parts)) + "\n"


def answers(summary: Summary) -> list[str]:
    """Paragraphs: the sentences, and then the plot."""
    found = forest(summary)
    if not found.blocks:
        return []
    starts = range(0, len(found.axes), _TASKS)
    plots = [_plot(found, range(len(found.axes))[start : start + _TASKS]) for start in starts]
    return ["\n".join(block.answer.text for block in found.blocks), *plots, _KEY]


def _plot(found: Forest, columns: range) -> str:
    widths = {column: max(_WIDTH, len(found.axes[column].env)) for column in columns}
    rows = [["", *(found.axes[column].env.center(widths[column]) for column in columns), ""]]
    for block in found.blocks:
        for line in block.lines:
            cells = [_mark(found.axes[c], line.cells[c], widths[c]) for c in columns]
            rows.append([f"{block.answer.method} vs {line.baseline}", *cells, _remark(line)])
    indent = max(len(row[0]) for row in rows)
    return "\n".join("  ".join([name.ljust(indent), *rest]).rstrip() for name, *rest in rows)


def _remark(line: Line) -> str:
    count = len(line.warnings)
    return f"({count} warning{'s' * (count > 1)} below)" if count else ""


def _mark(axis: Axis, cell: Comparison | None, width: int) -> str:
    def place(value: float) -> int:
        return round(axis.share(value) * (width - 1))

    if cell is None or cell.difference is None:
        return ("" if not cell else "incomparable" if cell.reason else "no score").center(width)
    marks = [" "] * width
    for index in (
        range(place(cell.interval[0]), place(cell.interval[1]) + 1) if cell.interval else ()
    ):
        marks[index] = "-"
    for end in (-cell.margin, cell.margin) if cell.margin else ():
        marks[place(end)] = ":"
    marks[place(0)] = "|"
    marks[place(cell.difference)] = _POINTS.get(cell.verdict, "o")
    return "".join(marks)
