"""From a folder on the submitter's machine to a snapshot."""

from __future__ import annotations

import logging
import os
import re
import stat
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from critlab import limits
from critlab.code import git, secrets
from critlab.code.archive import ORIGIN, Snapshot, SourceFile, check_path, check_sizes
from critlab.errors import InvalidInput
from critlab.spec_text import read_mapping

log = logging.getLogger("critlab")

# critlab's own data, and what tools leave behind.
_NEVER = GitIgnoreSpec.from_lines(
    [
        *("critlab-data", "critlab-unsent-*", ORIGIN),
        *(".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store", ".*.swp", "*~"),
        *(".mypy_cache", ".pytest_cache", ".ruff_cache"),
    ]
)
# These mark a virtual environment and a data folder, whatever their names.
_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "critlab.db")
_SPEC_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
_SPEC_BYTES = 64 * 2**10
# The light client has no StudySpec to ask. A test holds this to it.
STUDY_FIELDS = frozenset(
    {"name", "code", "exclude", "methods", "envs", "seeds", "base", "grid", "tune", "settle"}
    | {"objective", "priority", "reuse"}
)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_NAMED = 20

Rules = tuple[tuple[Path, GitIgnoreSpec], ...]  # each .gitignore with its folder, nearest first


def pack(folder: Path, spec_file: Path | None = None, exclude: Sequence[str] = ()) -> bytes:
    """The folder as `POST /code` takes it."""
    return collect(folder, spec_file, exclude).to_zip()


def collect(folder: Path, spec_file: Path | None = None, exclude: Sequence[str] = ()) -> Snapshot:
    """It warns of what will be missing on the worker, and refuses a file that holds a key."""
    if not folder.is_dir():
        fix = "Name the folder that holds the code, relative to the spec file."
        raise InvalidInput(f"{folder} is not a folder.", fix, field="code")
    folder, spec_file = folder.resolve(), spec_file and spec_file.resolve()
    try:
        walk = _Walk(folder, exclude)
        found = (
            path for path in walk.files() if path.resolve() != spec_file and not _is_spec(path)
        )
        paths = {walk.name(path): path for path in islice(found, 2 * limits.CODE_FILES)}
        _warn("Credential files are not sent", walk.credentials)
        check_sizes({name: path.stat().st_size for name, path in paths.items()})
        files = {}
        for name, path in paths.items():
            check_path(name)
            files[name] = SourceFile(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
    except OSError as error:
        cause = f"{error.filename} cannot be read: {error.strerror}."
        raise InvalidInput(cause, "Mend that, or list it under `exclude`.", field="code") from None
    fetch = "`git submodule update --init --recursive` fetches them."
    _warn("These submodules are empty", walk.empty_submodules, fetch)
    pointers = [name for name, file in files.items() if file.content.startswith(_LFS_POINTER)]
    _warn("These are Git LFS pointers, not the files", pointers, "`git lfs pull` fetches them.")
    snapshot = Snapshot(files, git.origin(folder, files, walk.is_no_secret))
    secrets.check_snapshot(snapshot)
    return snapshot


class _Walk:
    """Links are followed, since what they point to will not be on the worker."""

    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root = root
        try:
            self._excluded = GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", x) for x in exclude)
        except ValueError as error:
            raise InvalidInput(f"{error}.", "Write it as in .gitignore.", field="exclude") from None
        listing = root / secrets.NOT_SECRET
        self.is_no_secret = secrets.exemptions(listing.read_bytes() if listing.is_file() else b"")
        self.credentials: list[str] = []
        self.empty_submodules: list[str] = []

    def name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def files(self) -> Iterator[Path]:
        for path in self._inside(self._root, (), frozenset(), ask_git=True):
            name = self.name(path)
            if self._is_credential(path) and not self.is_no_secret(name):
                self.credentials.append(name)
            else:
                yield path

    def _is_credential(self, path: Path) -> bool:
        """Also by where a link leads, apart from the folders that the code itself lies in."""
        real = path.resolve()
        target = real.relative_to(os.path.commonpath([real, self._root])).as_posix()
        return any(map(secrets.is_credential_file, {self.name(path), target}))

    def _inside(
        self, folder: Path, rules: Rules, above: frozenset[Path], ask_git: bool
    ) -> Iterator[Path]:
        if (real := folder.resolve()) in above:
            return
        listed = git.unignored(folder) if ask_git else []
        if listed:
            parents = {parent for name in listed for parent in Path(name).parents} - {Path()}
            marked = {parent for parent in parents if _is_marked(folder / parent)}
            entries = [folder / name for name in listed if marked.isdisjoint(Path(name).parents)]
        else:
            if (ignore := folder / ".gitignore").is_file():
                lines = ignore.read_text(encoding="utf-8-sig", errors="replace").splitlines()
                rules = ((folder, GitIgnoreSpec.from_lines(lines)), *rules)
            entries = [path for path in sorted(folder.iterdir()) if not _is_ignored(path, rules)]
        for path in entries:
            names = (str(path.relative_to(folder)), os.path.basename(os.path.realpath(path)))
            is_excluded = _is_ignored(path, ((self._root, self._excluded),))
            if is_excluded or any(map(_NEVER.match_file, names)):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not _is_marked(path):
                if listed and not path.is_symlink() and not any(path.iterdir()):
                    self.empty_submodules.append(self.name(path))  # git lists no other folder
                is_own_tree = path.is_symlink() or (path / ".git").exists()
                yield from self._inside(path, rules, above | {real}, ask_git=is_own_tree)


def _warn(what: str, names: list[str], fix: str = "") -> None:
    if names:
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        log.warning("critlab: %s", f"{what}: {', '.join(names[:_NAMED])}{more}. {fix}".strip())


def _is_marked(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _FOLDER_MARKS)


def _is_ignored(path: Path, rules: Rules) -> bool:
    for folder, patterns in rules:
        name = path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")
        if (ignored := patterns.check_file(name).include) is not None:
            return ignored
    return False


def _is_spec(path: Path) -> bool:
    """Whether it is a study, or a run of own code, and not a script's own configuration."""
    if path.suffix.lower() not in _SPEC_SUFFIXES or path.stat().st_size > _SPEC_BYTES:
        return False
    if not any(word in path.read_bytes().lower() for word in (b"methods", b"agent", b"command")):
        return False
    try:
        given = {str(key).lower(): value for key, value in read_mapping(path).items()}
    except InvalidInput:
        return False
    is_study = {"methods", "envs"} <= given.keys() <= STUDY_FIELDS
    method = given.get("command", given.get("agent"))
    is_run = all(isinstance(each, str) for each in (given.get("code"), given.get("env"), method))
    return is_study or is_run
