"""Finds credentials in code, diffs and specs. No message ever repeats one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from critlab.code.archive import Snapshot
from critlab.code.containers import Uncheckable, Unpacker
from critlab.code.secret_rules import VARIABLE, Rule, rules
from critlab.errors import InvalidInput, Problem

PRAGMA = "pragma: allowlist secret"
NOT_SECRET = ".not-secret"  # lists, as a .gitignore does, the files that are sent unchecked
MASK = "[secret]"

_CREDENTIAL_FILES = GitIgnoreSpec.from_lines(
    [
        *(".env", ".env.*", ".envrc", "critlab.token", ".netrc", "_netrc", ".pgpass", ".my.cnf"),
        *(".git-credentials", ".pypirc", ".npmrc", ".htpasswd", ".vault-token", ".*_history"),
        *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".s3cfg", ".boto", ".databrickscfg"),
        *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "!id_*.py"),
        *("*.pem", "*.ppk", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.keytab", "*.kdbx"),
        *("kaggle.json", "rclone.conf", "client_secret*.json", ".comet.config"),
        *("application_default_credentials.json", "**/.docker/config.json"),
        *(
            "**/.config/gcloud",
            "**/.config/gh",
            "**/*huggingface/*token",
            "**/*huggingface/*tokens",
        ),
    ]
)
# Patterns see this much around a hint, so that a long line takes no longer than many short ones.
_BEFORE, _STRIDE, _AFTER = 300, 300, 900
_PART, _MARGIN = 2**20, 4 * _AFTER
_REST = re.compile(r"[\w.+/=-]+", re.ASCII)
_NAMED = 10
_USE_THE_WORKER = "Set it in the worker's environment, which scripts inherit."


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def is_credential_file(path: str) -> bool:
    return _CREDENTIAL_FILES.match_file(path.lower())


def exemptions(listing: bytes) -> Callable[[str], bool]:
    """Tells which paths the content of a .not-secret file names."""
    lines = listing.decode("utf-8-sig", errors="replace").splitlines()
    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except ValueError as error:
        raise InvalidInput(f"{NOT_SECRET}: {error}.", "Write it as a .gitignore.") from None


def check_snapshot(snapshot: Snapshot) -> None:
    found = [*islice(_problems(snapshot), _NAMED)]
    if without_secret_changes(snapshot.origin.diff, _exempt(snapshot)) != snapshot.origin.diff:
        found.append(Problem("code", "Its diff holds a key.", "`critlab submit` leaves that out."))
    if found:
        raise InvalidInput.of(found)


def first_secret(snapshot: Snapshot) -> str | None:
    """A sentence that says where its files hold one."""
    return next((problem.cause for problem in _problems(snapshot)), None)


def check_spec(spec: Any, field: str = "") -> None:
    """Refuse a key in a command or in any setting, since every reader sees those."""
    if isinstance(spec, Mapping):
        if PRAGMA in str(spec.get("command", "")):
            return
        for name, value in spec.items():
            inner = f"{field}.{name}".lstrip(".")
            if not isinstance(value, str):
                check_spec(value, inner)
            elif found := next(_in_setting(str(name), value), None):
                fix = f"If it is no secret, end the method's command with `# {PRAGMA}`, in quotes."
                cause = f"This holds what looks like {found.kind}, which every reader would see."
                raise InvalidInput(cause, f"{_USE_THE_WORKER} {fix}", field=inner)
    elif isinstance(spec, (list, tuple)):
        for index, value in enumerate(spec):
            check_spec({index: value}, field)


def masked(value: Any, name: str = "") -> Any:
    """Any JSON value, with each key in its texts replaced."""
    if isinstance(value, Mapping):
        is_exempt = PRAGMA in str(value.get("command", ""))
        return value if is_exempt else {k: masked(each, str(k)) for k, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(each, name) for each in value]
    if not isinstance(value, str):
        return value
    parts, done = [], 0
    for found in sorted(_in_setting(name, value)):
        parts += [value[done : found.start], MASK] if found.start >= done else []
        done = max(done, found.end)
    return "".join([*parts, value[done:]])


def without_secret_changes(diff: str, is_exempt: Callable[[str], bool] = lambda _: False) -> str:
    """A file's changes go whole, since a private key's later lines look like nothing."""
    sections = re.split(r"(?m)^(?=diff --git )", diff)
    for index, section in enumerate(sections):
        head = section.partition("\n")[0]
        path = head.rpartition(" b/")[2] if head.startswith("diff --git ") else ""
        is_secret = (is_credential_file(path) and "\n@@" in section) or any(_unexcused(section))
        if is_secret and not is_exempt(path):
            sections[index] = f"{head if path else ''}\n[Left out: these changes hold a key.]\n"
    return "".join(sections)


def _exempt(snapshot: Snapshot) -> Callable[[str], bool]:
    listing = snapshot.files.get(NOT_SECRET)
    return exemptions(listing.content if listing else b"")


def _problems(snapshot: Snapshot) -> Iterator[Problem]:
    is_exempt, unpacker = _exempt(snapshot), Unpacker()
    for path, file in sorted(snapshot.files.items()):
        if is_exempt(path):
            continue
        try:
            yield from _problems_in([path], file.content, unpacker)
        except Uncheckable as error:
            fix = f"List it under `exclude`, or in {NOT_SECRET} if it holds no secret."
            yield Problem("code", f"{path} {error}, so it cannot be checked for keys.", fix)
            return


def _problems_in(paths: list[str], content: bytes, unpacker: Unpacker) -> Iterator[Problem]:
    """`paths` are those of a file of the snapshot, and of each file within the last."""
    own, *archives = [masked(path[:_AFTER]) for path in reversed(paths) if path]
    within = "".join(f" in {each}" for each in archives)
    listing = f"list {paths[0] if paths[1:] else 'the file'} in {NOT_SECRET}"
    name = paths[-1] or os.path.splitext(paths[-2])[0]  # as .netrc.gz holds a .netrc
    if (content or not archives) and is_credential_file(name.removeprefix("./")):
        fix = f"Leave it out. If it is no secret, {listing}."
        yield Problem("code", f"{own}{within} is a credential file.", fix)
        return
    found_inside = False
    for path, member in unpacker.members(content, depth=len(paths) - 1):
        for problem in _problems_in([*paths, path], member, unpacker):
            found_inside = True
            yield problem
    fix = f"{_USE_THE_WORKER} If it is no secret, end the line with `# {PRAGMA}`, or {listing}."
    for line, kind in () if found_inside else _lines_with_keys(content):
        yield Problem("code", f"{own}:{line}{within} holds what looks like {kind}.", fix)


def _lines_with_keys(content: bytes) -> list[tuple[int, str]]:
    # Keys are ASCII. So this reads them in any encoding, UTF-16 included.
    text = content.replace(b"\0", b"").decode("latin-1")
    kinds: dict[int, str] = {}
    for found in islice(_unexcused_by_parts(text), _NAMED):
        kinds.setdefault(text.count("\n", 0, found.start) + 1, found.kind)
    return sorted(kinds.items())


def _unexcused_by_parts(text: str) -> Iterator[Finding]:
    """A search makes copies of its text, and an unpacked file may be very large."""
    for first in range(0, len(text), _PART):
        offset = max(first - _MARGIN, 0)
        for start, end, kind in _unexcused(text[offset : first + _PART + _MARGIN]):
            if first <= offset + start < first + _PART:
                yield Finding(offset + start, offset + end, kind)


def _unexcused(text: str) -> Iterator[Finding]:
    for found in _find(text, rules()):
        previous, _, own = text[max(found.start - _AFTER, 0) : found.start].rpartition("\n")
        line = own + text[found.start : found.end + _AFTER].partition("\n")[0]
        is_announced = "pragma: allowlist nextline secret" in previous.rpartition("\n")[2]
        if PRAGMA not in line and not is_announced:
            yield found


def _in_setting(name: str, value: str) -> Iterator[Finding]:
    """Its name counts too, as in {api_key: ...}."""
    prefix = f"{name}="
    for found in _find(prefix + value, [*rules(), VARIABLE]):
        start, end = (max(each - len(prefix), 0) for each in found[:2])
        if found.kind == "a private key":
            end = len(value)
        yield Finding(start, end, found.kind)


def _find(text: str, applied: Iterable[Rule]) -> Iterator[Finding]:
    # One byte for each character, so that lower case moves nothing.
    lower = text.encode("ascii", errors="replace").lower().decode()
    for rule in applied:
        for hint in rule.hints:
            at = lower.find(hint)
            while at >= 0:
                yield from _near(text, at, rule)
                at = lower.find(hint, at + _STRIDE)


def _near(text: str, at: int, rule: Rule) -> Iterator[Finding]:
    for pattern in rule.patterns:
        for found in pattern.finditer(text, max(at - _BEFORE, 0), at + _AFTER):
            if rule.is_key(found):
                start, end = found.span("key" if found.groupdict().get("key") else 0)
                if found[0].startswith("://"):
                    start, end = found.span(1)
                rest = _REST.match(text, end, end + _AFTER)  # a pattern may stop inside its key
                yield Finding(start, rest.end() if rest else end, rule.kind)
