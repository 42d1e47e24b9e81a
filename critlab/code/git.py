"""What git knows of a folder."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path

from critlab.code.archive import DIFF_CHARACTERS, Origin
from critlab.code.secrets import without_secret_changes
from critlab.errors import InvalidInput

_DIFF = ("diff", "--relative", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
_PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")


def unignored(folder: Path) -> list[str]:
    """Nothing where there is no git or no repository, or git ignores the whole folder."""
    return _paths(folder, "ls-files", "-co", "--exclude-standard")


def origin(folder: Path, packed: Collection[str], is_exempt: Callable[[str], bool]) -> Origin:
    tracked = set(_paths(folder, "ls-files"))
    commit = tracked and _git(folder, "rev-list", "--ignore-missing", "-1", "HEAD", "--").strip()
    if not commit:
        return Origin()
    diff = (*_DIFF, *_PREFIXES, "HEAD")
    # Only of what is packed, so that a tracked .env does not leave by way of its diff.
    changed = [name for name in _paths(folder, *diff, "--name-only") if name in packed]
    text = _git(folder, *diff, "--", *changed) if changed else ""
    text += _git(folder, *diff, "--diff-filter=D", "--irreversible-delete")
    text = without_secret_changes(text, is_exempt)
    if len(text) > DIFF_CHARACTERS:
        whole_lines = text[: DIFF_CHARACTERS - 100].rpartition("\n")[0]
        text = f"{whole_lines}\n[The rest is cut. The snapshot is whole.]\n"
    return Origin(commit, text, sorted(name for name in packed if name not in tracked))


def _paths(folder: Path, *arguments: str) -> list[str]:
    output = _git(folder, *arguments, "-z", errors="surrogateescape")
    return list(dict.fromkeys(filter(None, output.split("\0"))))


def _git(folder: Path, *arguments: str, errors: str = "replace") -> str:
    """A repository that git cannot read is an error: what it ignores must not be sent."""
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *arguments]
    in_english = {**os.environ, "LC_ALL": "C"}
    try:
        done = subprocess.run(command, cwd=folder, env=in_english, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    if done.returncode and b"not a git repository (or any" not in done.stderr:
        said = done.stderr.decode(errors="replace").strip()
        raise InvalidInput(f"git cannot say what {folder} ignores. It says: {said}", field="code")
    return done.stdout.decode(errors=errors)
