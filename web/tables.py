"""The table of scores and the verdicts, as text, Markdown, CSV and LaTeX."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from critlab.analysis.verdicts import number
from critlab.importers.cells import guarded
from critlab.schemas.comparisons import Row, Summary
from critlab.web.plotted import uneven_tasks

HEAD = ("Task", "Method", "n", "Peak of the mean", "Mean of the peaks", "Final mean")

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after \\ or a rule, these two would be taken for arguments
    "*": "{*}",
    "±": r"$\pm$",
    "…": r"\ldots{}",
    "–": "--",
    "—": "---",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"


class Finding(NamedTuple):
    """A sentence, with the warnings that belong under it and under no other."""

    text: str
    warnings: Sequence[str] = ()


def cells(summary: Summary) -> list[list[str]]:
    def both(mean: float | None, std: float | None) -> str:
        return "–" if mean is None or std is None else f"{number(mean)} ± {number(std)}"

    def extent(row: Row) -> str:
        if row.step is None or not (row.partial or row.env in uneven):
            return ""
        return f" ({'so far, ' if row.partial else ''}to step {row.step:,})"

    uneven = uneven_tasks((row.env, row.step) for row in summary.rows if row.step is not None)
    return [
        [
            row.env,
            row.label + extent(row),
            f"{row.n} of {row.n + len(row.left_out)}" if row.left_out else str(row.n),
            both(row.max_of_mean, row.std_at_max),
            both(row.mean_of_max, row.std_of_max),
            both(row.final_mean, row.final_std),
        ]
        for row in summary.rows
    ]


def findings(summary: Summary) -> list[Finding]:
    """The verdicts across tasks and on each, the doubts about groups that have none, and notes."""
    compared = {(c.env, label) for c in summary.comparisons for label in (c.method, c.baseline)}
    alone = [row for row in summary.rows if (row.env, row.label) not in compared]
    return [
        *(Finding(f"Overall: {each.text}", each.warnings) for each in summary.overall),
        *(Finding(f"{each.env}: {each.text}", each.warnings) for each in summary.comparisons),
        *(Finding(f"{each.env}: {each.text}") for each in summary.tuning),
        *(Finding(f"{each.env}: {each.text}") for each in summary.grids),
        *map(Finding, _row_warnings(alone)),
        *map(Finding, summary.notes),
    ]


def _row_warnings(rows: Iterable[Row]) -> list[str]:
    return [f"{row.env}: {warning}" for row in rows for warning in row.warnings]


def as_markdown(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text)

    rows = [HEAD, ["---"] * 2 + ["---:"] * 4, *(list(map(escaped, row)) for row in cells(summary))]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = "".join(
        f"- {escaped(text)}\n" + "".join(f"  - {escaped(each)}\n" for each in warnings)
        for text, warnings in findings(summary)
    )
    return f"{table}\n{words}" if words else table


def as_csv(summary: Summary) -> str:
    later = ["left_out", "step", "partial", "warnings"]  # scripts read the others by position
    names = [*(name for name in Row.model_fields if name not in later), *later]
    rows = [
        dict(row)
        | {"left_out": "; ".join(row.left_out.values()), "warnings": " ".join(row.warnings)}
        for row in summary.rows
    ]
    return csv_text([names, *([row[name] for name in names] for row in rows)])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    safe = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(safe)
    return text.getvalue()


def as_latex(summary: Summary) -> str:
    head, *body = (
        " & ".join("".join(map(_latex, cell)) for cell in row) + r" \\"
        for row in [HEAD, *cells(summary)]
    )
    start = [r"% Needs \usepackage{booktabs}.", r"\begin{tabular}{llrrrr}", r"\toprule", head]
    notes = [
        rf"\multicolumn{{6}}{{p{{0.9\linewidth}}}}{{\footnotesize {''.join(map(_latex, each))}}} \\"
        for each in _row_warnings(summary.rows)
    ]
    return "\n".join([*start, r"\midrule", *body, r"\bottomrule", *notes, r"\end{tabular}", ""])


def _latex(character: str) -> str:
    """Whatever plain pdfLaTeX cannot set becomes its code point, so that the table compiles."""
    if character in _LATEX:
        return _LATEX[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    parts = unicodedata.normalize("NFD", character)
    accented = len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS
    if character.isascii() or character in "ßøØæÆłŁ" or (accented and ord(character) < 0x180):
        return character
    return f"(U+{ord(character):04X})"
