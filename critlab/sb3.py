"""Logs a Stable-Baselines3 training to critlab."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter

from critlab.client.logger import RunLogger

__all__ = ["CritlabCallback"]

_RENAMED = {"eval/mean_reward": "eval/return", "eval/mean_ep_length": "eval/length"}
_STEP = "time/total_timesteps"
# For each run, the model that it last logged, and the run's step at which that one's count is 0.
_COUNTS: weakref.WeakKeyDictionary[RunLogger, tuple[weakref.ref[Any], int]]
_COUNTS = weakref.WeakKeyDictionary()


class _Writer(KVWriter):
    def __init__(self, run: RunLogger) -> None:
        self._run = run
        self.offset = 0

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        numbers = {k: v for k, v in key_values.items() if isinstance(v, (int, float, np.number))}
        numbers |= {_STEP: numbers[_STEP] + self.offset} if _STEP in numbers else {}
        self._run.log({_RENAMED.get(k, k): v for k, v in numbers.items()}, self.offset + step)

    def close(self) -> None:
        """The run is its `with` block's to finish."""


class CritlabCallback(BaseCallback):
    """Logs each episode as train/return, and every number that the model's logger records.

    With an EvalCallback beside it, that one's mean reward becomes eval/return.
    """

    def __init__(self, run: RunLogger) -> None:
        super().__init__()
        self._run, self._writer = run, _Writer(run)

    def _on_training_start(self) -> None:
        # `learn` counts from 0 again, unless it is told not to. A model that has learned goes on.
        earlier, offset = _COUNTS.get(self._run, (None, 0))
        is_same_model = earlier is not None and earlier() is self.model
        if self.model.num_timesteps == 0:
            offset = self._run.step if is_same_model or self.model._n_updates else 0
        _COUNTS[self._run] = weakref.ref(self.model), offset
        self._writer.offset = offset
        if self._writer not in self.logger.output_formats:  # it stays, if `learn` was interrupted
            self.logger.output_formats.append(self._writer)

    def _on_step(self) -> bool:
        step = self._writer.offset + self.num_timesteps
        for info in self.locals["infos"]:
            if "episode" in info:
                self._run.log({"train/return": info["episode"]["r"]}, step)
        return True

    def _on_training_end(self) -> None:
        self._writer.write({_STEP: self.num_timesteps}, {}, self.num_timesteps)
        self.logger.output_formats.remove(self._writer)
