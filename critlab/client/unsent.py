"""Journals that a script left behind, because it was killed or the service was away."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from critlab.client.delivery import Delivery, Warnings
from critlab.client.journal import PREFIX, QUIET_SECONDS, SUFFIX, Entry, Journal
from critlab.client.transport import Transport, route
from critlab.errors import Conflict, CritlabError, NotFound, Unavailable
from critlab.wording import plural

_IDENTITY = ("study", "method", "env", "seed", "config")


class Contents(NamedTuple):
    opened: Entry
    sent: int  # the bytes of it that the service has
    first_step: int
    last_step: int
    points: int
    names: set[str]


def send_left_behind(api: Transport, own: Journal, warn: Warnings) -> None:
    """Before a run starts, so that it finds the run that it resumes with all its points."""
    request = own.header["request"]
    with contextlib.ExitStack() as held:
        paths = set(own.path.parent.glob(f"{PREFIX}*{SUFFIX}")) - {own.path}
        for journal in _taken_over(paths, held, []):
            theirs = journal.header["request"]
            is_resumed = request["resume"] and all(theirs[k] == request[k] for k in _IDENTITY)
            if journal.may_be_in_use() and not is_resumed:
                continue
            if journal.header["url"] != api.url and theirs["study"] != request["study"]:
                warn(f"{journal.path} has points for {journal.header['url']}: `critlab import` it.")
                continue
            try:
                delivery = _replay(api, journal, warn, None)
                sent = f"{plural(delivery.sent_points, 'point')} of run {delivery.opened['run']}"
                if delivery.sent_points:
                    warn(f"Sent {sent}, which an earlier job had left in {journal.path.name}.")
            except Unavailable:
                raise
            except CritlabError as error:
                warn(f"{journal.path} is left for `critlab import`: {error}")


def import_journals(
    api: Transport, paths: list[Path], labels: Mapping[str, Any], preview: bool
) -> dict[str, Any] | None:
    """Answers as an import or its preview does, if there is a journal among the paths.

    Logs beside it are left, since they may well be of the same run. `labels` are for runs that the
    service lacks.
    """
    if not (journals := _find(paths)):
        return None
    notices: list[str] = []
    runs, ids, points = [], [], 0
    given = {name: value for name, value in labels.items() if value is not None}
    with contextlib.ExitStack() as held:
        for journal in _taken_over(journals, held, notices):
            if journal.may_be_in_use():
                wait = f"Import it once it has been quiet for {QUIET_SECONDS} s."
                notices.append(f"{journal.path} may be in use on {journal.header['host']}. {wait}")
            elif preview:
                runs.append(_previewed(journal, given))
            else:
                delivery = _replay(api, journal, Warnings(), given)
                ids.append(delivery.opened["run"])
                points += delivery.sent_points
                notices.append(f"{journal.path.name} has joined run {ids[-1]} for good.")
    if not (ids or runs):
        raise Conflict(" ".join(notices))
    if not all(map(_is_journal, paths)):
        notices.append("Only unsent points were read. Once they are gone, import any other logs.")
    if preview:
        return {"runs": runs, "notices": notices}
    found = {"id": None, "study_id": api.get(route("runs", ids[-1]))["study_id"], "points": points}
    return {**found, "run_ids": list(dict.fromkeys(ids)), "already_there": 0, "notices": notices}


def _find(paths: Iterable[Path]) -> list[Path]:
    """The journals among these files, and anywhere in these folders."""
    found: list[Path] = []
    for path in paths:
        inside = (Path(inner, name) for inner, _, names in os.walk(path) for name in names)
        found += filter(_is_journal, inside if path.is_dir() else [path])
    return list(dict.fromkeys(each.resolve() for each in found))


def _is_journal(path: Path) -> bool:
    return path.name.startswith(PREFIX) and path.name.endswith(SUFFIX)


def _taken_over(
    paths: Iterable[Path], held: contextlib.ExitStack, notices: list[str]
) -> Iterator[Journal]:
    """Oldest first, since a later job may resume an earlier one. One is open at a time."""
    began = {}
    for path in paths:
        try:
            with contextlib.closing(Journal.take_over(path)) as journal:
                began[path] = journal.header["began"]
        except CritlabError as error:
            notices.append(str(error))
    for path in sorted(began, key=began.__getitem__):
        try:
            journal = Journal.take_over(path)
        except CritlabError as error:
            notices.append(str(error))
            continue
        held.callback(journal.close)
        yield journal
        journal.close()


def _replay(
    api: Transport, journal: Journal, warn: Warnings, labels: Mapping[str, Any] | None
) -> Delivery:
    """Only an import, which gives `labels`, makes a run again that the service no longer has."""
    contents, delivery = _contents(journal), Delivery(api, journal, warn)
    if contents.opened and _exists(api, contents.opened["run"], must=labels is None):
        delivery.opened = contents.opened
        delivery.pass_over(contents.sent)
    else:
        if contents.opened:  # the old key would give the id of the run that is gone
            journal.header["key"] += f"-{contents.opened['run']}"
        delivery.open({**journal.header["request"], **(labels or {})}, reaches=contents.last_step)
    delivery.query = {"late": delivery.opened["attempt"]}
    while delivery.has_more():
        delivery.send()
    if delivery.end or not journal.header["is_part"]:
        delivery.finish()
    journal.remove()
    return delivery


def _exists(api: Transport, run: str, must: bool) -> bool:
    try:
        return bool(api.get(route("runs", run)))
    except NotFound:
        if must:
            raise
        return False


def _contents(journal: Journal) -> Contents:
    opened, sent, points, names = journal.header.get("opened", {}), 0, 0, set()
    first, last = None, 0
    for entry in journal.scan():
        if "values" in entry:
            step = entry["step"]
            first, last = step if first is None else min(first, step), max(last, step)
            points += len(entry["values"])
            names.update(entry["values"])
        elif "run" in entry:
            opened, sent = entry, 0
        else:
            sent = entry.get("sent", sent)
    return Contents(opened, sent, first or 0, last, points, names)


def _previewed(journal: Journal, labels: Mapping[str, Any]) -> dict[str, Any]:
    contents = _contents(journal)
    request = {**journal.header["request"], **({} if contents.opened else labels)}
    score = next((name for name in ("eval/return", "train/return") if name in contents.names), None)
    return {
        **{name: request[name] for name in ("name", "method", "env", "seed")},
        **{name: getattr(contents, name) for name in ("first_step", "last_step", "points")},
        "files": [journal.path.name],
        "score": score,
        "score_column": score,
        "step_column": "step",
        "already_there": False,
    }
