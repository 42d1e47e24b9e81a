"""`critlab.Client`. docs/client.md shows it in use."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Group
from rich.text import Text

from critlab.client.base import Data, Target, key_of
from critlab.client.files import Files
from critlab.client.lab import Lab
from critlab.client.logger import Logging
from critlab.client.outside import OutsideRuns
from critlab.client.progress import bars, display, plan_lines, time_left
from critlab.client.results import Results
from critlab.client.specs import AnySpec, requests_for, with_code_sent
from critlab.client.transport import route
from critlab.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from critlab.policy import Policy

ACTIVE = ("queued", "running")
POLL_SECONDS = 0.5
SLOW_POLL_SECONDS = 4  # while the end is far off, since each answer costs the service some time
OUTAGE_SECONDS = 300


class Client(Results, Files, Logging, OutsideRuns, Lab):
    """A critlab service; by default the one at CRITLAB_URL, with CRITLAB_TOKEN."""

    # The last summary that `wait` read, with its study and how many runs had succeeded by then.
    _summarised: tuple[tuple[str, int], Data] = ("", 0), {}

    def submit(self, spec: AnySpec) -> Data:
        """Queue a run or a study, given as a spec, a mapping, or the path of a spec or bundle."""
        found = [self._api.post(*request) for request in requests_for(self._api, spec)]
        if len(found) == 1:
            return dict(found[0])
        return dict(found[-1]) | {"added": sum(each["added"] for each in found)}

    def preview(self, spec: AnySpec) -> Data:
        """What submitting a study would queue."""
        (kind, body), *more = requests_for(self._api, spec)
        if more:
            raise InvalidInput("The bundle has several specs.", "Unpack it, and preview each.")
        if kind != "studies":
            raise InvalidInput("This is one run.", "Only a study has a preview.")
        return dict(self._api.post("studies/preview", body))

    def add(
        self,
        study: Target,
        *,
        seeds: int | Sequence[int] | str | None = None,
        envs: Sequence[str | Mapping[str, Any]] | None = None,
        methods: Sequence[str | Mapping[str, Any]] | None = None,
        preview: bool = False,
    ) -> Data:
        """Add to a study. `seeds` is how many there should be in all, or a list to add."""
        more = with_code_sent(self._api, {"envs": envs, "methods": methods}, None)
        listed = seeds if seeds is None or isinstance(seeds, (int, str)) else list(seeds)
        path = route("studies", self._study_to_change(study), "runs/preview" if preview else "runs")
        return dict(self._api.post(path, {"seeds": listed, **more}))

    def confirm(self, study: Target, *, preview: bool = False) -> Data:
        """Take each method's best arm of a grid, by the study's objective, to fresh seeds."""
        action = "confirm/preview" if preview else "confirm"
        path = route("studies", self._study_to_change(study), action)
        return dict(self._api.post(path))

    def remove_arm(self, study: Target, arm: Target) -> None:
        """Delete an arm's runs. It is given by its id or its label."""
        self._api.send(
            "DELETE", route("studies", self._study_to_change(study), route("arms", key_of(arm)))
        )

    def wait(self, target: Target, *, timeout: float | None = None, progress: bool = True) -> Data:
        """Return the run or study once it has ended, however that was, or is `paused`."""
        kind, key = self._locate(target)
        began = heard = time.monotonic()
        left = 0.0
        with display() if progress else contextlib.nullcontext() as live:
            while True:
                try:
                    found = self.run(key) if kind == "runs" else self.study(key)
                    heard, left = time.monotonic(), found.get("seconds_left") or 0
                    if live:
                        live.update(bars([found]) if kind == "runs" else self._progress(found))
                    if _is_at_rest(found):
                        return found
                except Unavailable:
                    if time.monotonic() - heard > OUTAGE_SECONDS:
                        raise
                waited = time.monotonic() - began
                if timeout is not None and waited > timeout:
                    raise TimeoutError(f"{key_of(target)} has not ended after {timeout:g} s.")
                ahead = left if timeout is None else min(left, timeout - waited)
                time.sleep(min(max(POLL_SECONDS, min(waited, ahead) / 10), SLOW_POLL_SECONDS))

    def _progress(self, study: Data) -> Group:
        planned = {"tune", "settle"} & (study["spec"] or {}).keys() or study["stage"] != "final"
        ended = study["id"], study["counts"].get("succeeded", 0)
        if planned or (ended[1] and ended != self._summarised[0]):
            self._summarised = ended, self._api.get(route("studies", study["id"], "summary"))
        summary = self._summarised[1] if self._summarised[0] == ended else {}
        plans = plan_lines(study, summary) if planned else []
        unscored = [note for note in summary.get("notes", []) if note.startswith("No run logs")]
        return Group(bars(self.runs(study=study)), *plans, *map(Text, unscored + time_left(study)))

    def cancel(self, target: Target) -> Data:
        return dict(self._api.post(route(*self._locate_to_change(target), "cancel")))

    def retry(self, target: Target, *, cancelled: bool = False) -> Data:
        """Queue a run again, or a study's failed runs; with `cancelled`, its cancelled ones too."""
        return dict(
            self._api.post(route(*self._locate_to_change(target), "retry"), cancelled=cancelled)
        )

    def extend(self, run: Target, total_steps: int) -> Data:
        """Train a run that has ended, or all the runs of a study, on to more steps."""
        path = route(*self._locate_to_change(run), "extend")
        return dict(self._api.post(path, {"total_steps": total_steps}))

    def delete(self, target: Target) -> None:
        self._api.send("DELETE", route(*self._locate_to_change(target)))

    def delete_code(self, code: str) -> None:
        """Delete a snapshot, given by its hash or its start. Its runs keep their results."""
        self._api.send("DELETE", route("code", code))

    def policy(self, run: Target, which: Literal["best", "final"] = "best") -> Policy:
        from critlab.policy import Policy

        return Policy.from_bytes(self.policy_file(run, which))

    def policy_file(self, run: Target, which: Literal["best", "final"] = "best") -> bytes:
        """The policy as a file, for `critlab.load_policy`."""
        path = route("runs", key_of(run), "policy")
        return self._api.send("GET", path, query={"which": which}).content


def _is_at_rest(found: Data) -> bool:
    if "counts" in found:
        return bool(found["finished"] or found.get("paused"))
    return found["status"] not in ACTIVE
