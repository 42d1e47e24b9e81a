"""The figures of a comparison. The page, the API and the report all draw these."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from critlab.analysis.curves import Band, MeanCurve, against, mean_curve
from critlab.analysis.evidence import Sample
from critlab.analysis.groups import Group
from critlab.analysis.health import THRESHOLD
from critlab.analysis.smoothing import Smoothing, smoothed, thinned
from critlab.schemas.comparisons import Aggregate, Estimate
from critlab.series import INFLUENCE, Series
from critlab.web.panels import Figure, Panels, titled
from critlab.web.styles import Style, faded, literal
from critlab.web.tables import uneven_tasks

CLOCKS = {"updates": "time/updates", "time": "time/seconds"}
_X_TITLES = {"steps": "environment steps", "updates": "updates", "time": "seconds"}
_LOG_AXIS = {"type": "log", "exponentformat": "power", "minorloglabels": "none"}
_INFLUENCE = (1e-12, 1e4)  # drawn within these, since either gradient can be exactly zero

Styles = Mapping[str, Style]
Points = Mapping[str, Series]  # by run


class CurveOptions(BaseModel):
    band: Band = "std"
    x: Literal["steps", "updates", "time"] = "steps"
    smoothing: Smoothing = "none"
    window: int = Field(10, ge=1, le=1000, description="Points in the moving window.")
    weight: float = Field(0.9, ge=0, lt=1, description="The weight of the EMA.")
    seeds: bool = Field(False, description="Also draw each seed.")
    log: bool = Field(False, description="A logarithmic y axis.")
    max_points: int = Field(2000, ge=5, le=100_000)
    columns: int = Field(3, ge=1, le=6)


@np.errstate(all="ignore")
def curves(
    groups: Sequence[Group],
    styles: Styles,
    metric: str,
    points: Points,
    clocks: Points,
    options: CurveOptions,
) -> Figure:
    lines = {}
    for run, series in points.items():
        line = smoothed(series, options.smoothing, options.window, options.weight)
        if options.x == "steps" or run in clocks:
            lines[run] = line if options.x == "steps" else against(line, clocks[run])
    drawn = [group for group in groups if any(run.id in lines for run in group.runs)]
    y = titled(metric, **(_LOG_AXIS if options.log else {}))
    envs = list(dict.fromkeys(group.env for group in drawn))
    panels = Panels(envs, options.columns, titled(_X_TITLES[options.x]), y)
    for group in drawn:
        style, runs = styles[group.label], [run for run in group.runs if run.id in lines]
        curve = mean_curve([lines[run.id] for run in runs], options.band, options.max_points)
        panels.add(group.env, group.label, _mean(curve, style), in_legend=True)
        extras = [_band(curve, style)] if options.band != "none" and len(runs) > 1 else []
        extras += [_drops(curve, style)] if curve.drops.any() else []
        if options.seeds:
            extras += [_seed(lines[run.id], run.seed, style, options.max_points) for run in runs]
        for trace in extras:
            panels.add(group.env, group.label, trace)
    return panels.figure()


def _mean(curve: MeanCurve, style: Style) -> Figure:
    # A line cannot show a point that has no neighbour.
    finite = np.pad(np.isfinite(curve.mean), 1)
    alone = (finite[1:-1] & ~finite[:-2] & ~finite[2:]).any()
    return {
        "x": curve.x,
        "y": curve.mean,
        "customdata": curve.n,
        "mode": "lines+markers" if alone else "lines",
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
        "hoverinfo": "skip",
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


def _seed(line: Series, seed: int, style: Style, max_points: int) -> Figure:
    x, y = line.where(thinned(line.values, max_points))
    look = {"mode": "lines", "line": {"color": faded(style.colour, 0.5), "width": 1}}
    return {"x": x, "y": y, "hovertemplate": f"seed {seed}: %{{y:,.6~g}} at %{{x:,}}"} | look


def influence(
    groups: Sequence[Group], styles: Styles, points: Points, clocks: Points, options: CurveOptions
) -> Figure:
    """The seeds' geometric mean and range: they differ by orders of magnitude."""
    powers = {
        run: Series(s.steps, np.log10(s.values.clip(*_INFLUENCE))) for run, s in points.items()
    }
    own = options.model_copy(update={"band": "minmax", "log": True})
    figure = curves(groups, styles, INFLUENCE, powers, clocks, own)
    for trace in figure["data"]:
        trace["y"] = 10 ** trace["y"]
    axes = dict.fromkeys((trace["xaxis"], trace["yaxis"]) for trace in figure["data"])
    line = {"type": "line", "x0": 0, "x1": 1, "y0": THRESHOLD, "y1": THRESHOLD}
    look = {"line": {"color": "gray", "width": 1, "dash": "dot"}}
    figure["layout"]["shapes"] = [line | look | {"xref": f"{x} domain", "yref": y} for x, y in axes]
    return figure


def boxes(samples: Sequence[Sample], styles: Styles, metric: str, columns: int) -> Figure:
    """Each seed's peak is a point, whose `customdata` is its run. They are the table's peaks."""
    drawn = [each for each in samples if each.seeds]
    envs = list(dict.fromkeys(each.group.env for each in drawn))
    panels = Panels(envs, columns, {"type": "category"}, titled(f"peak {metric}"), height=220)
    uneven = uneven_tasks((each.group.env, each.step or 0) for each in drawn)
    for each in drawn:
        group, peaks = each.group, each.scores("mean_of_max")
        colour = styles[group.label].colour
        place = literal(group.label).replace(" ", "<br>", 1 if group.distinct else 0)
        if each.partial or group.env in uneven:
            place += f"<br>{'so far, ' if each.partial else ''}to {each.step:,}"
        if each.left_out:
            place += f"<br>{len(each.seeds)} of {len(group.runs)} seeds"
        seeds = {
            "type": "box",
            "x": [place] * len(peaks),
            "y": peaks,
            "customdata": [run.id for run, _ in each.seeds],
            "text": [f"seed {run.seed}" for run, _ in each.seeds],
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
        names = ("lowerfence", "q1", "median", "q3", "upperfence")
        marks = dict(zip(names, np.percentile(peaks, [[0], [25], [50], [75], [100]]), strict=True))
        look = {"line": {"color": colour, "width": 1.5}, "fillcolor": faded(colour, 0.13)}
        box = {"type": "box", "x": [place], "hoverinfo": "skip"} | marks | look
        panels.add(group.env, group.label, box, in_legend=True)
        panels.add(group.env, group.label, seeds)
    return panels.figure()


def across_tasks(overall: Aggregate, styles: Styles) -> dict[str, Figure]:
    iqms = [(group.label, group.label, group.iqm) for group in overall.groups]
    chances = [
        (i.method, f"{i.method} > {i.baseline}", i.probability) for i in overall.improvements
    ]
    title = "Performance profile"
    x, y = titled("normalised score"), titled("share of runs above", range=[-0.02, 1.02])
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
            titled("probability", range=[-0.03, 1.03]),
            chances,
            styles,
        ),
        "profiles": profiles.figure(),
    }


def _intervals(
    title: str, x: Figure, rows: Sequence[tuple[str, str, Estimate]], styles: Styles
) -> Figure:
    y = {"type": "category", "autorange": "reversed", "ticksuffix": " "}
    panels = Panels([title] if rows else [], 1, x, y, height=max(200, 16 * len(rows)))
    for label, text, estimate in rows:
        value, colour = estimate.value, styles[label].colour
        low, high = estimate.interval or (value, value)
        bar = {"array": [high - value], "arrayminus": [value - low], "color": colour, "width": 0}
        point = {"x": [value], "y": [literal(text)], "error_x": bar | {"thickness": 3}}
        panels.add(
            title, label, point | {"mode": "markers", "marker": {"color": colour, "size": 10}}
        )
    return panels.figure()


def one_run(points: Mapping[str, Series], colour: str, options: CurveOptions) -> Figure:
    """A panel for each metric."""
    panels = Panels(list(points), options.columns, titled(_X_TITLES["steps"]), {}, height=190)
    for name, series in points.items():
        if name == INFLUENCE:
            series = Series(series.steps, series.values.clip(*_INFLUENCE))
            panels.y_axis(name).update(_LOG_AXIS)
        line = smoothed(series, options.smoothing, options.window, options.weight)
        trace = _mean(mean_curve([line], "none", options.max_points), Style(colour, "solid"))
        panels.add(name, name, trace | {"hovertemplate": "%{y:,.6~g} at %{x:,}"})
    return panels.figure()
