"""The tables as LaTeX. They need only booktabs, and fit the text width of `article`."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from critlab.analysis.verdicts import winner_of
from critlab.comparison.view import View
from critlab.reports import captions, tables
from critlab.schemas.comparisons import Row, Summary

_TEXT_WIDTH = 345  # points, in `article` at 10 pt
_GAP = 6  # points between columns, at the least
_EMS = {"footnotesize": 8.5, "scriptsize": 7.97}  # points
_WIDEST_LABEL, _WIDEST_HEAD = 135, 100
_LINES_PER_TABLE = 38  # that fit on a page under a long caption
_NEEDS = r"% Needs \usepackage{booktabs}."

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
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
    "−": "$-$",
    "×": r"$\times$",
    "′": "$'$",
    "…": r"\ldots{}",
    "–": "--",
    "—": "---",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
# In ems of Computer Modern, rounded up. Any other character counts as one.
_WIDTHS = {
    character: width
    for characters, width in (
        (".,:;'!il|[]", 0.28),
        (" -fjtrsI()_", 0.4),
        ("0123456789acegoz/$*{}", 0.5),
        ("bdhknpquvxyJS", 0.56),
        ("ABCDEFGHKLNOPQRTUVXYZw+=±−<>&", 0.78),
    )
    for character in characters
}


class _Cell(NamedTuple):
    source: str
    width: float  # points
    lines: int = 1


def escaped(text: str) -> str:
    """Two hyphens, as in a flag, are kept from becoming a dash."""
    return "".join(map(_character, re.sub("-(?=-)", "-\0", text)))


def prose(text: str) -> str:
    """With places to break a long word, such as a hash or a path."""
    parts = re.split(r"(\S{24,})", text)
    return "".join(
        _breakable(part) if index % 2 else escaped(part) for index, part in enumerate(parts)
    )


def _breakable(word: str) -> str:
    return r"\hspace{0pt plus 0.5pt}".join(escaped(each) + "{}" * (each == "-") for each in word)


def _character(character: str) -> str:
    """Whatever plain pdfLaTeX cannot set becomes its code point, so that the table compiles."""
    if character == "\0":
        return "{}"
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    parts = unicodedata.normalize("NFD", character)
    accented = len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS
    if character.isascii() or character in "ßøØæÆłŁ" or (accented and ord(character) < 0x180):
        return character
    return f"(U+{ord(character):04X})"


def _width(text: str, size: str = "footnotesize") -> float:
    as_set = "".join(code if (code := _character(c)).startswith("(U+") else c for c in text)
    return _EMS[size] * sum(_WIDTHS.get(character, 1.03) for character in as_set)


def _fitted(text: str, most: float, size: str = "footnotesize", head: bool = False) -> _Cell:
    """On as many lines as it takes."""
    if (width := _width(text, size)) <= most:
        return _Cell(escaped(text), width)
    words = (_breakable(w) if _width(w, size) > most else escaped(w) for w in text.split(" "))
    box = rf"[b]{{{most:.0f}pt}}{{\raggedleft" if head else rf"[t]{{{most:.0f}pt}}{{\raggedright"
    return _Cell(
        rf"\parbox{box}\strut {' '.join(words)}\strut}}", most, math.ceil(1.2 * width / most)
    )


def _with_minus(number: str) -> str:
    return number.replace("-", "−")


def _tabular(
    columns: int, head: Sequence[str], body: Sequence[str], foot: Sequence[str] = ()
) -> list[str]:
    layout = rf"@{{}}l@{{\extracolsep{{\fill}}}}{'r' * (columns - 1)}@{{}}"
    start = [
        rf"\begin{{tabular*}}{{\linewidth}}{{{layout}}}",
        r"\toprule",
        _line(head),
        r"\midrule",
    ]
    return [*start, *body, r"\bottomrule", *foot, r"\end{tabular*}"]


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _across(columns: int, text: str) -> str:
    return _line([rf"\multicolumn{{{columns}}}{{@{{}}p{{\linewidth}}@{{}}}}{{{text}}}"])


def long_table(view: View) -> str:
    """All the scores, task by task. It is a bare tabular, for the reader's own `table`."""
    summary = view.summary()
    _, _, *heads = tables.head(summary)
    rows = [
        (env, label, list(map(_with_minus, rest))) for env, label, *rest in tables.cells(summary)
    ]

    def room(size: str) -> float:
        columns = zip(heads, *(numbers for _, _, numbers in rows), strict=True)
        return _TEXT_WIDTH - sum(max(_width(c, size) for c in column) + _GAP for column in columns)

    size = "footnotesize" if room("footnotesize") >= 58 else "scriptsize"
    most, body = max(room(size), 25), []
    for index, (env, label, numbers) in enumerate(rows):
        if not index or env != rows[index - 1][0]:
            body += [r"\addlinespace"] * bool(index) + [
                _across(len(heads) + 1, rf"\textbf{{{prose(env)}}}")
            ]
        body.append(_line([_fitted(label, most, size).source, *map(escaped, numbers)]))
    notes = [captions.scores(view, summary), *tables.row_warnings(summary.rows)]
    foot = [_across(len(heads) + 1, rf"\sloppy {prose(note)}") for note in notes]
    start = rf"\noindent{{\{size}\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}%"
    return "\n".join(
        [_NEEDS, start, *_tabular(len(heads) + 1, ["Method", *heads], body, foot), "}", ""]
    )


def wide_table(view: View) -> str:
    """Methods by tasks. Tasks that do not fit beside the others go on below."""
    summary = view.summary()
    bold = _leading(summary)
    labels = [label for label in view.styles if any(row.label == label for row in summary.rows)]
    names = [_fitted(label, _WIDEST_LABEL) for label in labels]
    footnotes = captions.Footnotes(separator=",")
    marks = _marks(summary, footnotes)
    columns = [
        _column(env, labels, summary, bold, marks)
        for env in dict.fromkeys(row.env for row in summary.rows)
    ]
    caption = prose(_caption(view, summary, footnotes))
    floats: list[list[str]] = [[]]
    used = 0
    for lines, block in _blocks(names, columns):
        if used and used + lines > _LINES_PER_TABLE:
            floats.append([])
            used = 0
        floats[-1] += [r"\par\medskip"] * bool(used) + block
        used += lines
    start = [r"\begin{table}[tp]", r"\centering\sloppy"]
    look = rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}"
    found = [_NEEDS]
    for index, blocks in enumerate(floats):
        text = "The previous table, continued." if index else caption
        found += [*start, rf"\caption[Scores]{{{text}}}", look, *blocks, r"\end{table}"]
    return "\n".join([*found, ""])


def _leading(summary: Summary) -> set[tuple[str, str]]:
    """By task and label. One that a verdict calls worse than the best is never among them."""
    firsts = {each.env: each.order[0] for each in summary.ranking}
    beaten = {
        (c.env, (c.method, c.baseline)[1 - winner])
        for c in summary.comparisons
        if (winner := winner_of(c.verdict)) is not None
        and (c.method, c.baseline)[winner] == firsts.get(c.env)
    }
    ranked = (each for each in summary.ranking if each.env)
    return {(str(r.env), label) for r in ranked for label in r.tied or r.order[:1]} - beaten


def _blocks(
    names: Sequence[_Cell], columns: Sequence[list[_Cell]]
) -> Iterator[tuple[int, list[str]]]:
    """Each tabular, with its height in lines. A column's first cell is its head."""
    room = _TEXT_WIDTH - max([_width("Method"), *(name.width for name in names)])
    widths = [max(cell.width for cell in column) + _GAP for column in columns]
    for beside in _packed(widths, room):
        for under in _packed([name.lines for name in names], _LINES_PER_TABLE - 3):
            head = ["Method", *(columns[column][0].source for column in beside)]
            body = [
                _line([names[row].source, *(columns[c][row + 1].source for c in beside)])
                for row in under
            ]
            yield 3 + sum(names[row].lines for row in under), _tabular(len(head), head, body)


def _packed(sizes: Sequence[float], room: float) -> list[list[int]]:
    """Their indices, in runs that each fit the room."""
    found: list[list[int]] = []
    used = math.inf
    for index, size in enumerate(sizes):
        if used + size > room:
            found.append([])
            used = 0
        found[-1].append(index)
        used += size
    return found


def _marks(summary: Summary, footnotes: captions.Footnotes) -> dict[tuple[str, str], str]:
    """By task and label, the notes on what sets that cell apart from the others."""
    marks = {}
    for row, extent in zip(summary.rows, tables.extents(summary), strict=True):
        texts = [f"Scored {extent}."] * bool(extent) + row.warnings
        texts += ["One seed allows no test."] * (row.n == 1)
        marks[row.env, row.label] = footnotes.mark(texts)
    return marks


def _column(
    env: str,
    labels: Sequence[str],
    summary: Summary,
    bold: set[tuple[str, str]],
    marks: dict[tuple[str, str], str],
) -> list[_Cell]:
    rows = {row.label: row for row in summary.rows if row.env == env}
    scores = {
        k: (row.score, row.score_std or 0) for k, row in rows.items() if row.score is not None
    }
    largest = max((abs(each[0]) for each in scores.values()), default=0) or 1
    # Four digits of the largest, and as many decimals for all.
    style = f",.{max(0, 3 - math.floor(math.log10(largest)))}f" if 1e-3 <= largest < 1e7 else ".3g"
    cells = [_fitted(env, _WIDEST_HEAD, head=True)]
    for label in labels:
        score = scores.get(label)
        text = _with_minus(f"{score[0]:{style}} ± {score[1]:{style}}") if score else "–"
        source, width = escaped(text), _width(text)
        if (env, label) in bold:
            source, width = rf"\textbf{{\boldmath {source}}}", 1.16 * width
        if mark := marks.get((env, label)):
            source, width = rf"$^{{{mark}}}${source}", width + _width(mark)
        cells.append(_Cell(source, width))
    return cells


def _caption(view: View, summary: Summary, footnotes: captions.Footnotes) -> str:
    scored: list[Row] = [row for row in summary.rows if row.n]
    planned = any(each.looks is not None for each in summary.comparisons)
    baseline = view.options.baseline
    return captions.joined(
        f"Scores are {summary.viewed.phrase}, as the mean ± standard deviation across seeds,",
        f"unsmoothed ({captions.seed_counts(row.n for row in scored)},",
        f"up to step {captions.spread(row.step or 0 for row in scored)}).",
        f"Bold marks the {'best' if summary.goal else 'highest'} on each task, and those that are "
        "not told apart from it: by Welch's test, with Holm's correction over the whole study",
        "or, where a comparison was settled, by its sequential test" * planned,
    ) + captions.joined(
        ".",
        "Two methods are tested at the shorter of their lengths."
        * any("to step" in each for each in tables.extents(summary)),
        f"The baseline is {baseline}." * bool(baseline),
        captions.scope(view),
        captions.training(view),
        footnotes.caption(),
    )
