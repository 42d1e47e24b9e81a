"""What sets a method's runs apart besides their seeds. Runs that differ are never pooled unasked.

A tracker's parameters are settings, since the script declared them. Anything else that is fixed
within each run and differs among them may as well be a result or a note, so it is a question.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import Account, listing
from critlab.importers.assembly.merging import Merged
from critlab.importers.assembly.trainings import Training
from critlab.importers.cells import shortened
from critlab.importers.log import Question
from critlab.importers.tables import label_names
from critlab.importers.tables.columns import is_number
from critlab.importers.tables.setting_columns import is_an_outcome

# These match a name's words, with a space before each.
_BOOKKEEPING = re.compile(
    r"(seed|dir|path| (folder|file|url|device|gpu|cuda|host|ip|port|pid|job|run|trial|time"
    r"|timestamp|date|token))( ?(name|id|idx|index))?$"
)
_IDENTIFIER = re.compile(r"(name| id| uuid| tag)$")  # a setting if runs share it, as a map's name
_OF_ONE_RUN = re.compile(r" at 0x|^[./~]|seed|\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d:\d\d", re.IGNORECASE)


class Said(NamedTuple):
    """What the files of one run say."""

    file: str
    score: str  # the name of its score, if that is no usual one and so may be a method's
    values: dict[str, str]
    declared: set[str]  # the names that are a tracker's parameters
    told: list[str]  # those that --settings names
    metrics: set[str]  # the names that are surely results


def said_of(training: Training, merged: Merged) -> Said:
    mapping = training.logs[0].mapping
    score = merged.score.metric if merged.score else ""
    is_usual = is_an_outcome(score) or mapping.given.value_column or mapping.given.train_column
    said = Said(training.logs[0].file, "" if is_usual else score, {}, set(), [], {score})
    for name in training.names:
        said.values.update(paths.settings_in(name))
    for name in mapping.columns("ignore", said.values):
        del said.values[name]
    for name, (_, values) in merged.metrics.items():
        if is_an_outcome(name) or (values != values[0]).any():
            said.metrics.add(name)
        elif len(values) > 1:
            said.values[name] = f"{values[0]:.{12 if values[0].is_integer() else 6}g}"
    for log in training.logs:
        said.values.update({name: " ".join(text.split()) for name, text in log.parameters.items()})
        said.declared.update(log.parameters if log.kind == "tracker" else ())
    said.told.extend(mapping.columns("settings", said.values))
    return said


def settings_of(
    runs: Sequence[Said], groups: Iterable[Hashable], account: Account
) -> list[dict[str, str]]:
    """For each run, those that --settings names, and the parameters that differ in any group."""
    alike = defaultdict(list)
    for group, run in zip(groups, runs, strict=True):
        alike[group].append(run)
    varying: set[str] = set()
    for each in alike.values():
        declared = set().union(*(run.declared for run in each))
        differing = _differing(each, declared).items()
        varying.update(name for name, seen in differing if not _is_bookkeeping(name, seen))
    if varying:
        account.note(f"The runs differ in {listing(sorted(varying))}, so they form separate arms.")
    found = []
    for run in runs:
        names = [*run.told, *sorted(varying & run.declared)]
        found.append({name: shortened(run.values[name]) for name in names if run.values[name]})
    return found


def check_are_one_arm(runs: Sequence[Said], account: Account) -> None:
    scores = {" ".join(filter(str.isalpha, paths.words(run.score))): run.score for run in runs}
    if len(odd := [name for words, name in scores.items() if words]) > 1:
        cause = f"The runs' scores have different names ({listing(odd)}), which may be methods."
        raise InvalidInput(cause, "Import each by itself, and --ignore the others' columns.")
    names = set().union(*(run.values for run in runs)) - set().union(*(r.metrics for r in runs))
    differing = _differing(runs, names)
    passed_over = [name for name, seen in differing.items() if _is_bookkeeping(name, seen)]
    if doubtful := {name: seen for name, seen in differing.items() if name not in passed_over}:
        shown = listing((f"{name} ({listing(seen, 3)})" for name, seen in doubtful.items()), 12)
        typed = ",".join(list(doubtful)[:12])
        raise Question(
            f"Runs that would be seeds of one method differ in {shown}, as in {runs[0].file}.",
            f"To keep them apart, give --settings {typed}. To pool them, give --ignore {typed}. "
            "If one is the method or the task, give --method-column or --env-column.",
        )
    if passed_over := [name for name in passed_over if "seed" not in name.lower()]:
        account.note(
            f"Each run's {listing(passed_over)} is taken for bookkeeping. If one sets the runs "
            "apart, give it as --settings, --env-column or --method-column."
        )


def _differing(runs: Sequence[Said], names: set[str]) -> dict[str, list[str]]:
    """The values of each name that has several."""
    seen = defaultdict(list)
    for run in runs:
        for name in run.values.keys() & names:
            seen[name].append(run.values[name])
    return {
        name: values
        for name, values in sorted(seen.items())
        if not all(_are_equal(values[0], other) for other in {*values})
    }


def _are_equal(one: str, other: str) -> bool:
    try:
        return one == other or math.isclose(float(one), float(other), rel_tol=1e-12)
    except ValueError:
        return False


def _is_bookkeeping(name: str, values: list[str]) -> bool:
    """Whether it is a seed, a path, a host, a time or an id."""
    last = name.rpartition(".")[2]
    if label_names.proposed("method", [last]) or label_names.proposed("env", [last]):
        return False
    words = " ".join(["", *paths.words(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))])
    if _BOOKKEEPING.search(words):
        return True
    is_text = not any(map(is_number, values))
    of_one_run = _IDENTIFIER.search(words) or (is_text and all(map(_OF_ONE_RUN.search, values)))
    return bool(of_one_run) and len({*values}) == len(values)
