"""Runs' settings as rows, so that SQL can search and sort by them.

Runs with equal settings share their rows, by a key that is a digest of them. A run's task, seed and
length have columns of their own.
"""

import contextlib
import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, delete, select

from critlab.store.database import Now, storable, upsert
from critlab.store.folding import folded, sort_key
from critlab.store.tables import runs, settings

UNUSED_SECONDS = 3600  # far longer than the transaction that adds a run
_OWN_COLUMNS = ("env", "seed", "total_steps", "name", "tags", "priority")


def flattened(spec: Mapping[str, Any], external: bool) -> dict[str, Any]:
    """By the names that a search takes: `lr` for a config's `lr`, and `a.b` for a nested value."""
    if external:
        return dict(_nested(spec))
    own = {k: v for k, v in spec.items() if k not in (*_OWN_COLUMNS, "config")}
    return dict(_nested(own)) | dict(_nested(spec.get("config") or {}))


def _nested(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _nested(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def name_key(name: str) -> str:
    return sort_key(name.removeprefix("config."))


def number_of(value: Any) -> float | None:
    """Also of a number that was given as text."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    return None


def text_of(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return folded(storable(text))


def keys_for(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The key of each new run's settings, which are stored if they are new."""
    keys, distinct = [], {}
    for row in rows:
        values = flattened(row["spec"], bool(row.get("external")))
        keys.append(hashlib.sha256(ascii(sorted(values.items())).encode()).hexdigest()[:16])
        distinct[keys[-1]] = values
    stored = {
        (key, name_key(name)): {"number": number_of(value), "text": text_of(value)}
        for key, values in distinct.items()
        for name, value in values.items()
    }
    if stored:
        statement = upsert(connection, settings).values(used_at=Now())
        connection.execute(
            statement.on_conflict_do_update(
                index_elements=["key", "name"], set_={"used_at": Now()}
            ),
            # In one order, so that two submits cannot each hold a row that the other waits for.
            [{"key": key, "name": name} | stored[key, name] for key, name in sorted(stored)],
        )
    return keys


def forget_unused(connection: Connection) -> None:
    used = select(runs.c.settings_key).where(runs.c.settings_key.is_not(None))
    old = settings.c.used_at < Now() - UNUSED_SECONDS
    connection.execute(delete(settings).where(old, settings.c.key.not_in(used)))
