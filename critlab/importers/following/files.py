"""Which of the files under a running script's folder are its logs."""

import os
import re
import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from critlab.importers import paths
from critlab.importers.finding import LOG_FILE, is_hidden
from critlab.importers.log import Log
from critlab.importers.readers import mlflow
from critlab.spec.mapping import LogMapping

_OF_A_TRAINER = re.compile(r"tfevents|(monitor\.csv|progress\.(csv|txt|json)|evaluations\.npz)$")
_OF_WANDB = re.compile(r"(^|/)wandb/(offline-)?run-")  # critlab answers W&B's calls itself

Version = tuple[int, int]  # a file's size and time


class Rule(NamedTuple):
    pattern: str
    files: GitIgnoreSpec
    mapping: LogMapping


class FollowedFiles:
    """With no rules, any that an import would read. With rules, theirs and a trainer's own."""

    def __init__(
        self,
        folder: Path,
        rules: Sequence[Mapping[str, Any]],
        score: str | None,
        wanted: Callable[[str], bool],
        seed: int | None,
    ) -> None:
        self.folder, self._wanted, self._seed = folder, wanted, seed
        self.rules = [_rule(each, score) for each in rules]

    def versions(self) -> dict[str, Version]:
        found = {}
        for folder, folders, names in os.walk(self.folder):
            if not self.rules:
                folders[:] = [name for name in folders if not is_hidden(name)]
            inner = Path(folder).relative_to(self.folder).as_posix()
            for name in (f"{inner}/{name}".removeprefix("./") for name in names):
                try:
                    if self._is_followed(name):
                        status = (self.folder / name).lstat()
                        if stat.S_ISREG(status.st_mode):
                            found[name] = status.st_size, status.st_mtime_ns
                except OSError:
                    continue  # the script has just removed it
        return found

    def _is_followed(self, name: str) -> bool:
        if self.rule_for(name):
            is_a_log = True
        elif any(map(is_hidden, name.split("/"))) or not LOG_FILE.search(name):
            return False
        elif self.rules or _OF_WANDB.search(name) or mlflow.ARTIFACT.search(name):
            is_a_log = bool(_OF_A_TRAINER.search(name)) and not mlflow.ARTIFACT.search(name)
        else:
            is_a_log = True
        of_its_seed = self._seed is None or _seed_of(name) in (None, self._seed)
        return is_a_log and of_its_seed and self._wanted(name)

    def rule_for(self, name: str) -> Rule | None:
        return next((rule for rule in self.rules if rule.files.match_file(name)), None)

    def is_surely_a_log(self, name: str) -> bool:
        """Any other file may be data that only looks like one."""
        return bool(self.rule_for(name) or _OF_A_TRAINER.search(name))


def _rule(rule: Mapping[str, Any], score: str | None) -> Rule:
    options = {name: value for name, value in rule.items() if name != "file" and value is not None}
    pattern = str(rule["file"]).removeprefix("./")
    mapping = LogMapping.model_validate({"value_column": score} | options)
    return Rule(pattern, GitIgnoreSpec.from_lines([pattern]), mapping)


def _seed_of(path: str) -> int | None:
    seeds = [paths.seed_in(name) for name in paths.place_of(path).names]
    return next((seed for seed in reversed(seeds) if seed is not None), None)


def seed_of_log(log: Log) -> int | None:
    try:
        return int(float(log.labels["seed"]))
    except (KeyError, ValueError, OverflowError):
        path = log.path or log.file
        if (
            seed := _seed_of(f"{path}/{log.labels['run']}" if "run" in log.labels else path)
        ) is None:
            return paths.number_in("".join(paths.place_of(path).names[-1:]))
        return seed
