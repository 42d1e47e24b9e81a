"""The table of scores and the verdicts, as text, Markdown, CSV and LaTeX."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

from critlab.analysis.verdicts import number
from critlab.importers.cells import guarded
from critlab.schemas.comparisons import Row, Summary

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


def cells(summary: Summary) -> list[list[str]]:
    def both(mean: float | None, std: float | None) -> str:
        return "–" if mean is None or std is None else f"{number(mean)} ± {number(std)}"

    return [
        [
            row.env,
            row.label
            + (f" (so far, to step {row.last_step:,})" if row.provisional and row.n else ""),
            f"{row.n} of {row.n + len(row.left_out)}" if row.left_out else str(row.n),
            both(row.max_of_mean, row.std_at_max),
            both(row.mean_of_max, row.std_of_max),
            both(row.final_mean, row.final_std),
        ]
        for row in summary.rows
    ]


def sentences(summary: Summary) -> list[str]:
    """The verdicts, and then once each whatever casts doubt on them."""
    verdicts = [f"{each.env}: {each.text}" for each in summary.comparisons]
    doubts = [f"{each.env}: {doubt}" for each in summary.comparisons for doubt in each.warnings]
    return [*verdicts, *dict.fromkeys(doubts), *summary.notes]


def as_markdown(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text)

    rows = [HEAD, ["---"] * 2 + ["---:"] * 4, *(list(map(escaped, row)) for row in cells(summary))]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = "".join(f"- {escaped(each)}\n" for each in sentences(summary))
    return f"{table}\n{words}" if words else table


def as_csv(summary: Summary) -> str:
    names = [name for name in Row.model_fields if name != "left_out"]
    rows = [
        [*(getattr(row, name) for name in names), "; ".join(row.left_out.values())]
        for row in summary.rows
    ]
    return csv_text([[*names, "left_out"], *rows])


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
    return "\n".join([*start, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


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
