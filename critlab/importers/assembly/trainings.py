"""Which logs are one training.

A log's place is its path without the words that only name a part of a training, such as `eval`,
`tb` or `progress`. Logs with the same place are one training, and so is whatever lies below a
trainer's own files. `merging` then refuses a training whose logs contradict each other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import Account, listing
from critlab.importers.log import UNNAMED, Log, NoSteps, NotALog
from critlab.importers.readers.json_files import NotRows

_TRAINERS_FILES = ("events", "progress", "monitor", "evaluations")
_SECOND_DOWNLOAD = re.compile(r"\(\d+\)$")  # as in `progress (1).csv`

Key = tuple[str, ...]


@dataclass
class Training:
    place: paths.Place
    logs: list[Log] = field(default_factory=list)
    unread: dict[str, NotALog] = field(default_factory=dict)  # its files that are no logs

    @property
    def names(self) -> list[str]:
        """Those of its path, and then those that its logs give it."""
        runs = dict.fromkeys(log.labels["run"] for log in self.logs if "run" in log.labels)
        return [*self.place.names, *(run for run in runs if run not in self.place.names)]

    @property
    def names_its_seed(self) -> bool:
        return any(paths.seed_in(name) is not None for name in self.place.names)

    @property
    def is_unnumbered(self) -> bool:
        last = "".join(self.place.names[-1:])
        return not (self.names_its_seed or paths.number_in(last) is not None)

    def take(self, other: "Training") -> None:
        self.logs += other.logs
        self.unread |= other.unread

    def skip_unread(self, has_score: bool, account: Account) -> None:
        """A file that is no log is skipped, unless a training or its score would be lost so."""
        for name, error in self.unread.items():
            needed = not any(log.metrics for log in self.logs)
            needed |= isinstance(error, NoSteps) and not has_score
            aside = isinstance(error, NotRows) or paths.names_another_quantity(name)
            if paths.is_loose_text(name):
                aside |= bool(self.logs) or not self.names_its_seed
            if needed and not aside:
                raise error
            account.skip_file(name, error.problems[0].cause)


def find_trainings(
    logs: Iterable[Log], unread: dict[str, NotALog], account: Account
) -> list[Training]:
    found: dict[tuple[Key, str], Training] = {}

    def training_at(path: str, part: str = "") -> Training:
        place = paths.place_of(path)
        return found.setdefault((place.key, part), Training(place))

    for log in logs:
        training_at(log.path or log.file, log.part).logs.append(log)
    for name, error in unread.items():
        training_at(name).unread[name] = error
    _leave_out_statistics(found, account)
    for (key, part), training in sorted(found.items(), key=lambda each: -len(each[0][0])):
        if not part and (outer := _enclosing(key, training, found)):
            outer.take(found.pop((key, part)))
    _join_files_of_quantities(found)
    for training in found.values():
        if any(paths.names_another_quantity(log.file) for log in training.logs):
            _name_by_files(training.logs)
    return list(found.values())


def _join_files_of_quantities(found: dict[tuple[Key, str], Training]) -> None:
    """A folder in which actor_loss.csv stands alone has a file for each quantity, not each seed."""
    folders = defaultdict(list)
    for key, training in found.items():
        of_files = {(log.path or log.file).rpartition("/")[0] for log in training.logs}
        if len(of_files) == 1 and not key[1] and training.is_unnumbered:
            folders[of_files.pop()].append(key)
    for folder, keys in folders.items():
        logs = (found[key].logs for key in keys)
        if not any(all(paths.names_another_quantity(log.file) for log in each) for each in logs):
            continue
        whole = Training(paths.place_of(f"{folder}/log".lstrip("/")))
        for key in keys:
            whole.take(found.pop(key))
        found.setdefault((whole.place.key, ""), Training(whole.place)).take(whole)


def _name_by_files(logs: Sequence[Log]) -> None:
    """With a file for each quantity, a last column that has no name holds its file's."""
    for log in (log for log in logs if log.one_curve and log.metrics and log.kind == "table"):
        *_, last = log.metrics
        stem = paths.stem_of(log.file)
        is_unnamed = last.lower() == UNNAMED or re.fullmatch(r"column \d+", last)
        if is_unnamed and paths.identifying_words(stem) and paths.seed_in(stem) is None:
            log.metrics[stem], log.columns[stem] = log.metrics.pop(last), last


def _enclosing(
    key: Key, inner: Training, found: dict[tuple[Key, str], Training]
) -> Training | None:
    for length in reversed(range(len(key))):
        name = inner.place.names[length]
        if inner.logs and (paths.seed_in(name) is not None or _SECOND_DOWNLOAD.search(name)):
            return None
        outer = found.get((key[:length], ""))
        if outer and (outer.names_its_seed or _has_a_trainers_file(outer)):
            return outer if inner.logs or outer.names_its_seed or not inner.names_its_seed else None
    return None


def _has_a_trainers_file(training: Training) -> bool:
    return any(log.kind in _TRAINERS_FILES and log.metrics for log in training.logs)


def _leave_out_statistics(found: dict[tuple[Key, str], Training], account: Account) -> None:
    """Such as std.npy anywhere, or mean.csv beside the seeds. A seed's own mean is of episodes."""
    trainings_below: dict[Key, int] = defaultdict(int)
    for key, _ in found:
        for length in range(len(key)):
            trainings_below[key[:length]] += 1
    for (key, part), training in list(found.items()):
        if part:
            continue
        beside_seeds = not training.names_its_seed and trainings_below[key[:-1]] > 1
        for log in list(training.logs):
            name = log.labels.get("run") or paths.stem_of(log.path or log.file)
            last = "".join(paths.identifying_words(name)[-1:])
            is_certain = paths.is_spread(last) or last.endswith("seeds")
            if not is_certain:
                name = "".join(training.place.names[-1:]) if beside_seeds else ""
            if paths.is_statistic(name):
                log.drop_metrics(f"By its name, {name} is no seed's curve.", account)
                training.logs.remove(log)
        if not training.logs and not training.unread:
            del found[key, part]


def tell_copies_apart(names: Sequence[str]) -> list[str]:
    """A browser sends single files without their folders, so several may have one name."""
    numbered, seen = [], defaultdict[str, int](int)
    for name in names:
        seen[name] += 1
        numbered.append((name, seen[name]))
    repeated = [name for name, count in seen.items() if count > 1]
    if not repeated:
        return list(names)
    places = defaultdict(set)
    for name in seen:
        places[paths.place_of(name).key].add(name)
    for name in repeated:
        if len(together := places[paths.place_of(name).key]) > 1:
            files = listing(sorted(together))
            cause = (
                f"Several files are named {name}, and nothing says which of {files} go together."
            )
            raise InvalidInput(cause, "Import their folder instead.")
    return [f"file #{n}/{name}" if seen[name] > 1 else name for name, n in numbered]
