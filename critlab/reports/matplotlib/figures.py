"""Curves, boxes, verdicts and aggregates, from the same series as the page's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from critlab.comparison.forest import forest
from critlab.comparison.plotted import Curve, Curves
from critlab.comparison.view import View
from critlab.comparison.zoom import zooms
from critlab.errors import InvalidInput
from critlab.reports import captions
from critlab.reports.matplotlib.line_styles import legend, line_styles, marker_positions
from critlab.reports.matplotlib.sheet import (
    LINE,
    SMALL,
    TEXT,
    Sheet,
    inches,
    lines_in,
    short_number,
    styled,
    wrapped,
)
from critlab.reports.plotly.panels import arranged
from critlab.schemas.comparisons import Comparison, Estimate, OverallComparison

_FRAME = 0.52  # inches that a panel's title, ticks and axis label take
_CROWDED = 8  # curves, above which a panel is made larger
_LARGEST = 1e300  # past which Matplotlib's own sums overflow
_TONES = {"better": "#009E73", "worse": "#D55E00", "mixed": "#E69F00"}
_TONES |= dict.fromkeys(("equivalent", "higher", "lower"), "#0072B2")


@np.errstate(all="ignore")
def draw(
    view: View, figure: str, format: str, width: float, with_caption: bool
) -> tuple[bytes, str]:
    """The file, and its caption."""
    with styled():
        sheet = Sheet(width)
        _FIGURES[figure](sheet, view)
        sheet.caption = captions.joined(sheet.caption, captions.scope(view))
        return sheet.saved(format, with_caption), sheet.caption


def _require_data(drawn: object, *why: str) -> None:
    if not drawn:
        raise InvalidInput(captions.joined("There is nothing to draw.", *why), field="figure")


def _clipped(values: object) -> np.ndarray:
    return np.asarray(values, float).clip(-_LARGEST, _LARGEST)


def _curves(sheet: Sheet, view: View, plotted: Curves) -> None:
    _require_data(plotted.curves, *plotted.notes or [f"No run in this view has {plotted.metric}."])
    envs = list(dict.fromkeys(each.group.env for each in plotted.curves))
    labels = list(dict.fromkeys(each.group.label for each in plotted.curves))
    narrowest = 1.55 if len(labels) <= _CROWDED else 3
    rows, columns = arranged(len(envs), max(1, int(sheet.width / narrowest)))
    across = sheet.width / columns
    titles = [wrapped(env, across - 0.45, TEXT) for env in envs]
    height = min(0.68 * across, 2.2) + _FRAME + LINE * (max(map(lines_in, titles)) - 1)
    panels, line_style = sheet.panels(len(envs), columns, [height] * rows), line_styles(view.styles)
    for index, (panel, env) in enumerate(zip(panels, envs, strict=True)):
        own = [each for each in plotted.curves if each.group.env == env]
        if plotted.log and any((each.mean.mean > 0).any() for each in own):
            panel.set_yscale("log")
        for place, curve in enumerate(own):
            markers = marker_positions(len(curve.mean.x), place, len(own), 3 if across < 2 else 5)
            _curve(panel, curve, line_style[curve.group.label] | {"markevery": markers}, len(own))
        if plotted.threshold is not None:
            panel.axhline(plotted.threshold, color="black", linewidth=0.6, linestyle=(0, (1, 2)))
        panel.set_title(titles[index])
        panel.margins(x=0)
        panel.grid()
        x, y = zooms(plotted.zoom, len(envs))[index]
        is_log = panel.get_yscale() == "log"
        panel.set(**{"xlim": x} if x else {})
        panel.set(**{"ylim": 10.0 ** np.clip(y, -300, 300) if is_log else y} if y else {})
        _set_ticks(panel, "x", across)
        _set_ticks(panel, "y", 1.6 * height)
        if index + columns >= len(envs):
            panel.set_xlabel(plotted.x_title)
        if index % columns == 0:
            panel.set_ylabel(wrapped(plotted.metric, height - _FRAME))
    sheet.legend = legend(view.styles, labels)
    ends = any(each.mean.drops.any() for each in plotted.curves)
    sheet.caption = captions.joined(captions.curves(view, plotted), "At × a seed ends." * ends)


def _curve(panel: Axes, curve: Curve, line_style: dict[str, Any], lines: int) -> None:
    mean, colour = curve.mean, line_style["color"]
    y = _clipped(mean.mean)
    if curve.banded:
        opacity = 0.18 if lines <= 4 else 0.1 if lines <= _CROWDED else 0.05
        low, high = _clipped(mean.low), _clipped(mean.high)
        panel.fill_between(mean.x, low, high, color=colour, alpha=opacity, linewidth=0)
    for _, seed in curve.seeds:
        panel.plot(seed.steps, _clipped(seed.values), color=colour, alpha=0.45, linewidth=0.3)
    panel.plot(mean.x, y, **line_style)
    panel.plot(mean.x[mean.alone], y[mean.alone], ".", color=colour)
    panel.plot(mean.x[mean.drops], y[mean.drops], "kx", markersize=4, mew=0.7, zorder=3)


def _set_ticks(panel: Axes, which: str, length: float) -> None:
    """With as many ticks as fit in so many inches."""
    axis = panel.xaxis if which == "x" else panel.yaxis
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log":
        axis.set_minor_formatter(NullFormatter())
        if high < 30 * low:  # it may hold no power of ten
            axis.set_major_locator(MaxNLocator(4))
    else:
        ticks = MaxNLocator(5).tick_values(low, high)
        widest = max(inches(short_number(tick)) for tick in ticks)
        bins = int(np.clip((length - 0.3) / (widest + 0.12), 1, 6))
        axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))
    axis.set_major_formatter(FuncFormatter(short_number))


def _rows(sheet: Sheet, labels: Sequence[str], titles: Sequence[str]) -> tuple[list[Axes], float]:
    """A panel for each title, with a row for each label. Also gives a panel's width."""
    names = [wrapped(label, 0.42 * sheet.width) for label in labels]
    room = sheet.width - max(map(inches, names)) - 0.1
    rows, columns = arranged(len(titles), max(1, int(room / 0.95)))
    heads = [wrapped(title, room / columns - 0.08, TEXT) for title in titles]
    height = _height_of(names) + LINE * (max(map(lines_in, heads)) - 1)
    panels = sheet.panels(len(titles), columns, [height] * rows)
    for index, (panel, head) in enumerate(zip(panels, heads, strict=True)):
        _label_rows(panel, names if index % columns == 0 else [""] * len(names))
        panel.set_title(head)
    return panels, room / columns


def _height_of(names: Sequence[str]) -> float:
    row = LINE * max(map(lines_in, names)) + 0.035
    return max(len(names) * row, 0.6) + _FRAME


def _label_rows(panel: Axes, names: Sequence[str]) -> None:
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.5, -0.5)
    panel.tick_params(axis="y", length=0)
    panel.spines["left"].set_visible(False)
    for row in range(0, len(names), 2):  # stripes lead the eye from a label to its row
        panel.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=0)


def _boxes(sheet: Sheet, view: View) -> None:
    plotted = view.plotted_boxes()
    _require_data(plotted, f"No run in this view has a score of {view.metric} yet.")
    envs = list(dict.fromkeys(each.group.env for each in plotted))
    drawn = {each.group.label for each in plotted}
    labels = [label for label in view.styles if label in drawn]
    panels, across = _rows(sheet, labels, envs)
    footnotes = captions.Footnotes()
    for box in plotted:
        panel, row = panels[envs.index(box.group.env)], labels.index(box.group.label)
        colour = view.styles[box.group.label].colour
        low, first, median, third, high = _clipped(box.marks)
        panel.hlines([row, row], [low, third], [first, high], "black", linewidth=0.5)
        panel.barh(row, third - first, 0.66, first, color=(colour, 0.45), ec="black", lw=0.5)
        panel.vlines(median, row - 0.33, row + 0.33, "black", linewidth=1, zorder=3)
        jitter = 0.16 * np.sin(2.4 * np.arange(len(box.scores)))
        panel.plot(_clipped(box.scores), row + jitter, "o", color=colour, ms=2.4, mec="k", mew=0.25)
        if remark := ", ".join(box.remarks):
            _footnote(panel, high, row, footnotes.mark([f"{remark[0].upper()}{remark[1:]}."]))
    margin = 0.2 if any(box.remarks for box in plotted) else 0.06
    for panel, zoom in zip(panels, zooms(view.options.zoom_boxes, len(envs)), strict=True):
        panel.use_sticky_edges = False
        panel.margins(x=margin)
        panel.set(**{"xlim": zoom.y} if zoom.y else {})  # in print the boxes lie on their sides
        panel.set_xlabel(wrapped(captions.score_title(view), across - 0.1))
        _set_ticks(panel, "x", across)
    sheet.caption = captions.joined(captions.boxes(view, plotted), footnotes.caption())


def _footnote(panel: Axes, x: float, row: int, mark: str) -> None:
    place = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
    panel.annotate(mark, (x, row), size=SMALL, **place)  # type: ignore[arg-type]


def _verdicts(sheet: Sheet, view: View) -> None:
    summary = view.summary()
    found = forest(summary)
    _require_data(found.blocks, *summary.notes or ["A verdict takes two arms."])
    lines = [(block.answer.method, line) for block in found.blocks for line in block.lines]
    footnotes = captions.Footnotes()
    labels = [
        captions.joined(
            f"{method} vs {line.baseline}", footnotes.mark([*line.remarks, *line.warnings])
        )
        for method, line in lines
    ]
    panels, _ = _rows(
        sheet, labels, [axis.env for axis in found.axes] + ["All tasks"] * found.across
    )
    for column, (panel, axis) in enumerate(zip(panels, found.axes, strict=False)):
        for row, (_, line) in enumerate(lines):
            if (cell := line.cells[column]) and cell.difference is not None:
                if cell.margin:
                    panel.barh(row, 2 * cell.margin, 1, -cell.margin, color=("#0072B2", 0.18))
                _verdict(panel, row, cell, cell.difference, cell.interval)
        _draw_reference(panel, 0, axis.ticks, (axis.low, axis.high), "difference")
    if found.across:
        for row, (_, line) in enumerate(lines):
            if line.overall and line.overall.probability is not None:
                _verdict(panels[-1], row, line.overall, line.overall.probability, None)
        _draw_reference(panels[-1], 0.5, [0, 0.5, 1], (-0.08, 1.08), found.chance)
    sheet.caption = captions.joined(captions.verdicts(view, found), footnotes.caption())


def _draw_reference(
    panel: Axes, level: float, ticks: Sequence[float], ends: tuple[float, float], title: str
) -> None:
    panel.axvline(level, color="black", linewidth=0.5)
    panel.set_xticks(ticks, [short_number(tick) for tick in ticks])
    panel.set(xlim=ends, xlabel=title)


def _verdict(
    panel: Axes,
    row: int,
    result: Comparison | OverallComparison,
    value: float,
    interval: tuple[float, float] | None,
) -> None:
    tone = _TONES.get(result.verdict, "0.3")
    panel.plot(_clipped(interval or []), [row] * len(interval or []), color=tone)
    shape = "s" if result.verdict == "equivalent" else "o"
    fill = tone if result.verdict in _TONES else "white"
    panel.plot(_clipped(value), row, shape, color=tone, mfc=fill, ms=4, mew=0.8, zorder=3)


def _aggregate(sheet: Sheet, view: View) -> None:
    found = view.aggregate()
    _require_data(found.groups, found.normalisation)
    scale = "score" if view.options.normalisation == "none" else "normalised score"
    iqms = [(each.label, each.label, each.iqm) for each in found.groups]
    chances = [(i.method, f"{i.method} > {i.baseline}", i.probability) for i in found.improvements]
    parts = [(iqms, "Interquartile mean", scale), (chances, "Improvement", "probability")]
    parts = [part for part in parts if part[0]]
    names = [[wrapped(text, 0.45 * sheet.width) for _, text, _ in rows] for rows, _, _ in parts]
    heights, count = [*map(_height_of, names), 1.4 + _FRAME], len(parts) + 1
    room = sheet.width - sum(max(map(inches, each)) for each in names) - 0.5
    if room >= 1.2 * count:
        panels, across = sheet.panels(count, count, [max(heights)]), room / count
    else:
        panels, across = sheet.panels(count, 1, heights), 0.5 * sheet.width
    line_style = line_styles(view.styles)
    for panel, own_names, (rows, title, x_title) in zip(panels, names, parts, strict=False):
        _label_rows(panel, own_names)
        for row, (label, _, estimate) in enumerate(rows):
            _estimate(panel, row, estimate, view.styles[label].colour)
        panel.set(title=title, xlabel=x_title)
        _set_ticks(panel, "x", across)
        if rows is chances:
            _draw_reference(panel, 0.5, [0, 0.5, 1], (-0.05, 1.05), x_title)
    profile = panels[-1]
    for place, group in enumerate(found.groups):
        # Markers go where it falls, since all profiles coincide before and after.
        shares = np.array(marker_positions(100, place, len(found.groups), 2))[:, None] / 100
        markers = (np.array(group.profile) <= shares).argmax(1).tolist()
        x = _clipped(found.thresholds)
        profile.plot(x, group.profile, markevery=markers, **line_style[group.label])
    profile.set(title="Performance profile", xlabel=scale, ylabel="share of runs above")
    profile.grid()
    _set_ticks(profile, "x", across)
    sheet.legend = legend(view.styles, [group.label for group in found.groups])
    sheet.caption = captions.joined(captions.aggregate(view, found), captions.notes(found.warnings))


def _estimate(panel: Axes, row: int, estimate: Estimate, colour: str) -> None:
    if estimate.interval:
        panel.plot(
            _clipped(estimate.interval), [row, row], color=colour, lw=4, solid_capstyle="butt"
        )
    panel.plot(_clipped(estimate.value), row, "|", color="black", ms=6, mew=1)


_FIGURES: dict[str, Callable[[Sheet, View], None]] = {
    "curves": lambda sheet, view: _curves(sheet, view, view.plotted_curves()),
    "influence": lambda sheet, view: _curves(sheet, view, view.plotted_influence()),
    "boxes": _boxes,
    "verdicts": _verdicts,
    "aggregate": _aggregate,
}
