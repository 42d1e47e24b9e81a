"""`critlab.Client`. docs/client.md shows it in use."""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from rich.console import Console
from rich.live import Live

from critlab.client.base import Data, FilePath, Target, key_of
from critlab.client.outside import OutsideRuns
from critlab.client.progress import bars
from critlab.client.results import Results
from critlab.client.transport import route
from critlab.errors import Unavailable
from critlab.policy import Policy
from critlab.schemas.common import ACTIVE
from critlab.spec import RunSpec, StudySpec
from critlab.spec.files import parse_spec, read_mapping

POLL_SECONDS = 0.5
OUTAGE_SECONDS = 300


class Client(Results, OutsideRuns):
    """A critlab service; by default the one at CRITLAB_URL, with CRITLAB_TOKEN."""

    def submit(self, spec: RunSpec | StudySpec | Mapping[str, Any] | FilePath) -> Data:
        """Queue a run or a study, given as a spec, a mapping or the path of a spec file."""
        if isinstance(spec, str | os.PathLike):
            spec = read_mapping(Path(spec))
        if isinstance(spec, Mapping):
            spec = parse_spec(spec)
        path = "studies" if isinstance(spec, StudySpec) else "runs"
        return dict(self._api.post(path, spec.model_dump(mode="json")))

    def wait(self, target: Target, *, timeout: float | None = None, progress: bool = True) -> Data:
        """Return the run or study once nothing of it is queued or running, however it ended."""
        kind, key = self._locate(target)
        began = heard = time.monotonic()
        with Live(console=Console(stderr=True)) if progress else contextlib.nullcontext() as live:
            while True:
                try:
                    runs = [self.run(key)] if kind == "runs" else self.runs(study=key)
                    heard = time.monotonic()
                    if live:
                        live.update(bars(runs))
                    if not any(run["status"] in ACTIVE for run in runs):
                        return runs[0] if kind == "runs" else self.study(key)
                except Unavailable:
                    if time.monotonic() - heard > OUTAGE_SECONDS:
                        raise
                if timeout is not None and time.monotonic() - began > timeout:
                    raise TimeoutError(f"{key_of(target)} has not ended after {timeout:g} s.")
                time.sleep(POLL_SECONDS)

    def cancel(self, target: Target) -> Data:
        return dict(self._api.post(route(*self._locate(target), "cancel")))

    def retry(self, target: Target, *, cancelled: bool = False) -> Data:
        """Queue a run again, or a study's failed runs; with `cancelled`, its cancelled ones too."""
        return dict(self._api.post(route(*self._locate(target), "retry"), cancelled=cancelled))

    def extend(self, run: Target, total_steps: int) -> Data:
        return dict(
            self._api.post(route("runs", key_of(run), "extend"), {"total_steps": total_steps})
        )

    def delete(self, target: Target) -> None:
        self._api.send("DELETE", route(*self._locate(target)))

    def policy(self, run: Target, which: Literal["best", "final"] = "best") -> Policy:
        response = self._api.send(
            "GET", route("runs", key_of(run), "policy"), query={"which": which}
        )
        return Policy.from_bytes(response.content)
