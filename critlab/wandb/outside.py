"""A W&B script that the user starts: its run is one of `Client.start_run`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from critlab.client import Client
from critlab.client.config import SETTINGS
from critlab.client.logger import RunLogger
from critlab.errors import NotFound, Unavailable
from critlab.importers.cells import shortened
from critlab.tracking.exits import Ending
from critlab.tracking.points import notify
from critlab.tracking.values import flattened
from critlab.wandb.destinations import SEED_KEYS, Destination, seed_of
from critlab.wandb.events import follow, unfollow

if TYPE_CHECKING:
    from critlab.wandb.runs import Run

_METHOD_KEYS = ("method", "algo", "algorithm")
_ENV_KEYS = ("env_id", "env_name", "env", "env.id", "env.name", "task", "task_name", "environment")
_SAME_RUN = ("method", "env", "seed", "spec")


class Outside(Destination):
    """It starts at the first point, since many scripts fill their config only after `init`."""

    def __init__(self, run: Run, given: Mapping[str, Any]) -> None:
        self._run, self._client = run, Client()
        self._ending = Ending()
        self._logger: RunLogger | None = None
        self._id_tag = [f"wandb:{run.id}"] if given["id"] else []
        with contextlib.suppress(Unavailable, NotFound), self._client:
            self._client.whoami()  # a wrong token is raised here, before any training is spent
            if self._id_tag and given["resume"] not in (None, False, "never"):
                self._resume()
        if given.get("sync_tensorboard") or given.get("tensorboard"):
            follow(self.log)

    def __getstate__(self) -> dict[str, Any]:
        return {"_logger": self._started()}

    def log(self, values: dict[str, Any], step: Any) -> None:
        self._started().log(values, step)

    def save(self, file: str, name: str) -> None:
        self._started().save(file, name)

    def exit_error(self) -> BaseException | None:
        return self._ending.error()

    def finish(self, error: BaseException | None) -> None:
        unfollow(self.log)
        self._started().__exit__(None, error, None)

    def _resume(self) -> None:
        """Only the run of this id. Scripts pass resume="allow" for runs that are new, too."""
        runs = self._client.runs(study=self._run.project)
        if own := next((run for run in runs if self._id_tag[0] in run["tags"]), None):
            twins = [run for run in runs if all(run[key] == own[key] for key in _SAME_RUN)]
            if twins[-1] is own:
                labels = {key: own[key] for key in ("study", "method", "env", "seed")}
                self._logger = self._client.start_run(**labels, config=own["spec"], resume=True)
                self.resumed_at = self._logger.step

    def _started(self) -> RunLogger:
        if not self._logger:
            self._logger = self._client.start_run(**self._arguments())
        return self._logger

    def _arguments(self) -> dict[str, Any]:
        run = self._run
        config = {_label(name): value for name, value in flattened(run.config, ".") if name}
        seed = seed_of(config)
        method = _take(config, _METHOD_KEYS) or run.group or _take(config, ("exp_name",))
        if not (env := _take(config, _ENV_KEYS)):
            notify("The config names no `env_id`, so the run's task is called unknown.", "env")
        if seed is not None and 0 <= seed < 2**32:
            config = {k: v for k, v in config.items() if k not in SEED_KEYS}
        else:
            seed = 0
            notify("The config has no `seed`, so the run is seed 0.", "seed")
        if len(config) > SETTINGS:
            notify(f"Only the first {SETTINGS} settings of the config are kept.", "settings")
        return {
            "study": _label(run.project),
            "method": _label(method or Path(sys.argv[0]).stem or "script"),
            "env": _label(env or "unknown"),
            "seed": seed,
            "name": _label(run.name),
            "tags": [*map(_label, filter(None, run.tags[:49])), *self._id_tag],
            "config": dict(islice(config.items(), SETTINGS)),
        }


def _take(config: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    texts = {
        name.lower(): name for name, value in config.items() if value and isinstance(value, str)
    }
    return next((config.pop(texts[key]) for key in keys if key in texts), None)


def _label(value: Any) -> str:
    return shortened(" ".join(str(value).split()))
