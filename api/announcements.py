"""What a notification says."""

from typing import NamedTuple

from critlab.analysis.settled import is_settled
from critlab.api.service import Service
from critlab.comparison.selection import Selection
from critlab.comparison.view import Options, View
from critlab.reports.tables import rankings
from critlab.schemas.comparisons import Summary
from critlab.store import studies
from critlab.store.notifications import Event

VERDICTS = 10
ERROR_CHARACTERS = 300


class Announcement(NamedTuple):
    title: str
    body: str
    kind: str  # one of Apprise's types


def announcement(service: Service, study_id: str, event: Event) -> Announcement:
    study, chosen = service.read(studies.get, study_id), Selection(service.database, study_id)
    link = service.settings.page_url("studies", study.id)
    final = [run for run in chosen.runs if run.trial is None]
    failed = [run for run in final if run.status == "failed" and not run.external]
    if event == "failure":
        lines = [
            f"{run.method} on {run.env}, seed {run.seed}: {_cause(run.error)}" for run in failed[:1]
        ]
        return Announcement(f"{study.name} has a failed run", "\n".join([link, *lines]), "failure")
    summary = View(chosen, Options()).summary()
    succeeded = sum(run.status == "succeeded" for run in final)
    lines = [link, f"{succeeded} of {len(final)} runs succeeded.", *_verdicts(summary)]
    planned = [each for each in summary.comparisons if each.looks is not None]
    settled = planned and all(map(is_settled, planned))
    title = f"{study.name} has {'settled' if settled else 'finished'}"
    return Announcement(title, "\n".join(lines), "warning" if failed else "success")


def _cause(error: str | None) -> str:
    """Only its first line, since the rest may quote what a script printed."""
    return (error or "").partition("\n")[0][:ERROR_CHARACTERS]


def _verdicts(summary: Summary) -> list[str]:
    """Each with its warnings, since a verdict without them can mislead."""
    lines = [" ".join([each.text, *each.warnings]) for each in summary.overall]
    lines += [" ".join([f"{c.env}: {c.text}", *c.warnings]) for c in summary.comparisons]
    more = [f"The page has {len(lines) - VERDICTS} more."] if len(lines) > VERDICTS else []
    found = [*rankings(summary)[:VERDICTS], *lines[:VERDICTS], *more] or ["It has no comparison."]
    return [f"By {summary.viewed.phrase}.", *found, *summary.notes]
