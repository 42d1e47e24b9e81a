"""`critlab doctor`: whether this machine can be a worker, and if not, the cause and the cure."""

import contextlib
import dataclasses
import json
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from critlab import migrations
from critlab.agents.selfcheck import Check, run_checks
from critlab.artifacts import Artifacts, DamagedFile
from critlab.dispatch import Broker
from critlab.errors import CritlabError, Unavailable
from critlab.settings import VERSION, Settings
from critlab.store import files
from critlab.store.database import WORKER_CONNECTIONS, Database, has_room, reason_for
from critlab.worker import quotas, recording
from critlab.worker.remote import HttpCoordinator, take_token
from critlab.worker.resources import find_tasks


def report(settings: Settings, as_json: bool, url: str | None = None) -> bool:
    """Print each check as it ends. Whether none has failed."""
    done = []
    for check in checks(settings, url):
        done.append(check)
        if not as_json:
            lines = [*check.detail.splitlines(), *([f"Fix: {check.fix}"] if check.fix else [])]
            print(f"{check.status:8}{check.name:11}", f"\n{'':20}".join(lines), flush=True)
    failed = [check.name for check in done if check.status == "failed"]
    if as_json:
        print(json.dumps([dataclasses.asdict(check) for check in done], indent=2))
    else:
        print(f"\nNot ready: {', '.join(failed)}." if failed else "\nThis machine can train.")
    return not failed


def checks(settings: Settings, url: str | None) -> Iterator[Check]:
    yield from service_checks(settings, url)
    yield from run_checks(lambda policy: recording.record(policy, []))


def service_checks(settings: Settings, url: str | None = None) -> Iterator[Check]:
    """They leave nothing behind, and so make no database, broker or folder that is not there."""
    if url is None:
        yield _run_check("database", _database, settings)
        yield _run_check("broker", _broker, settings)
        yield _run_check("artifacts", _artifacts, settings)
    else:
        yield _run_check("service", lambda _: _service(url), settings)
    yield _run_check("tasks", _tasks, settings)
    yield _run_check("machine", _machine, settings)


def _run_check(name: str, check: Callable[[Settings], Check], settings: Settings) -> Check:
    try:
        return check(settings)
    except CritlabError as error:
        problem = error.problems[0]
        cause = str(dataclasses.replace(problem, fix=None))
        return Check(name, "failed", cause, problem.fix or "")


def _service(url: str) -> Check:
    with contextlib.closing(HttpCoordinator(url, take_token())) as coordinator:
        if problem := coordinator.check(VERSION).problem:
            raise Unavailable(f"A worker here would take no run. {problem}")
    return Check("service", "ok", f"{coordinator.url} would give this node runs.")


def _is_missing_sqlite(url: str) -> bool:
    return url.startswith("sqlite:///") and not os.path.exists(url.removeprefix("sqlite:///"))


def _database(settings: Settings) -> Check:
    if _is_missing_sqlite(settings.database):
        fix = "`critlab up` makes it. On a node of a cluster, set CRITLAB_DATABASE_URL."
        return Check("database", "warning", f"There is none yet at {settings.database}.", fix)
    database = Database(settings)
    try:
        with database.read() as connection:
            revision, problem = migrations.revision_of(connection), migrations.mismatch(connection)
            free = database.free_connections(connection)
        if not database.has_room():
            raise Unavailable(f"{database} is full.", "Free some space on its disk.")
    except SQLAlchemyError as error:
        reason = reason_for(error)
        fix = "Check CRITLAB_DATABASE_URL, and that the server accepts this machine."
        raise Unavailable(f"{database} cannot be used: {reason}", fix) from None
    finally:
        database.engine.dispose()
    if revision is None:
        return Check("database", "warning", f"{database} is empty.", "Run `critlab db upgrade`.")
    if problem:
        return Check("database", "failed", problem)
    needed = settings.database_connections or WORKER_CONNECTIONS
    if free is not None and free < needed:
        cause = f"{database} has {free} connections left, and a worker opens up to {needed}."
        return Check("database", "warning", cause, "Raise Postgres's max_connections.")
    left = "" if free is None else f", with {free} connections left"
    return Check("database", "ok", f"{database}, at schema {revision}{left}.")


def _broker(settings: Settings) -> Check:
    if _is_missing_sqlite(settings.broker):
        return Check("broker", "ok", "Embedded; it is made at the first start.")
    broker = Broker(settings)
    if problem := broker.problem():
        fix = "Check CRITLAB_BROKER_URL, and that Redis accepts this machine."
        raise Unavailable(f"{broker} does not answer: {problem}", fix)
    return Check("broker", "ok", f"{broker}.")


def _artifacts(settings: Settings) -> Check:
    """A folder that can be written to may still be an empty mount point, or this node's own."""
    root = settings.artifact_root
    store = Artifacts(root)
    marked = store.require_root(lambda: _known_folders(settings))
    if "://" not in root and not os.path.exists(root):
        above = next(folder for folder in Path(root).absolute().parents if folder.exists())
        if not os.access(above, os.W_OK):
            raise Unavailable(f"{root} cannot be made.", "Make it, and give it to this user.")
        if settings.artifacts:
            fix = "If it is a share, mount it. Otherwise the first run makes it."
            return Check("artifacts", "warning", f"{root} does not exist.", fix)
        return Check("artifacts", "ok", f"{root}; the first run makes it.")
    folder = f"doctor-{secrets.token_hex(4)}"
    try:
        store.read(folder, store.write(folder, "probe", os.urandom(2**20)))
    except (Unavailable, DamagedFile) as error:
        fix = "Check CRITLAB_ARTIFACTS, that it has room, and that this user may write there."
        raise Unavailable(f"{root} does not keep a file. {error}", fix) from None
    try:
        store.remove_run(folder)
    except OSError as error:
        cause = f"Nothing can be deleted from {root}, so old checkpoints would pile up: {error}."
        return Check("artifacts", "warning", cause, "Let this user delete there.")
    shared = ", and workers have used it" if marked else ""
    return Check("artifacts", "ok", f"{root} can be written to{shared}.")


def _known_folders(settings: Settings) -> list[str]:
    """None where the database cannot say, which its own check explains."""
    if _is_missing_sqlite(settings.database):
        return []
    with contextlib.suppress(CritlabError, SQLAlchemyError), contextlib.ExitStack() as stack:
        database = Database(settings)
        stack.callback(database.engine.dispose)
        return files.known_folders(database)
    return []


def _tasks(settings: Settings) -> Check:
    envs, missing = find_tasks(settings)
    lacking = "".join(f"\nNot {env}: {why}" for env, why in missing.items())
    return Check("tasks", "ok", f"{len(envs)} can be trained here.{lacking}")


def _machine(settings: Settings) -> Check:
    if not has_room(temporary := Path(tempfile.gettempdir())):
        raise Unavailable(f"{temporary} is full.", "Free some space, or name another in TMPDIR.")
    detail = f"Cores: {quotas.cores()}. Memory: {quotas.memory_bytes() / 2**30:.1f} GiB."
    if python := settings.find_python():
        detail += f" Submitted scripts use {python}."
    return Check("machine", "ok", detail)
