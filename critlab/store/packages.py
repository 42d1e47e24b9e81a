"""Which packages train a run. Only a run that the same ones trained may stand in for another."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from critlab.spec.kinds import arithmetic_of, runs_code
from critlab.spec.own import has_environment
from critlab.spec.run import fingerprint
from critlab.store.tables import workers

EVERYTHING = (
    "everything"  # among a worker's versions: a digest of all that a user's code can import
)


def digest(versions: Mapping[str, str], spec: Mapping[str, Any]) -> str | None:
    """None if they are not known before it trains, as those of its `requirements` are not."""
    if has_environment(spec):
        return None
    if not versions or (runs_code(spec) and EVERYTHING not in versions):
        return None
    if (arithmetic := arithmetic_of(spec)) > 1:  # its learner rounds otherwise than it once did
        versions = {**versions, "arithmetic": str(arithmetic)}
    return fingerprint(versions, ignoring=() if runs_code(spec) else (EVERYTHING,))


def of_worker(connection: Connection, worker: str, spec: Mapping[str, Any]) -> str | None:
    versions = connection.scalar(select(workers.c.versions).where(workers.c.name == worker))
    return digest(versions or {}, spec)
