"""Runs that differ only in seed, their labels, and which group is whose baseline."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from critlab.schemas.runs import Run
from critlab.spec.methods import SUFFIXES
from critlab.spec.run import BOOKKEEPING

_NOT_SETTINGS = {"algo", "variant", "env", "seed", *BOOKKEEPING}


@dataclass(frozen=True, eq=False)
class Group:
    env: str
    method: str
    label: str
    settings: dict[str, Any]
    distinct: dict[str, Any]  # the settings in the label
    runs: list[Run]


def grouped(runs: Iterable[Run]) -> list[Group]:
    """In the order of their first runs."""
    found: dict[tuple[str, str, bool, str], list[Run]] = defaultdict(list)
    for run in runs:
        settings = json.dumps(settings_of(run), sort_keys=True)
        found[run.env, run.method, run.external, settings].append(run)
    # A setting that changes only from task to task sets nothing apart.
    rivals = defaultdict(list)
    for (env, method, external, _), members in found.items():
        rivals[env, method, external].append(settings_of(members[0]))
    telling: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for (_, method, external), alike in rivals.items():
        telling[method, external] |= set(varying(alike))
    groups = []
    for (env, method, external, _), members in found.items():
        own = settings_of(members[0])
        distinct = {name: own.get(name) for name in sorted(telling[method, external])}
        parts = [method, *(f"{name}={shown(value)}" for name, value in distinct.items())]
        parts += ["(outside)"] if external and (method, False) in telling else []
        members.sort(key=lambda run: run.seed)
        groups.append(Group(env, method, " ".join(parts), own, distinct, members))
    return groups


def settings_of(run: Run) -> dict[str, Any]:
    return {name: value for name, value in run.spec.items() if name not in _NOT_SETTINGS}


def varying(specs: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for spec in specs for name in spec)
    return [name for name in names if any(s.get(name) != specs[0].get(name) for s in specs)]


def shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def other_differences(one: Group, other: Group) -> list[str]:
    """Settings that both have and that differ, beyond what makes a control a control."""
    names = {name for name in one.settings if name in other.settings}
    if any(group.method.endswith(SUFFIXES["updates"]) for group in (one, other)):
        names -= {"updates_per_step"}
    return sorted(name for name in names if one.settings[name] != other.settings[name])


def pairings(groups: Sequence[Group], baseline: str | None) -> list[tuple[Group, Group]]:
    """Each group with each one that it is to be compared with."""
    by_env = defaultdict(list)
    for group in groups:
        by_env[group.env].append(group)
    pairs = []
    for group in groups:
        others = [other for other in by_env[group.env] if other is not group]
        if baseline is not None:
            pairs += [(group, other) for other in others if other.label == baseline]
            continue
        for method in _yardsticks(group.method.lower()):
            if candidates := [other for other in others if other.method.lower() == method]:
                pairs.append((group, _nearest(group, candidates)))
    return pairs


def _yardsticks(method: str) -> list[str]:
    for variant, suffix in SUFFIXES.items():
        if suffix and method.endswith(suffix.lower()):
            plain = method.removesuffix(suffix.lower())
            controls = [plain + SUFFIXES["updates"], plain + SUFFIXES["params"]]
            return [plain, *(controls if variant == "mc" else [])]
    return []


def _nearest(group: Group, candidates: Sequence[Group]) -> Group:
    def distance(other: Group) -> tuple[bool, int]:
        elsewhere = other.runs[0].external != group.runs[0].external
        return elsewhere, len(other_differences(group, other))

    return min(candidates, key=distance)
