"""The runs of one arm on one task, and the label that tells that arm from the others."""

import hashlib
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from critlab.schemas.history import PastSeed
from critlab.schemas.runs import Run
from critlab.spec.arms import arm_settings
from critlab.spec.commands import words

_LONGEST_VALUE = 200  # characters in a label; a longer value shows its start and a hash
_SHORT_HASH = 8
_FLAG = re.compile("--?[A-Za-z]")

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Group:
    env: str
    method: str
    label: str
    settings: Settings
    distinct: Settings  # the settings in the label
    runs: list[Run]  # by seed
    arms_of_method: int = 1  # on this task; a grid has several
    included_from: str | None = None  # its study, if that is not the one under view
    # What its study remembers of it. A group that has been removed has a past, and no runs.
    past: Sequence[PastSeed] = ()
    removed_rivals: int = 0  # arms of its method that were removed from this task
    # The changes that were made while it had a result to look at, and those that reached it.
    seen_before: frozenset[Hashable] = frozenset()
    changed_by: frozenset[Hashable] = frozenset()

    @property
    def first(self) -> Run | PastSeed:
        return (self.runs or self.past)[0]

    @property
    def external(self) -> bool:
        return self.first.external

    def has(self, metric: str) -> bool:
        logged = any(metric in run.metrics for run in self.runs)
        return logged or (not self.runs and any(metric in seed.marks for seed in self.past))


class Arm(NamedTuple):
    """All that a label depends on."""

    method: str
    external: bool
    settings: Settings  # as `arm_settings` gives them, with the arm's horizon as `total_steps`
    envs: Collection[str]


def grouped(runs: Iterable[Run], by_arm: bool = True) -> list[Group]:
    """In the order of their first runs. Tuning trials are in no group.

    Runs of several studies need `by_arm=False`, since each study has arms of its own.
    """
    of_arm: dict[Hashable, list[Run]] = defaultdict(list)
    of_group: dict[tuple[Hashable, str], list[Run]] = defaultdict(list)
    for run in runs:
        if run.stage != "tune":
            key = run.arm if by_arm and run.arm is not None else _settings_key(run)
            of_arm[key].append(run)
            of_group[key, run.env].append(run)
    arms = {key: _arm_of(members) for key, members in of_arm.items()}
    described = dict(zip(arms, _labels_and_settings(list(arms.values())), strict=True))
    rivals = Counter((arms[key].method, arms[key].external, env) for key, env in of_group)
    groups = []
    for (key, env), members in of_group.items():
        arm, by_seed = arms[key], sorted(members, key=lambda run: run.seed)
        count = rivals[arm.method, arm.external, env]
        groups.append(Group(env, arm.method, *described[key], by_seed, count))
    return groups


def removed_group(past: Sequence[PastSeed], label: str) -> Group:
    first = past[0]
    settings = arm_settings(first.spec, first.external, first.tuned)
    flat = _flattened(Arm(first.method, first.external, settings, [first.env]))
    return Group(first.env, first.method, label, flat, {}, [], past=past)


def with_included_studies(
    own: Sequence[Group], others: Mapping[str, Sequence[Group]]
) -> list[Group]:
    """A study's groups, and those of other studies by name. No two are ever pooled.

    Equal settings and seeds give equal runs, which would count twice. So a method that an earlier
    study has too is labelled with its study.
    """
    found = list(own)
    for study, groups in others.items():
        methods = {group.method.lower() for group in found}
        taken = {group.label for group in found}
        for group in groups:
            known = group.method.lower() in methods or group.label in taken
            label = f"{group.label} ({study})" if known else group.label
            while label in taken:
                label += "′"
            found.append(replace(group, label=label, included_from=study))
    return found


def labels(arms: Sequence[Arm]) -> list[str]:
    """For all the arms of a study, in its order. Two arms that meet on a task never share one."""
    return [label for label, _, _ in _labels_and_settings(arms)]


def planned_steps(runs: Sequence[Run]) -> int:
    """The `total_steps` of runs that critlab trains. Extending only some of them moves nothing."""
    live = [run for run in runs if run.status not in ("failed", "cancelled")]
    return min(run.total_steps or 0 for run in live or runs)


def varying(specs: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for spec in specs for name in spec)
    return [name for name in names if any(s.get(name) != specs[0].get(name) for s in specs)]


def shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _settings_key(run: Run) -> Hashable:
    settings = arm_settings(run.spec, run.external, run.tuned)
    return run.method, run.external, json.dumps(settings, sort_keys=True)


def _arm_of(runs: Sequence[Run]) -> Arm:
    first = runs[0]
    settings = arm_settings(first.spec, first.external, first.tuned)
    if not first.external:
        settings["total_steps"] = planned_steps(runs)
    return Arm(first.method, first.external, settings, {run.env for run in runs})


def _labels_and_settings(arms: Sequence[Arm]) -> Iterator[tuple[str, Settings, Settings]]:
    """Each arm's label, all its settings, and those of them that are in the label."""
    flat = [_flattened(arm) for arm in arms]
    rivals = defaultdict(list)
    for arm, settings in zip(arms, flat, strict=True):
        for env in arm.envs:
            rivals[arm.method, arm.external, env].append(settings)
    # A setting that changes only from task to task sets nothing apart.
    in_label: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for (method, external, _), on_task in rivals.items():
        in_label[method, external].update(varying(on_task))
    commands = defaultdict(list)
    for arm in arms:
        if not arm.external and "command" in in_label[arm.method, False]:
            commands[arm.method].append(set(_options(arm.settings.get("command"))))
    shared = {method: set.intersection(*each) for method, each in commands.items()}
    trained_here, taken = {arm.method for arm in arms if not arm.external}, set[tuple[str, str]]()
    for arm, settings in zip(arms, flat, strict=True):
        distinct = {name: settings.get(name) for name in sorted(in_label[arm.method, arm.external])}
        label = _label(arm, distinct, shared.get(arm.method, set()), arm.method in trained_here)
        label = _unique_label(label, arm.envs, taken)
        taken.update((label, env) for env in arm.envs)
        yield label, settings, distinct


def _flattened(arm: Arm) -> Settings:
    if arm.external:
        return arm.settings
    config = {f"config.{name}": value for name, value in arm.settings.get("config", {}).items()}
    return {name: value for name, value in arm.settings.items() if name != "config"} | config


def _options(command: str | None) -> list[str]:
    """Its words, with each flag joined to the values that follow it."""
    found: list[str] = []
    for word in words(command) if command else ():
        if found and _FLAG.match(found[-1]) and not _FLAG.match(word) and "=" not in found[-1]:
            found[-1] += f" {word}"
        else:
            found.append(word)
    return found


def _label(arm: Arm, distinct: Settings, shared_options: set[str], also_trained_here: bool) -> str:
    parts = [arm.method]
    for name, value in distinct.items():
        text, bare = shown(value), name if arm.external else name.removeprefix("config.")
        is_command = name == "command" and not arm.external
        if is_command:
            text = " ".join(each for each in _options(value) if each not in shared_options)
        if name == "code" and not arm.external:
            text = text[:_SHORT_HASH]
        elif len(text) > _LONGEST_VALUE:
            text = f"{text[:32]}…{hashlib.sha256(ascii(text).encode()).hexdigest()[:_SHORT_HASH]}"
        if text or not is_command:
            parts.append(text if is_command else f"{name if bare in distinct else bare}={text}")
    return " ".join([*parts, "(outside)"] if arm.external and also_trained_here else parts)


def _unique_label(label: str, envs: Iterable[str], taken: set[tuple[str, str]]) -> str:
    """Settings can read alike and differ, as 1 and "1" do. The later arm then gets a number."""
    numbered = itertools.chain([label], (f"{label} #{number}" for number in itertools.count(2)))
    return next(each for each in numbered if all((each, env) not in taken for env in envs))
