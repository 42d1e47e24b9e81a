"""Progress bars for runs, in a terminal or a notebook."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

SHOWN = 16
_STAGES = {"tune": "tuning", "final": "final runs", "settle": "settling"}
_ORDER = {"running": 0, "failed": 1, "queued": 2, "cancelled": 3, "succeeded": 4}


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[s]} {s}" for s in _ORDER if counts.get(s)) or "no runs"


def bars(runs: Sequence[Mapping[str, Any]]) -> Group:
    table = Table.grid(padding=(0, 1))
    for run in sorted(runs, key=lambda run: _ORDER[run["status"]])[:SHOWN]:
        bar = ProgressBar(run["total_steps"] or max(run["step"], 1), run["step"], width=20)
        name = f"{run['method']} {run['env']} seed {run['seed']}"
        table.add_row(Text(name), bar, Text(f"{run['step']:,}"), Text(_state(run)))
    counts = {status: sum(run["status"] == status for run in runs) for status in _ORDER}
    return Group(table, Text(tally(counts))) if len(runs) > 1 else Group(table)


def plan_lines(study: Mapping[str, Any], summary: Mapping[str, Any]) -> list[Text]:
    """Where tuning and settling stand."""
    stage = "finished" if study["finished"] else _STAGES[study["stage"]]
    parts = [*summary["tuning"], *(c for c in summary["comparisons"] if c["looks"] is not None)]
    return [Text(f"Stage: {stage}."), *(Text(f"{p['env']}: {p['text']}") for p in parts[:SHOWN])]


def duration(seconds: float) -> str:
    """No more exactly than an estimate deserves."""
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.{1 if seconds < 10 * length else 0}f} {unit}"
    return f"{seconds:.0f} seconds"


@contextlib.contextmanager
def display(auto_refresh: bool = True) -> Iterator[Live]:
    """On standard error. In a log file it appears once, at the end."""
    console = Console(stderr=True)
    try:
        with Live(console=console, auto_refresh=auto_refresh) as live:
            yield live
    finally:
        if not console.is_terminal:  # where rich leaves its last line open
            console.line()


def time_left(study: Mapping[str, Any]) -> list[str]:
    if study["finished"]:
        return []
    if study.get("paused"):
        return [study["paused"]]
    seconds = study.get("seconds_left")
    lines = [waiting(study), seconds and f"About {duration(seconds)} left."]
    return list(filter(None, [*lines, study.get("estimate_note")]))


def waiting(run: Mapping[str, Any]) -> str:
    """Why a queued run or study has not started, and where it stands."""
    place = run.get("queue_position")
    stand = place and f"It is {'next' if place == 1 else f'number {place}'} in the queue."
    return " ".join(filter(None, [run.get("waiting"), stand]))


def _state(run: Mapping[str, Any]) -> str:
    parts = [] if run["last_return"] is None else [f"return {run['last_return']:,.1f}"]
    if run.get("seconds_left") is not None:
        parts.append(f"{timedelta(seconds=round(run['seconds_left']))} left")
    return ", ".join(filter(None, [run["status"], *parts, run.get("error"), waiting(run)]))
