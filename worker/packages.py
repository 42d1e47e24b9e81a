"""The versions that a worker reports, by which a finished run is judged fit for reuse."""

import hashlib
import subprocess
import sys

from critlab.records import package_versions
from critlab.store.packages import EVERYTHING

_LIST = """
from importlib.metadata import distributions
print(sorted(f"{each.metadata['Name']} {each.version}" for each in distributions()))
"""


def reported_versions(runs_code: bool, python: str | None) -> dict[str, str]:
    """Users' code may import anything: an agent from this Python, a command from `python`."""
    if not runs_code:
        return package_versions()
    programs = dict.fromkeys([sys.executable, python or sys.executable])
    listed = [subprocess.run([each, "-c", _LIST], capture_output=True) for each in programs]
    if any(each.returncode for each in listed):
        return package_versions()
    digest = hashlib.sha256(b"".join(each.stdout for each in listed)).hexdigest()
    return package_versions() | {EVERYTHING: digest[:16]}
