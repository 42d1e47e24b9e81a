"""W&B's rules for rows and steps, and the step at which critlab then places each value."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from critlab.tracking.media import Media
from critlab.tracking.points import notify
from critlab.tracking.values import UNREADABLE, flattened, scalar, whole_step
from critlab.wandb.inert import Error

# What scripts call the environment's step, when they leave W&B to count its own.
_STEP_KEYS = (
    *("global_step", "env_step", "env_steps", "total_timesteps", "total_steps", "timesteps"),
    *("timestep", "num_timesteps", "time/total_timesteps", "total_env_steps", "steps", "step"),
)
# W&B joins nested keys with a dot. These would then miss being a study's score.
_SCORES = {"eval.return": "eval/return", "train.return": "train/return"}
_AGGREGATES: dict[str, Callable[[float, float, int], float]] = {
    "min": lambda old, new, _: min(old, new),
    "max": lambda old, new, _: max(old, new),
    "mean": lambda old, new, count: old + (new - old) / count,
    "first": lambda old, _, __: old,
    "last": lambda _, new, __: new,
}


@dataclass
class Metric:
    name: str  # which may end in *
    step_metric: str | None = None
    step_sync: bool | None = None
    summary: str | None = None


class History:
    def __init__(
        self,
        emit: Callable[[dict[str, Any], Any], None],
        summary: dict[str, Any],
        pass_over: Callable[[str], None],
    ) -> None:
        self.step = 0  # of the row that is open
        self.summarised: dict[str, Any] = {}  # what it last put into the summary
        self._emit, self._summary, self._pass_over = emit, summary, pass_over
        self._row: dict[str, Any] = {}
        self._unplaced: dict[str, Any] = {}  # the row's numbers and media that are not yet emitted
        self._latest: dict[str, Any] = {}
        self._metrics: dict[str, Metric] = {}
        self._counts: dict[str, int] = defaultdict(int)
        self._has_own_steps = False

    def define(self, name: str, overwrite: bool | None, **given: Any) -> Metric:
        if not name or "*" in name[:-1]:
            raise Error(f"define_metric() takes a name, or its start and then *, and not {name!r}.")
        given["step_metric"] = getattr(given["step_metric"], "name", given["step_metric"])
        earlier = {} if overwrite else vars(self._metrics.get(name, Metric(name)))
        stated = {key: value for key, value in given.items() if value is not None}
        self._metrics[name] = Metric(**{**earlier, **stated, "name": name})
        return self._metrics[name]

    def log(self, data: Mapping[str, Any], step: Any, commit: bool | None) -> None:
        if not isinstance(data, Mapping):
            raise TypeError("wandb.log must be passed a dictionary")
        if step is not None and not self._move_to(step):
            return
        self._row.update(data)
        self._unplaced.update(self._storable(data))
        if commit or (commit is None and step is None):
            self.close_row()
            self.step += 1
        elif commit is None:  # W&B would wait for a later step, and lose these if it were killed
            self._place([name for name in self._unplaced if not self._metric(name).step_metric])

    def close_row(self) -> None:
        self._place(list(self._unplaced))
        for name, value in self._row.items():
            self._summarise(name, value)
        self._row = {}

    def _move_to(self, step: Any) -> bool:
        try:
            step = whole_step(step)
        except UNREADABLE as error:
            notify(f"A call of wandb.log is skipped: {error}.", about="step")
            return False
        if step < self.step:
            text = f"wandb.log is given step {step:,} after step {self.step:,}."
            notify(f"{text} As in W&B, a call that goes back is skipped.", about="back")
            return False
        if step > self.step:
            self.close_row()
        self.step, self._has_own_steps = step, True
        return True

    def _storable(self, data: Mapping[str, Any]) -> dict[str, Any]:
        found = {}
        for name, value in flattened(data, "."):
            with contextlib.suppress(*UNREADABLE):
                value = scalar(value)
            if isinstance(value, (int, float, Media)):
                found[_SCORES.get(name, name)] = value
            elif value is not None:
                self._pass_over(f"the value of {name!r}")
        return found

    def _place(self, names: list[str]) -> None:
        numbers = {k: v for k, v in self._unplaced.items() if not isinstance(v, Media)}
        self._latest.update(numbers)
        by_step: dict[Any, dict[str, Any]] = defaultdict(dict)
        for name in names:
            if (step := self._step_of(name)) is not None:
                by_step[step][name] = self._unplaced[name]
        for name in names:
            del self._unplaced[name]
        for step, values in by_step.items():
            self._emit(values, step)

    def _step_of(self, name: str) -> Any:
        metric = self._metric(name)
        if metric.step_metric and metric.step_metric != "_step":
            is_known = metric.step_sync is not False or metric.step_metric in self._row
            return self._latest.get(metric.step_metric, 0) if is_known else None
        if self._has_own_steps or metric.step_metric:
            return self.step
        if any(each.step_metric == name for each in self._metrics.values()):
            return self._latest.get(name)
        if key := next((key for key in _STEP_KEYS if key in self._latest), None):
            return self._latest[key]
        notify(
            f"wandb.log gives no step for {name!r}, so its steps count calls, and not those of the "
            "environment. To compare it with other methods, pass `step=`, or log `global_step`.",
            about="counter",
        )
        return self.step

    def _metric(self, name: str) -> Metric:
        """Its own definition, filled in from that of the longest pattern that fits."""
        fitting = (key for key in self._metrics if key[-1] == "*" and name.startswith(key[:-1]))
        wide = self._metrics.get(max(fitting, key=len, default=""), _UNDEFINED)
        if not (own := self._metrics.get(name)):
            return wide
        return (
            own if own.step_metric else Metric(name, wide.step_metric, wide.step_sync, own.summary)
        )

    def _summarise(self, name: str, value: Any) -> None:
        kinds = [each.strip() for each in (self._metric(name).summary or "").lower().split(",")]
        if "none" in kinds:
            return
        number = self._latest.get(name)
        if number is not None and (asked := [kind for kind in kinds if kind in _AGGREGATES]):
            self._counts[name] += 1
            old = self.summarised[name] if self._counts[name] > 1 else {}
            count = self._counts[name]
            value = {k: _AGGREGATES[k](old.get(k, number), number, count) for k in asked}
        self._summary[name] = self.summarised[name] = value


_UNDEFINED = Metric("")
