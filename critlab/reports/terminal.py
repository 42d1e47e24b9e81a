"""The answer and the verdict plot, in characters."""

from critlab.comparison.forest import Axis, Forest, Line, forest
from critlab.schemas.comparisons import Comparison, Summary

_WIDTH = 17  # characters for each task
_TASKS = 5  # side by side
_POINTS = {"better": "+", "worse": "x", "equivalent": "=", "inconclusive": "o"}
_KEY = (
    "Differences and their intervals. "
    "| zero, : margin, + better, x worse, = equivalent, o inconclusive."
)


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
        return ("no score" if cell else "").center(width)
    marks = [" "] * width
    for index in (
        range(place(cell.interval[0]), place(cell.interval[1]) + 1) if cell.interval else ()
    ):
        marks[index] = "-"
    for end in (-cell.margin, cell.margin) if cell.margin else ():
        marks[place(end)] = ":"
    marks[place(0)] = "|"
    marks[place(cell.difference)] = _POINTS[cell.verdict]
    return "".join(marks)
