"""Every Python of a run loads this first. It makes the snapshot's own code the code that runs.

It is written for any Python 3 that a script may bring, and imports nothing of critlab.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STANDARD = os.path.dirname(os.path.abspath(os.__file__))


class SnapshotFirst:
    """Stands before every other finder, such as those that editable installs add."""

    def __init__(self, folder: str, roots: list[str], deeper: dict[str, str]) -> None:
        """`deeper` gives the folder of each package that lies under none of the `roots`."""
        self._folder, self._roots, self._deeper = os.path.join(folder, ""), roots, deeper

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None or name == "critlab" or name in sys.builtin_module_names:
            return None
        found = PathFinder.find_spec(name, [*filter(self._is_own, sys.path), *self._roots])
        if found and found.loader and not self._is_standard(name):
            return found
        if name in self._deeper:
            found = PathFinder.find_spec(name, [self._deeper[name]])
        return found if found and _has_code(found) and self._is_in_a_live_folder(name) else None

    def _is_own(self, path: object) -> bool:
        return os.path.join(os.path.abspath(str(path)), "").startswith(self._folder)

    def _is_standard(self, name: str) -> bool:
        folders = [_STANDARD, os.path.join(_STANDARD, "lib-dynload")]
        return PathFinder.find_spec(name, folders) is not None

    def _is_in_a_live_folder(self, name: str) -> bool:
        """Whether the other finders would take it from somebody's checkout."""
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        found = next(filter(None, (each.find_spec(name, None) for each in others)), None)
        places = [*(found.submodule_search_locations or [found.origin or ""])] if found else []
        return any(
            os.path.isabs(place)
            and not (self._is_own(place) or place.startswith(_STANDARD) or "-packages" in place)
            for place in places
        )


def _has_code(found: ModuleSpec) -> bool:
    """A folder with no __init__.py may be a package, or only hold logs, as wandb/ does."""
    folders = found.submodule_search_locations or []
    return bool(found.loader) or any(n.endswith(".py") for f in folders for n in os.listdir(f))


def _put_first(folder: str, roots: list[str], deeper: dict[str, str]) -> None:
    """On the path they follow the standard library, which a file such as random.py would break."""
    installed = (number for number, each in enumerate(sys.path) if each.endswith("-packages"))
    position = next(installed, len(sys.path))
    sys.path[position:position] = roots
    sys.meta_path.insert(0, SnapshotFirst(folder, roots, deeper))


def _report(file: str) -> None:
    """Tell the worker which Python this is, so that it can record the versions."""
    version = ".".join(map(str, sys.version_info[:3]))
    script = os.path.abspath(getattr(sys, "argv", [""])[0])
    line = json.dumps({"python": {"version": version, "path": sys.path, "script": script}})
    try:
        with open(file, "ab", buffering=0) as points:
            points.write(line.encode() + b"\n")
    except OSError:
        return  # the run has ended, or its disk is full


def _load_the_pythons_own() -> None:
    """This file hides any other of its name, which Debian and some clusters have."""
    here = os.path.dirname(os.path.abspath(__file__))
    found = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != here])
    if found and found.loader:
        from importlib.util import module_from_spec

        found.loader.exec_module(module_from_spec(found))


if __name__ == "sitecustomize":
    _load_the_pythons_own()
    if "CRITLAB_SNAPSHOT" in os.environ:
        _report(os.environ.get("CRITLAB_POINTS_FILE", ""))
        _put_first(**json.loads(os.environ["CRITLAB_SNAPSHOT"]))
