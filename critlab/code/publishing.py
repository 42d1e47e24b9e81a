"""A snapshot on its way out. One that an earlier release stored was never checked for keys."""

from critlab.artifacts import Artifacts
from critlab.code import secrets, storage
from critlab.code.archive import Snapshot
from critlab.errors import Conflict


class Withheld(Conflict):
    pass


def publishable(artifacts: Artifacts, code: str) -> bytes:
    """Its zip, unless that holds a credential or was deleted."""
    if storage.is_deleted(artifacts, code):
        raise Withheld(f"The code {code[:12]} was deleted.")
    data = storage.fetch(artifacts, code)
    if where := secrets.first_secret(Snapshot.from_zip(data)):
        fix = f"`critlab delete-code {code[:12]}` removes it from the service."
        raise Withheld(f"The code {code[:12]} is withheld: {where}", fix)
    return data
