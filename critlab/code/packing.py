"""From a folder on the submitter's machine to a snapshot."""

import os
import stat
import subprocess
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from critlab import limits
from critlab.code.archive import (
    DIFF_CHARACTERS,
    ORIGIN,
    Origin,
    Snapshot,
    SourceFile,
    check_path,
    check_sizes,
)
from critlab.errors import InvalidInput
from critlab.spec import RunSpec, StudySpec
from critlab.spec.files import read_mapping

# Secrets, the service's own data, and what tools leave behind.
_NEVER = GitIgnoreSpec.from_lines(
    [
        *(".env", ".env.*", ".envrc", "critlab-data", "critlab.token", ORIGIN),
        *(".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store", ".*.swp", "*~"),
        *(".mypy_cache", ".pytest_cache", ".ruff_cache"),
    ]
)
# These mark a virtual environment and a data folder, whatever their names.
_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "critlab.db")
_SPEC_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
_SPEC_BYTES = 64 * 2**10

Rules = tuple[tuple[Path, GitIgnoreSpec], ...]  # each .gitignore with its folder, nearest first


def pack(folder: Path, spec_file: Path | None = None) -> bytes:
    """The folder as `POST /code` takes it."""
    return collect(folder, spec_file).to_zip()


def collect(folder: Path, spec_file: Path | None = None) -> Snapshot:
    if not folder.is_dir():
        fix = "Name the folder that holds the code, relative to the spec file."
        raise InvalidInput(f"{folder} is not a folder.", fix, field="code")
    folder, spec_file = folder.resolve(), spec_file and spec_file.resolve()
    try:
        found = (
            path
            for path in _files(folder, (), frozenset(), ask_git=True)
            if path.resolve() != spec_file and not _is_spec(path)
        )
        paths = {
            path.relative_to(folder).as_posix(): path
            for path in islice(found, 2 * limits.CODE_FILES)
        }
        check_sizes({name: path.stat().st_size for name, path in paths.items()})
        files = {}
        for name, path in paths.items():
            check_path(name)
            files[name] = SourceFile(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
    except OSError as error:
        cause = f"{error.filename} cannot be read: {error.strerror}."
        raise InvalidInput(cause, "Mend that, or list it in .gitignore.", field="code") from None
    return Snapshot(files, _origin(folder, files))


def _files(folder: Path, rules: Rules, above: frozenset[Path], ask_git: bool) -> Iterator[Path]:
    """Links are followed, since what they point to will not be on the worker."""
    if (real := folder.resolve()) in above:
        return
    listed = _git_paths(folder, "ls-files", "-co", "--exclude-standard") if ask_git else []
    if listed:
        parents = {parent for name in listed for parent in Path(name).parents} - {Path()}
        marked = {parent for parent in parents if _is_marked(folder / parent)}
        entries = [folder / name for name in listed if marked.isdisjoint(Path(name).parents)]
    else:  # there is no git here, or it ignores this whole folder
        if (ignore := folder / ".gitignore").is_file():
            lines = ignore.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            rules = ((folder, GitIgnoreSpec.from_lines(lines)), *rules)
        entries = [path for path in sorted(folder.iterdir()) if not _is_ignored(path, rules)]
    for path in entries:
        names = (str(path.relative_to(folder)), os.path.basename(os.path.realpath(path)))
        if any(map(_NEVER.match_file, names)):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not _is_marked(path):
            is_own_tree = path.is_symlink() or (path / ".git").exists()
            yield from _files(path, rules, above | {real}, ask_git=is_own_tree)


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
        keys = {str(key).lower() for key in read_mapping(path)}
    except InvalidInput:
        return False
    is_study = {"methods", "envs"} <= keys <= set(StudySpec.model_fields)
    is_run = {"code", "env"} <= keys <= set(RunSpec.model_fields)
    return is_study or is_run


def _origin(folder: Path, packed: Collection[str]) -> Origin:
    tracked = set(_git_paths(folder, "ls-files"))
    commit = _git(folder, "rev-parse", "--verify", "HEAD").strip()
    if not tracked or not commit:
        return Origin()
    diff = ("diff", "--relative", "--no-renames", "--no-color", "--no-ext-diff", "HEAD")
    # Only of what is packed, so that a tracked .env does not leave by way of its diff.
    changed = [name for name in _git_paths(folder, *diff, "--name-only") if name in packed]
    text = _git(folder, *diff, "--", *changed) if changed else ""
    text += _git(folder, *diff, "--diff-filter=D", "--irreversible-delete")
    if len(text) > DIFF_CHARACTERS:
        text = text[: DIFF_CHARACTERS - 100] + "\n[The rest is cut. The snapshot is whole.]\n"
    untracked = sorted(name for name in packed if name not in tracked)
    return Origin(commit=commit, diff=text, untracked=untracked)


def _git_paths(folder: Path, *arguments: str) -> list[str]:
    output = _git(folder, *arguments, "-z", errors="surrogateescape")
    return list(dict.fromkeys(filter(None, output.split("\0"))))


def _git(folder: Path, *arguments: str, errors: str = "replace") -> str:
    """Its output, or nothing where there is no git or no repository."""
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors=errors)
