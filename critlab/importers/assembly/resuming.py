"""For --resumed: jobs that wrote to different places, but are one training."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from critlab.importers.account import Account, listing
from critlab.importers.assembly.labels import hints_of, stated_labels
from critlab.importers.assembly.trainings import Training
from critlab.importers.paths import settings_in

_INTO = 0.1  # a job that begins before this share of another's steps is a new training


def join_resumed(trainings: Sequence[Training], account: Account) -> list[Training]:
    """Those that nothing tells apart are joined, if each begins where another had got to."""
    found, alike = [], defaultdict(list)
    for training in trainings:
        if any(log.metrics for log in training.logs):
            labels = stated_labels(training)
            said = [labels.get(label) for label in ("method", "env", "seed", "config")]
            settings = [each for each in map(settings_in, training.names) if each]
            alike[repr((said, hints_of(training), settings))].append(training)
        else:
            found.append(training)
    for jobs in alike.values():
        by_clock = all(log.kind == "monitor" for job in jobs for log in job.logs)
        spans = sorted(((_span(job, by_clock), job) for job in jobs), key=lambda each: each[0])
        share = 1 if by_clock else _INTO
        goes_on = all(
            later[0] > earlier[0] + share * (earlier[1] - earlier[0])
            for (earlier, _), (later, _) in itertools.pairwise(spans)
        )
        if len(jobs) == 1 or not goes_on:
            found += jobs
            continue
        first, *others = (job for _, job in spans)
        first.logs[0].mapping.use("resumed")
        files = listing((job.logs[0].file for job in (first, *others)), 3)
        account.note(f"{files} are taken as one training that was resumed.")
        for other in others:
            first.take(other)
        found.append(first)
    return found


def _span(job: Training, by_clock: bool) -> tuple[float, float]:
    """A monitor counts its steps from 0 in every job, so only its clock can tell."""
    if by_clock:
        ends = [log.episodes.ends[-1] for log in job.logs if log.episodes]
        return min(log.started for log in job.logs), max(ends)
    logs = [log for log in job.logs if log.kind != "monitor" and log.metrics] or job.logs
    steps = [records.steps for log in logs for records in log.metrics.values()]
    return float(np.median([each.min() for each in steps])), max(each.max() for each in steps)
