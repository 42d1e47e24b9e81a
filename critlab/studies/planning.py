"""Carries out what the planners decide."""

from collections.abc import Sequence

from sqlalchemy import Connection

from critlab.store import runs
from critlab.store.studies import StudyRecord
from critlab.studies.planners.grid import NewRun


def queue(connection: Connection, study: StudyRecord, new: Sequence[NewRun]) -> None:
    shared = {"study_id": study.id, "owner": study.owner, "status": "queued"}
    rows = [
        shared
        | runs.columns_of(run.spec)
        | {"arm_id": run.arm.id, "method": run.arm.method, "stage": run.stage, "trial": run.trial}
        for run in new
    ]
    runs.add(connection, rows)
