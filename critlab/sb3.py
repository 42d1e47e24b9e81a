"""Logs a Stable-Baselines3 training to critlab."""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter

from critlab.client.logger import RunLogger
from critlab.series import RETURN, TRAIN_RETURN

__all__ = ["CritlabCallback"]

_RENAMED = {"eval/mean_reward": RETURN, "eval/mean_ep_length": "eval/length"}


class _Writer(KVWriter):
    def __init__(self, run: RunLogger) -> None:
        self._run = run

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        numbers = {k: v for k, v in key_values.items() if isinstance(v, int | float | np.number)}
        self._run.log({_RENAMED.get(name, name): value for name, value in numbers.items()}, step)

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
        self.logger.output_formats.append(self._writer)

    def _on_step(self) -> bool:
        # Parallel episodes that end together share a step, so they are logged as their mean.
        if returns := [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]:
            self._run.log({TRAIN_RETURN: np.mean(returns)}, self.num_timesteps)
        return True

    def _on_training_end(self) -> None:
        self.logger.output_formats.remove(self._writer)
