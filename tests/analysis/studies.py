"""Studies held in memory, for tests of the analysis that need no service."""

from datetime import UTC, datetime

import numpy as np

from critlab import RunSpec
from critlab.comparison.view import Options, View
from critlab.reports.plotly import figures
from critlab.schemas.runs import Run
from critlab.series import RETURN, Series
from critlab.spec.objective import Objective

MILLION = np.arange(0, 1_000_001, 5000)
START = datetime(2025, 1, 1, tzinfo=UTC)
_BLANK = Run.model_construct(
    **{name: None for name, field in Run.model_fields.items() if field.is_required()}
)


def rising(top, steps=MILLION):
    """A curve that reaches `top` at a million steps."""
    return Series.of(steps, top * np.asarray(steps) / 1e6)


def flat(level, steps=MILLION):
    return Series.of(steps, np.full(len(steps), level))


def trained(method="TD3", total_steps=1_000_000, **settings):
    """What `Study.add` needs for a run that critlab trains."""
    spec = RunSpec(method=method, env="Ant-v5", total_steps=total_steps, **settings).model_dump()
    return {"external": False, "spec": spec, "total_steps": total_steps}


class Study:
    title, is_study, searches, settling, included = "study", True, (), None, ()
    objective, history, logs = Objective(), (), RETURN

    def __init__(self):
        self.runs, self.curves = [], {}

    def add(self, method, *curves, env="Task", first_seed=0, **fields):
        """A run for each curve: outside and succeeded, unless the fields say otherwise."""
        for seed, curve in enumerate(curves, first_seed):
            run = {"id": str(len(self.runs)), "method": method, "env": env, "seed": seed}
            run |= {"status": "succeeded", "external": True, "spec": {}, "created_at": START}
            run |= {"step": 0, "metrics": []}
            if curve is not None:
                self.curves[run["id"]] = curve
                run |= {"step": int(curve.steps[-1]), "metrics": [self.logs]}
            self.runs.append(_BLANK.model_copy(update=run | fields))
        return self

    def points(self, metric):
        return self.curves if metric == self.logs else {}

    def view(self, **options):
        return View(self, Options(**options))

    def summary(self, **options):
        return self.view(**options).summary()

    def verdict(self, **options):
        (comparison,) = self.summary(**options).comparisons
        return comparison

    def boxes(self):
        traces = [trace for trace in figures.boxes(self.view())["data"] if "y" in trace]
        return {trace["meta"]["label"]: trace["y"].tolist() for trace in traces}
