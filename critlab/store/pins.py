"""The versions that an arm's requirements first resolved to, which all its runs then get."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from critlab.records import Building, Pins
from critlab.spec.own import has_environment
from critlab.store.database import Now, storable, upsert
from critlab.store.tables import pins, runs


def for_run(connection: Connection, run: str, spec: Mapping[str, Any]) -> dict[str, Pins]:
    """A run that has no arm keeps to the versions of its own earlier attempts."""
    if not has_environment(spec):
        return {}
    row = connection.execute(select(*runs.c["arm_id", "provenance"]).where(runs.c.id == run)).one()
    if row.arm_id:
        return _of_arm(connection, row.arm_id)
    used = row.provenance
    if "environment" not in used:
        return {}
    return {used["environment"]: Pins(python=used["versions"]["python"], packages=used["packages"])}


def apply(
    connection: Connection, run: Mapping[str, Any], record: Building
) -> dict[str, Any] | None:
    """The changes to the run's row. Its clock starts when the environment is ready.

    None if another worker has just given the arm other versions, so that the run must start over.
    """
    if record.pins is None:
        return {"building": storable(record.text)[:300]}
    if run["arm_id"]:
        row = {"arm_id": run["arm_id"], "request": record.request, **record.pins.model_dump()}
        connection.execute(upsert(connection, pins).values(row).on_conflict_do_nothing())
        if _of_arm(connection, run["arm_id"])[record.request].packages != record.pins.packages:
            return None
    now = connection.scalar(select(Now()))
    return {"building": None, "running_since": now} | ({} if run["step"] else {"started_at": now})


def _of_arm(connection: Connection, arm: str) -> dict[str, Pins]:
    rows = connection.execute(select(pins).where(pins.c.arm_id == arm))
    return {row.request: Pins(python=row.python, packages=row.packages) for row in rows}
