"""Snapshots in the artifact store. A hash is all that a worker needs to fetch and check one."""

import uuid
import zlib
from pathlib import Path

from critlab.artifacts import Artifacts, DamagedFile, File
from critlab.code.archive import Snapshot

# In place of a snapshot that runs still name, so that a worker does not wait for it to come back.
_DELETED = "deleted"


def folder_of(code: str) -> str:
    return f"code/{code}"


def store(artifacts: Artifacts, snapshot: Snapshot) -> str:
    """Its hash. Storing it again mends a copy that was lost or damaged."""
    code = snapshot.hash()
    if not artifacts.paths(folder_of(code)) or _whole_copy(artifacts, code) is None:
        data = Snapshot(snapshot.files).to_zip()
        # The name holds the checksum, and is new, so that two uploads never share a file.
        artifacts.write(folder_of(code), f"{zlib.crc32(data)}-{uuid.uuid4().hex}.zip", data)
    return code


def fetch(artifacts: Artifacts, code: str) -> bytes:
    artifacts.require(folder_of(code))
    if (data := _whole_copy(artifacts, code)) is None:
        state = "was deleted" if is_deleted(artifacts, code) else "is damaged"
        raise DamagedFile(f"{folder_of(code)} {state}")
    return data


def delete(artifacts: Artifacts, code: str, leave_note: bool) -> None:
    artifacts.remove_run(folder_of(code))
    if leave_note:
        artifacts.write(folder_of(code), _DELETED, b"")


def is_deleted(artifacts: Artifacts, code: str) -> bool:
    return artifacts.paths(folder_of(code)) == [_DELETED]


def restore(artifacts: Artifacts, code: str, folder: Path) -> None:
    snapshot = Snapshot.from_zip(fetch(artifacts, code))
    if snapshot.hash() != code:
        raise DamagedFile(f"{folder_of(code)} holds other code")
    snapshot.write_to(folder)


def _whole_copy(artifacts: Artifacts, code: str) -> bytes | None:
    for path in artifacts.paths(folder_of(code)):
        try:
            file = File(path=path, crc32=int(path.partition("-")[0]))
            return artifacts.read(folder_of(code), file)
        except (DamagedFile, ValueError):
            continue
    return None
