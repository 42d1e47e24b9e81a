"""W&B's callback for Stable-Baselines3. Its metrics come by TensorBoard, so this only saves."""

from __future__ import annotations

import os
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from critlab import wandb


class WandbCallback(BaseCallback):
    def __init__(
        self,
        verbose: int = 0,
        model_save_path: str | None = None,
        model_save_freq: int = 0,
        *_: Any,
        **__: Any,
    ) -> None:
        super().__init__(verbose)
        self.model_save_path, self.model_save_freq = model_save_path, model_save_freq

    def save_model(self) -> None:
        if self.model_save_path:
            os.makedirs(self.model_save_path, exist_ok=True)
            self.model.save(path := os.path.join(self.model_save_path, "model.zip"))
            wandb.save(path, base_path=self.model_save_path)

    def _on_step(self) -> bool:
        if self.model_save_freq and self.n_calls % self.model_save_freq == 0:
            self.save_model()
        return True

    def _on_training_end(self) -> None:
        self.save_model()
