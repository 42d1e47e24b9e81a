"""Operations on a run's files."""

from sqlalchemy import Connection, select

from critlab import limits
from critlab.artifacts import File
from critlab.caller import ADMIN, Caller
from critlab.errors import AccessDenied, Conflict, NotFound, TooLarge
from critlab.records import CHECKPOINT_FOLDER, Checkpoint, RunFile
from critlab.schemas.common import ACTIVE
from critlab.schemas.files import FileInfo
from critlab.store import run_files, runs
from critlab.store.attempts import kept_paths
from critlab.store.moves import change
from critlab.store.tables import runs as table
from critlab.studies.permissions import owned_run

ARCHIVE = f"{CHECKPOINT_FOLDER}.tar"


def listing(connection: Connection, key: str) -> list[FileInfo]:
    runs.get(connection, key)
    return [FileInfo(path=row.path, bytes=row.bytes) for row in run_files.of_run(connection, key)]


def only_copy(connection: Connection, key: str) -> Checkpoint | None:
    """The last checkpoint of a command that has ended, unless it is also kept as files."""
    query = select(table.c.checkpoints).where(table.c.id == key, table.c.command)
    query = query.where(table.c.status.not_in(ACTIVE))
    checkpoints = connection.scalar(query)
    if not checkpoints or run_files.has_checkpoint_folder(connection, key):
        return None
    return Checkpoint.model_validate(checkpoints[-1])


def find(connection: Connection, caller: Caller, key: str, path: str) -> tuple[File, int | None]:
    """The stored file, and its size if that is recorded."""
    run = runs.get(connection, key)
    if row := run_files.find(connection, key, path):
        return run_files.file_of(row), row.bytes
    if path == ARCHIVE and (checkpoint := only_copy(connection, key)):
        if not checkpoint.public and caller.name not in (run.owner, ADMIN):
            cause = f"An earlier release stored {ARCHIVE}, and did not look for secrets in it."
            raise AccessDenied(cause, f"Only its owner, {run.owner}, can download it.")
        return checkpoint.public or checkpoint.state, None
    raise NotFound(f"Run {key} has no file {path[:200]!r}.", "`critlab files RUN` lists them.")


def room_for(connection: Connection, caller: Caller, key: str, path: str) -> int:
    """How many bytes the caller may put under this path."""
    run = runs.get(connection, key)
    caller.require_owner(run.owner, f"Run {key}")
    if not run.external:
        fix = "It keeps what its own code writes."
        raise Conflict(f"Run {key} is trained by critlab, and takes no upload.", fix)
    count, size = run_files.totals(connection, key, without=path)
    limits.check(count + 1, limits.KEPT_FILES, "files in a run", "Pack them in an archive.")
    return limits.KEPT_BYTES - size


def check_room(size: int, room: int) -> None:
    if size > room:
        cause = f"A run's files are past the limit of {limits.KEPT_BYTES // 2**30} GiB."
        raise TooLarge(cause, "Delete some of them.")


def add(connection: Connection, caller: Caller, key: str, file: RunFile) -> set[str]:
    """Gives the stored files that can go once this has been committed."""
    run = owned_run(connection, caller, key)
    check_room(file.bytes, room_for(connection, caller, key, file.name))
    change(connection, table.c.id == key, unmeasured=table.c.unmeasured + 1)
    return run_files.put(connection, key, run.attempt, [file])


def remove(connection: Connection, caller: Caller, key: str, path: str) -> set[str]:
    """Gives the stored files that can go once this has been committed."""
    run, which = owned_run(connection, caller, key), table.c.id == key
    if run.status in ACTIVE and not run.external:
        raise Conflict(f"Run {key} is {run.status}.", "Its files can be deleted once it has ended.")
    find(connection, caller, key, path)
    change(connection, which, unmeasured=table.c.unmeasured + 1)
    if dropped := run_files.remove(connection, key, [path]):
        return dropped
    row = connection.execute(select(*table.c["checkpoints", "policies"]).where(which)).one()
    change(connection, which, checkpoints=[], checkpoint_step=None)
    return kept_paths(row._asdict())
