"""Importing a user's code from its folder."""

import functools
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType


def import_source(source: str, folder: Path) -> ModuleType:
    """A file of the folder, or else a module by name. The folder's own packages come first."""
    is_file = source.endswith(".py")
    roots = [folder, folder / "src"]
    roots = [(folder / source).parent, *roots] if is_file else roots
    new = (str(each) for each in roots if each.is_dir() and str(each) not in sys.path)
    sys.path[:0] = dict.fromkeys(new)
    return _import_file(Path(source), folder) if is_file else importlib.import_module(source)


def _import_file(file: Path, folder: Path) -> ModuleType:
    path, parts = folder / file, file.with_suffix("").parts
    if len(parts) > 1 and path.with_name("__init__.py").is_file():  # its package is set up first
        in_src = parts[0] == "src" and not (folder / "src/__init__.py").is_file()
        return importlib.import_module(".".join(parts[1:] if in_src else parts))
    name = ".".join(parts)
    # A file called random.py must not replace that module.
    while (known := sys.modules.get(name)) and getattr(known, "__file__", None) != str(path):
        name = f"critlab_own_{name}"
    if known:
        return known
    found = importlib.util.spec_from_file_location(name, path)
    assert found
    assert found.loader
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


class OtherFolder:
    """Within it, a second folder of code takes the working directory's place.

    An agent and its task may come from two versions of one project, whose modules have the same
    names. Each then imports its own modules, and opens its own files.
    """

    def __init__(self, folder: Path) -> None:
        self._here, self._there = _Folder(Path.cwd()), _Folder(folder)
        outer = str(self._here.path)
        self._there.search = [each for each in sys.path if not _is_users(each or outer, outer)]

    def __enter__(self) -> None:
        self._here.leave()
        self._there.enter()

    def __exit__(self, *_: object) -> None:
        self._there.leave()
        self._here.enter()


other_folder = functools.cache(OtherFolder)  # so that a run's tasks share their modules


class _Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.search: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._loaded = 0  # how many modules there were when these were last looked for

    def enter(self) -> None:
        os.chdir(self.path)
        sys.path[:] = self.search
        sys.modules.update(self._modules)

    def leave(self) -> None:
        self.search = sys.path.copy()
        if self._loaded != len(sys.modules):
            self._loaded = len(sys.modules)
            self._modules = {k: v for k, v in sys.modules.copy().items() if self._holds(k, v)}
        for name in self._modules:
            sys.modules.pop(name, None)

    def _holds(self, name: str, module: ModuleType) -> bool:
        found = getattr(module, "__dict__", {}).get("__spec__")
        if not found or name.partition(".")[0] in ("critlab", "__main__"):
            return False
        place = found.origin or next(iter(found.submodule_search_locations or ()), "")
        return _is_users(place, str(self.path))


def _is_users(path: str, folder: str) -> bool:
    """Whether it lies in the folder, and not in a virtual environment there."""
    return f"{path}/".startswith(f"{folder}/") and "site-packages" not in path[len(folder) :]
