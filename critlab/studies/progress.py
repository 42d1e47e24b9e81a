"""Reads what a study's planners have decided, for its summary."""

from sqlalchemy import Connection

from critlab.analysis.searches import Search
from critlab.analysis.sequential import Design
from critlab.analysis.settled import Settling
from critlab.store import arms, plans, studies


def searches_of(connection: Connection, key: str) -> list[Search]:
    study = studies.get(connection, key).id
    if not (trials := plans.trials_of(connection, study)):
        return []
    return [
        Search(env, arm.method, arm.search["trials"], trials.get((arm.id, env), []))
        for arm in arms.of_study(connection, study)
        if arm.search
        for env in arm.wanted()
    ]


def settling_of(connection: Connection, key: str) -> Settling | None:
    study = studies.get(connection, key)
    if not study.settle:
        return None
    order = [arm.id for arm in arms.of_study(connection, study.id)]
    looks = plans.last_looks(connection, study.id)
    return Settling(Design(**study.settle), order, looks, study.planning)
