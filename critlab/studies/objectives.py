"""A study's objective: as its owner stated it, and with the goal that follows from that."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from critlab.spec.objective import Objective
from critlab.store import arms
from critlab.store.arms import ArmRecord
from critlab.store.studies import StudyRecord


def stated(study: StudyRecord | None) -> Objective:
    return Objective.model_validate((study and study.objective) or {})


def trained_specs(its_arms: Iterable[ArmRecord]) -> list[dict[str, Any]]:
    return [arm.spec for arm in its_arms if not arm.external and arm.wanted()]


def objective_of(connection: Connection, study: StudyRecord) -> Objective:
    return stated(study).resolved(trained_specs(arms.of_study(connection, study.id)))
