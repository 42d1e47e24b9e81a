"""A group's scores, always from raw points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from critlab.analysis.curves import Floats, aligned
from critlab.analysis.groups import Group
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Row, Score
from critlab.schemas.runs import Run
from critlab.series import EMPTY, Series

FINAL_EVALUATIONS = 10


@dataclass(frozen=True)
class Scored:
    """The seeds of a group that count, and why the others do not."""

    group: Group
    runs: list[Run]
    curves: list[Series]
    left_out: dict[str, str]

    @classmethod
    def of(cls, group: Group, points: Mapping[str, Series], metric: str) -> "Scored":
        curves = {run.id: points.get(run.id, EMPTY).finite() for run in group.runs}
        ends = {run: int(curve.steps[-1]) for run, curve in curves.items() if len(curve.steps)}
        broken = {run.id for run in group.runs if run.status in ("failed", "cancelled")}
        reach = max((end for run, end in ends.items() if run not in broken), default=0)
        left_out = {}
        for run in group.runs:
            if run.id in broken and ends.get(run.id, -1) < reach:
                ending = "failed" if run.status == "failed" else "was cancelled"
                left_out[run.id] = f"seed {run.seed} {ending} at step {run.step:,}"
            elif run.id not in ends:
                lack = "has not started" if run.status in ACTIVE else f"has no {metric}"
                left_out[run.id] = f"seed {run.seed} {lack}"
        runs = [run for run in group.runs if run.id not in left_out]
        return cls(group, runs, [curves[run.id] for run in runs], left_out)

    @property
    def provisional(self) -> bool:
        return any(run.status in ACTIVE for run in self.group.runs)

    @property
    def last_step(self) -> int:
        return min(int(curve.steps[-1]) for curve in self.curves)

    @property
    def inactive_meta_critics(self) -> int:
        return sum(bool(run.meta_critic and not run.meta_critic.active) for run in self.runs)

    def per_seed(self, score: Score, until: int | None = None) -> Floats:
        """Each seed's score up to a step: by default its last, or a shared one while they train."""
        if until is None and self.provisional and self.curves:
            until = self.last_step
        found = []
        for steps, values in self.curves:
            seen = values if until is None else values[: max(np.sum(steps <= until), 1)]
            found.append(seen.max() if score == "mean_of_max" else seen[-FINAL_EVALUATIONS:].mean())
        return np.array(found)

    def row(self) -> Row:
        group = self.group
        row = Row(
            env=group.env,
            method=group.method,
            label=group.label,
            n=len(self.runs),
            provisional=self.provisional,
            left_out=self.left_out,
            inactive_meta_critics=self.inactive_meta_critics,
        )
        if not self.runs:
            return row
        peaks, finals = self.per_seed("mean_of_max"), self.per_seed("final_mean")
        row.mean_of_max, row.std_of_max = float(peaks.mean()), float(peaks.std())
        row.final_mean, row.final_std = float(finals.mean()), float(finals.std())
        row.last_step = self.last_step
        steps, values = aligned(self.curves)
        mean = values.mean(0)  # NaN wherever a seed is missing
        if not np.isnan(mean).all():
            peak = np.nanargmax(mean)
            row.max_of_mean, row.std_at_max = float(mean[peak]), float(values[:, peak].std())
            row.step_at_max = int(steps[peak])
        return row


def shared_steps(scored: Sequence[Scored]) -> dict[str, int]:
    """For each task that is still training, the last step that all of its groups have reached."""
    training = {each.group.env for each in scored if each.provisional and each.runs}
    return {
        env: min(each.last_step for each in scored if each.group.env == env and each.runs)
        for env in training
    }
