"""What the dashboard's page of a comparison is sent."""

from collections import Counter
from typing import Any

from critlab.analysis.groups import shown, varying
from critlab.analysis.phrases import listed
from critlab.comparison import styles
from critlab.comparison.forest import forest
from critlab.comparison.view import View
from critlab.reports import tables
from critlab.reports.plotly import figures
from critlab.reports.plotly.parallel import parallel
from critlab.reports.plotly.sweeps import sweeps
from critlab.schemas.plans import Grid, Tuning
from critlab.series import SYSTEM
from critlab.spec.scores import SCORES

_MOST_SHAPES, _GREY = 12, "#888888"
_IN_THE_MATRIX = {"id", "seed", "status", "step", "total_steps", "error", "waiting", "excluded"}


def page(asked: View) -> dict[str, Any]:
    view, dropped = lenient(asked)
    runs = [run for source in view.sources for run in source.runs]
    summary, curves = view.summary(), view.plotted_curves()
    specs = {group: group.runs[0].spec | group.settings for group in view.all_groups}
    alike = ("seed", "env", "name", "config")  # a config's values stand there one by one
    differences = [name for name in varying(list(specs.values())) if name not in alike]
    searched = [each.method for each in summary.tuning] + [each.method for each in summary.grids]
    every_colour = styles.colours(run.method for run in runs)
    colours = {method: every_colour[method] for method in searched if method in every_colour}
    searches: list[Tuning | Grid] = [*summary.tuning, *summary.grids]
    shapes = [
        parallel(s, view.objective, colours.get(s.method, _GREY)) for s in searches[:_MOST_SHAPES]
    ]
    return head(view, dropped) | {
        "settles": view.source.settling is not None,
        "colours": colours,
        "sweeps": sweeps(summary, colours, view.options.columns),
        "parallels": [each for each in shapes if each],
        "included": [source.title for source in view.source.included],
        "hidden": [label for label in view.methods if label not in view.shown_labels],
        # What its exports ask for in place of the address, which may name what is gone.
        "kept": {
            "env": view.options.env,
            "baseline": view.options.baseline,
            "runs": None if view.source.is_study else ",".join(run.id for run in view.source.runs),
        },
        "metrics": [name for name in view.logged if not name.startswith(SYSTEM)],
        "metric": view.curve_metric,
        "objective": _described(view),
        "ranked": bool(tables.rankings(summary)),
        "differences": differences,
        "groups": [
            {
                "env": group.env,
                "label": group.label,
                "arm": group.runs[0].arm,
                "spec": {k: shown(v) for k, v in specs[group].items() if k in differences},
                "runs": [run.model_dump(include=_IN_THE_MATRIX) for run in group.runs],
            }
            for group in view.groups
        ],
        "troubled_trials": [
            run.model_dump(include=_IN_THE_MATRIX | {"method", "env", "trial"})
            for run in view.source.runs
            if run.trial is not None and (run.waiting or run.status == "failed")
        ],
        "summary": summary,
        "forest": forest(summary),
        "table": {
            "head": tables.head(summary),
            "fields": ["env", "label", "n", *(mean for _, mean, _ in tables.columns(summary))],
            "cells": tables.cells(summary),
        },
        "curves": figures.curves(view, curves),
        "curve_notes": curves.notes,
        "boxes": figures.boxes(view),
        "influence": figures.curves(view, view.plotted_influence()),
    }


def head(view: View, dropped: list[str]) -> dict[str, Any]:
    """For the title and the legend, which the answer and the workspace share."""
    return {
        "counts": Counter(run.status for run in view.source.runs),
        "retriable": Counter(run.status for run in view.source.runs if not run.external),
        "title": view.source.title,
        "dropped": dropped,
        "envs": view.envs,
        "styles": {label: style._asdict() for label, style in view.styles.items()},
    }


def _described(view: View) -> dict[str, Any]:
    viewed = view.objective.of(view.metric)
    scores = [
        {
            "name": name,
            "title": score.title.format(threshold="a threshold"),
            "in_steps": score.in_steps,
        }
        for name, score in SCORES.items()
    ]
    return {
        "own": view.own_objective.phrase,
        "is_own": view.objective == view.own_objective,
        "title": viewed.title,
        "definition": viewed.definition,
        "disclosures": view.disclosures,
        "scores": scores,
        "fixed": bool(view.source.settling and view.source.settling.looks),
    }


def across_tasks(asked: View) -> dict[str, Any]:
    view, _ = lenient(asked)
    aggregate = view.aggregate()
    return {"aggregate": aggregate, "figures": figures.across_tasks(aggregate, view.styles)}


def lenient(asked: View) -> tuple[View, list[str]]:
    """An address may name what has changed since. The page goes on without it, and says so."""
    options, tasks = asked.options, {env.lower() for env in asked.envs}
    kept: dict[str, Any] = {"hide": [name for name in options.hide if asked.labels_for(name)]}
    kept["env"] = [env for env in options.env if env.lower() in tasks]
    gone = [f"the task {env}" for env in options.env if env not in kept["env"]]
    if options.baseline is not None and options.baseline not in asked.styles:
        kept["baseline"] = None
        gone.append(f"the baseline {options.baseline}")
    gone += [f"the {'study' if asked.source.is_study else 'run'} {k}" for k in asked.source.missing]
    view = View(asked.source, options.model_copy(update=kept))
    view.all_groups = asked.all_groups
    return view, [f"The page goes on without {listed(gone)}: gone, or renamed."] * bool(gone)
