"""Where a W&B script's points and files go. outside.py has the one that needs the client."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Mapping
from typing import Any

from critlab.tracking import points

SEED_KEYS = ("seed", "SEED", "random_seed")


class Destination:
    """This one keeps nothing, as for mode="disabled"."""

    resumed_at: int | None = None

    def log(self, values: dict[str, Any], step: Any) -> None:
        pass

    def save(self, file: str, name: str) -> None:
        pass

    def exit_error(self) -> BaseException | None:
        """What is ending this process, if that matters here."""
        return None

    def finish(self, error: BaseException | None) -> None:
        pass


class Command(Destination):
    """The run that a worker has started this script for. It ends with the script's process."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config = config

    def log(self, values: dict[str, Any], step: Any) -> None:
        points.record(values, step, seed_of(self._config), wandb=True)

    def save(self, file: str, name: str) -> None:
        points.keep_file(name, file, seed_of(self._config))


def seed_of(config: Mapping[str, Any]) -> int | None:
    for name in SEED_KEYS:
        with contextlib.suppress(KeyError, TypeError):
            return operator.index(config[name])
    return None
