"""The series of the curves and the boxes. Plotly draws them for a screen, Matplotlib for print."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from critlab.analysis.curves import Band, Floats, MeanCurve, against, mean_curve
from critlab.analysis.groups import Group
from critlab.analysis.phrases import listed
from critlab.analysis.samples import Sample
from critlab.analysis.smoothing import Smoothing, smoothed, thinned
from critlab.schemas.runs import Run
from critlab.series import Series

CLOCKS = {"updates": "time/updates", "time": "time/seconds"}
X_TITLES = {"steps": "environment steps", "updates": "updates", "time": "seconds"}
INFLUENCE_RANGE = (1e-12, 1e4)  # drawn within these, since either gradient can be exactly zero

Points = Mapping[str, Series]  # by run


class CurveOptions(BaseModel):
    band: Band = "std"
    x: Literal["steps", "updates", "time"] = "steps"
    smoothing: Smoothing = "none"
    window: int = Field(10, ge=1, le=1000, description="Points in the moving window.")
    weight: float = Field(0.9, ge=0, lt=1, description="The weight of the EMA.")
    seeds: bool = Field(False, description="Also draw each seed.")
    seeds_of: str | None = Field(None, max_length=4000, description="Only of this label.")
    log: bool = Field(False, description="A logarithmic y axis.")
    max_points: int = Field(2000, ge=5, le=100_000)
    columns: int = Field(3, ge=1, le=6)


class Curve(NamedTuple):
    group: Group
    mean: MeanCurve
    banded: bool
    seeds: list[tuple[Run, Series]]  # if they were asked for


class Curves(NamedTuple):
    metric: str
    x_title: str
    log: bool
    curves: list[Curve]
    notes: list[str]  # on what is not drawn
    threshold: float | None = None  # a level to mark
    zoom: str = ""


class Box(NamedTuple):
    group: Group
    runs: list[Run]
    scores: Floats
    remarks: list[str]  # on the steps and the seeds that count

    @property
    def marks(self) -> Floats:
        """The extremes and the quartiles."""
        return np.percentile(self.scores, [0, 25, 50, 75, 100])


@np.errstate(all="ignore")
def curves(
    groups: Sequence[Group], metric: str, points: Points, clocks: Points, options: CurveOptions
) -> Curves:
    found, clockless = [], []
    for group in groups:
        lines = []
        for run in (run for run in group.runs if run.id in points and not run.excluded):
            line = smoothed(points[run.id], options.smoothing, options.window, options.weight)
            if options.x == "steps":
                lines.append((run, line))
            elif run.id in clocks:
                lines.append((run, against(line, clocks[run.id])))
            else:
                clockless.append(group.label)
        if lines:
            mean = mean_curve([line for _, line in lines], options.band, options.max_points)
            single = lines if options.seeds or options.seeds_of == group.label else []
            seeds = [(run, s.where(thinned(s.values, options.max_points))) for run, s in single]
            found.append(Curve(group, mean, options.band != "none" and len(lines) > 1, seeds))
    notes = []
    lacking = [g.label for g in groups if not g.has(metric) and any(r.metrics for r in g.runs)]
    if found and lacking:
        notes.append(f"Not drawn, since they have no {metric}: {listed(lacking)}.")
    if clockless:
        notes.append(
            f"Not drawn, since they did not log {CLOCKS[options.x]}: {len(clockless):,} "
            f"of the runs of {', '.join(dict.fromkeys(clockless))}. Draw them against steps."
        )
    return Curves(metric, X_TITLES[options.x], options.log, found, notes)


def geometric(
    groups: Sequence[Group], metric: str, points: Points, clocks: Points, options: CurveOptions
) -> Curves:
    """The seeds' geometric mean and range, for an influence: it differs by orders of magnitude."""
    powers = {
        run: Series(s.steps, np.log10(s.values.clip(*INFLUENCE_RANGE))) for run, s in points.items()
    }
    own = options.model_copy(update={"band": "minmax", "log": False})
    found = curves(groups, metric, powers, clocks, own)
    raised = [
        each._replace(
            mean=each.mean._replace(
                mean=10**each.mean.mean, low=10**each.mean.low, high=10**each.mean.high
            ),
            seeds=[(run, Series(line.steps, 10**line.values)) for run, line in each.seeds],
        )
        for each in found.curves
    ]
    notes = [note for note in found.notes if metric not in note]  # a baseline has no meta-critic
    return found._replace(curves=raised, log=True, notes=notes)


def boxes(samples: Sequence[Sample], metric: str) -> list[Box]:
    """Of the seeds' scores, which the verdicts test."""
    drawn = [each for each in samples if each.seeds]
    uneven = uneven_tasks((each.group.env, each.step or 0) for each in drawn)
    found = []
    for each in drawn:
        group, remarks = each.group, []
        if each.partial or group.env in uneven:
            remarks.append(f"{'so far, ' if each.partial else ''}to {each.step:,}")
        if each.left_out:
            remarks.append(f"{each.n} of {len(group.runs)} seeds")
        if each.objective.metric != metric:
            remarks.append(f"by {each.objective.metric}")
        runs = {run.seed: run for run, _ in reversed(each.seeds)}
        found.append(Box(group, [runs[seed] for seed in each.by_seed], each.scores, remarks))
    return found


def uneven_tasks(steps: Iterable[tuple[str, int]]) -> set[str]:
    """Of (task, step) pairs: the tasks whose groups are not all scored up to the same step."""
    counts = Counter(env for env, _ in set(steps))
    return {env for env, count in counts.items() if count > 1}
