"""The Plotly figures of a comparison. The page, the API and the report all draw these."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from critlab.analysis.curves import Floats, MeanCurve, mean_curve
from critlab.analysis.smoothing import smoothed
from critlab.comparison.plotted import INFLUENCE_RANGE, X_TITLES, CurveOptions, Curves
from critlab.comparison.styles import Style, Styles
from critlab.comparison.view import View
from critlab.reports import captions
from critlab.reports.plotly.panels import Figure, Panels, faded, literal, titled
from critlab.schemas.comparisons import Aggregate, Estimate
from critlab.schemas.runs import Run
from critlab.series import INFLUENCE, Series

_LOG_AXIS = {"type": "log", "exponentformat": "power", "minorloglabels": "none"}
_LETTER, _ROW = 7, 20  # pixels
_LETTERS_ACROSS = 150  # that fit side by side under a row of panels
_LETTERS_BESIDE = 19  # that leave a panel on a phone room for its title


def curves(view: View, plotted: Curves, compact: bool = False) -> Figure:
    """`compact` is for the workspace, where a heading names the metric and many stand together."""
    envs = list(dict.fromkeys(each.group.env for each in plotted.curves))
    x, y = ({}, {}) if compact else (titled(plotted.x_title), titled(plotted.metric))
    panels = Panels(envs, view.options.columns, x, y, 170 if compact else 250, compact=compact)
    if compact and len(envs) == len(view.envs) == 1:
        panels.untitled()
    for group, mean, banded, seeds in plotted.curves:
        style = view.styles[group.label]
        panels.add(group.env, group.label, _mean(mean, style), in_legend=True)
        extras = [_band(mean, style)] if banded else []
        extras += [_drops(mean, style)] if mean.drops.any() else []
        for trace in [*extras, *(_seed(line, run, style) for run, line in seeds)]:
            panels.add(group.env, group.label, trace)
    for env in envs:
        if plotted.log:
            means = [each.mean.mean for each in plotted.curves if each.group.env == env]
            panels.y_axis(env).update(_log_axis(np.concatenate(means)))
        if plotted.threshold is not None:
            panels.rule(env, plotted.threshold)
    return panels.zoomed(plotted.zoom).figure()


def _log_axis(values: Floats) -> Figure:
    """Within a power of ten or two, the powers alone would leave it one label or none."""
    drawn = values[np.isfinite(values) & (values > 0)]
    narrow = len(drawn) and drawn.max() < 100 * drawn.min()
    return _LOG_AXIS | ({"minorloglabels": "complete", "exponentformat": "B"} if narrow else {})


def _mean(curve: MeanCurve, style: Style) -> Figure:
    return {
        "x": curve.x,
        "y": curve.mean,
        "customdata": curve.n,
        "mode": "lines+markers" if curve.alone.any() else "lines",
        "line": {"color": style.colour, "dash": style.dash, "width": 2},
        "hovertemplate": "%{y:,.6~g} at %{x:,}<br>n = %{customdata}",
    }


def _band(curve: MeanCurve, style: Style) -> Figure:
    shown = np.isfinite(curve.low) & np.isfinite(curve.high)
    return {
        "x": np.concatenate([curve.x[shown], curve.x[shown][::-1]]),
        "y": np.concatenate([curve.high[shown], curve.low[shown][::-1]]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": faded(style.colour, 0.13),
        "hoverinfo": "none",  # a click on it still counts
        "hoveron": "fills",
    }


def _drops(curve: MeanCurve, style: Style) -> Figure:
    return {
        "x": curve.x[curve.drops],
        "y": curve.mean[curve.drops],
        "text": [f"n={n}" for n in curve.n[curve.drops]],
        "mode": "markers+text",
        "textposition": "top center",
        "textfont": {"color": style.colour, "size": 10},
        "marker": {"color": style.colour, "symbol": "triangle-down", "size": 8},
        "hovertemplate": "%{text} from %{x:,} on",
    }


def _seed(line: Series, run: Run, style: Style) -> Figure:
    look = {"mode": "lines", "line": {"color": faded(style.colour, 0.5), "width": 1}}
    hover = f"seed {run.seed}: %{{y:,.6~g}} at %{{x:,}}"
    return {
        "x": line.steps,
        "y": line.values,
        "hovertemplate": hover,
        "meta": {"run": run.id},
    } | look


def boxes(view: View) -> Figure:
    """Each seed's score is a point, whose `customdata` is its run."""
    plotted, styles, columns = view.plotted_boxes(), view.styles, view.options.columns
    counts = Counter(each.group.env for each in plotted)
    names = [[each.group.label, *each.remarks] for each in plotted]
    longest = max((len(line) for lines in names for line in lines), default=0)
    across = max(counts.values(), default=0) * min(columns, len(counts))
    level = (longest + 2) * across <= _LETTERS_ACROSS * columns / 3
    places = [("<br>" if level else ", ").join(map(literal, lines)) for lines in names]
    x = {"type": "category", "tickangle": 0 if level else -90, "dtick": 1, "fixedrange": True}
    depth = 0 if level else _LETTER * max(len(", ".join(lines)) for lines in names)
    # Each label needs a line's width, so a crowded panel takes the room of several.
    columns = max(1, min(columns, 17 * columns // max(counts.values(), default=1)))
    y = titled(captions.score_title(view))
    panels = Panels(list(counts), columns, x, y, height=220, below=depth)
    for each, place in zip(plotted, places, strict=True):
        group, colour = each.group, styles[each.group.label].colour
        seeds = {
            "type": "box",
            "x": [place] * len(each.scores),
            "y": each.scores,
            "customdata": [run.id for run in each.runs],
            "text": [f"seed {run.seed}" for run in each.runs],
            "boxpoints": "all",
            "pointpos": 0,
            "jitter": 0.5,
            "hoveron": "points",
            "hovertemplate": "%{text}: %{y:,.6~g}",
            "marker": {"color": colour, "size": 7},
            "line": {"width": 0},
            "fillcolor": faded(colour, 0),
        }
        # The box is a trace of its own, since Plotly's "linear" quartiles are not NumPy's.
        fields = ("lowerfence", "q1", "median", "q3", "upperfence")
        marks = dict(zip(fields, each.marks[:, None], strict=True))
        look = {"line": {"color": colour, "width": 1.5}, "fillcolor": faded(colour, 0.13)}
        box = {"type": "box", "x": [place], "hoverinfo": "skip"} | marks | look
        panels.add(group.env, group.label, box, in_legend=True)
        panels.add(group.env, group.label, seeds)
    return panels.zoomed(view.options.zoom_boxes).figure()


def with_legend(figure: Figure) -> Figure:
    """For a figure that stands alone: tall enough for every entry, where Plotly would scroll."""
    entries = sum(trace["showlegend"] for trace in figure["data"])
    layout = figure["layout"]
    height = max(layout["height"], _ROW * entries + layout["margin"]["t"] + layout["margin"]["b"])
    return figure | {"layout": layout | {"height": height, "legend": {"tracegroupgap": 0}}}


def across_tasks(overall: Aggregate, styles: Styles) -> dict[str, Figure]:
    iqms = [(group.label, group.label, group.iqm) for group in overall.groups]
    chances = [
        (i.method, f"{i.method} > {i.baseline}", i.probability) for i in overall.improvements
    ]
    title = "Performance profile"
    x = titled("normalised score", fixedrange=True)  # their exports show the whole range
    y = titled("share of runs above", range=[-0.02, 1.02], fixedrange=True)
    profiles = Panels([title] if overall.groups else [], 1, x, y, height=200)
    for group in overall.groups:
        line = {
            "color": styles[group.label].colour,
            "dash": styles[group.label].dash,
            "shape": "hv",
        }
        trace = {"x": overall.thresholds, "y": group.profile, "mode": "lines", "line": line}
        profiles.add(title, group.label, trace, in_legend=True)
    return {
        "iqm": _intervals("Interquartile mean", x, iqms, styles),
        "improvement": _intervals(
            "Probability of improvement",
            titled("probability", range=[-0.03, 1.03], fixedrange=True),
            chances,
            styles,
        ),
        "profiles": profiles.figure(),
    }


def _intervals(
    title: str, x: Figure, rows: Sequence[tuple[str, str, Estimate]], styles: Styles
) -> Figure:
    y = {
        "type": "category",
        "autorange": "reversed",
        "ticksuffix": " ",
        "dtick": 1,
        "fixedrange": True,
    }
    wrapper = textwrap.TextWrapper(_LETTERS_BESIDE, drop_whitespace=False, break_on_hyphens=False)
    names = [wrapper.wrap(text) for _, text, _ in rows]
    height = max(200, _ROW * len(rows) * max(map(len, names), default=0))
    panels = Panels([title] if rows else [], 1, x, y, height=height)
    for (label, _, estimate), lines in zip(rows, names, strict=True):
        value, colour = estimate.value, styles[label].colour
        low, high = estimate.interval or (value, value)
        bar = {"array": [high - value], "arrayminus": [value - low], "color": colour, "width": 0}
        place = "<br>".join(map(literal, lines))
        point = {"x": [value], "y": [place], "error_x": bar | {"thickness": 3}}
        panels.add(
            title, label, point | {"mode": "markers", "marker": {"color": colour, "size": 10}}
        )
    return panels.figure()


def one_run(points: Mapping[str, Series], colour: str, options: CurveOptions) -> Figure:
    """A panel for each metric."""
    panels = Panels(list(points), options.columns, titled(X_TITLES["steps"]), {}, height=190)
    for name, series in points.items():
        if name == INFLUENCE:
            series = Series(series.steps, series.values.clip(*INFLUENCE_RANGE))
            panels.y_axis(name).update(_log_axis(series.values))
        line = smoothed(series, options.smoothing, options.window, options.weight)
        trace = _mean(mean_curve([line], "none", options.max_points), Style(colour, "solid"))
        panels.add(name, name, trace | {"hovertemplate": "%{y:,.6~g} at %{x:,}"})
    return panels.figure()
