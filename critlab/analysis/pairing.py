"""Which group is compared with which."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from critlab.analysis.groups import Group, shown, varying
from critlab.errors import InvalidInput, suggestion
from critlab.methods import METHODS, built_in

Pairing = tuple[Group, Group]  # a method, and what it has to beat

# What makes one method another is no difference to warn of.
_DEFINING = frozenset({"agent", "command", "score", "algo", "variant", "logs", "keep"})
# These make a pair incomparable, or stand in its verdict's own sentence.
_OF_FAIRNESS = frozenset({"env_kwargs", "reward_delay", "eval_episodes"})


def _rival_suffixes() -> dict[str, list[str]]:
    """From the declarations: `X-MC` has to beat `X`, `X+updates` and `X+params`, whatever X is."""
    found = {}
    for method in METHODS.values():
        if stem := method.baseline:
            own, *rivals = (label.removeprefix(stem) for label in (method.label, *method.controls))
            found[own.lower()] = ["", *(rival.lower() for rival in rivals)]
    return found


_RIVAL_SUFFIXES = _rival_suffixes()


class _Candidates:
    """The arms of one method on one task. A grid may have thousands, so they are held as codes."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        self._external = np.array([group.external for group in groups])
        self._studies = np.array([group.included_from or "" for group in groups])
        self._codes: dict[str, dict[str, int]] = {}
        self._columns = {}
        for name in varying([group.settings for group in groups]):
            codes = self._codes[name] = {}
            self._columns[name] = np.array(
                [
                    codes.setdefault(shown(g.settings[name]), len(codes))
                    if name in g.settings
                    else -1
                    for g in groups
                ]
            )

    def nearest(self, group: Group) -> Group:
        """Of the same study, if any is; then trained in the same place; then the most alike."""
        apart = 2 * (self._studies != (group.included_from or ""))
        distance = (apart + (self._external != group.external)) * (len(self._columns) + 1)
        for name in self._columns.keys() & group.settings.keys():
            if not _expected(name, group, self._groups[0]):
                column = self._columns[name]
                own = self._codes[name].get(shown(group.settings[name]), -1)
                distance += (column >= 0) & (column != own)
        return self._groups[int(distance.argmin())]


def pairings(groups: Sequence[Group], baseline: str | None = None) -> list[Pairing]:
    """Each group with its own baseline and controls, or else all with the label `baseline`."""
    labels = list(dict.fromkeys(group.label for group in groups))
    if baseline is not None and baseline not in labels:
        fix = suggestion(baseline, labels, f"The labels are: {', '.join(labels) or 'none yet'}.")
        raise InvalidInput(f"No arm is labelled {baseline!r}.", fix, field="baseline")
    by_env = defaultdict(list)
    for group in groups:
        by_env[group.env].append(group)
    if baseline is None:
        pairs = [pair for on_task in by_env.values() for pair in _own_pairings(on_task)]
        # An included study's own questions have their answers there.
        return [
            (x, y) for x, y in pairs if not x.included_from or x.included_from != y.included_from
        ]
    chosen = [group for group in groups if group.label == baseline]
    return [(group, each) for each in chosen for group in by_env[each.env] if group is not each]


def other_differences(one: Group, other: Group) -> list[str]:
    """Settings that both have and that differ, beyond what makes each method what it is."""
    shared = one.settings.keys() & other.settings.keys() - _OF_FAIRNESS
    differing = (name for name in shared if one.settings[name] != other.settings[name])
    return sorted(name for name in differing if not _expected(name, one, other))


def _expected(name: str, one: Group, other: Group) -> bool:
    if name == "updates_per_step":
        return any(group.method.lower().endswith("+updates") for group in (one, other))
    return name in _DEFINING and one.method != other.method


def _own_pairings(on_task: Sequence[Group]) -> list[Pairing]:
    by_method = defaultdict(list)
    for group in on_task:
        by_method[group.method.lower()].append(group)
    candidates = {method: _Candidates(groups) for method, groups in by_method.items()}
    rivals = {
        group: [candidates[m].nearest(group) for m in _rival_methods(group) if m in candidates]
        for group in on_task
    }
    first_built_in = next((group for group in on_task if not _is_own_code(group)), None)
    for group in on_task:
        if rivals[group] or not _is_own_code(group):
            continue
        algo = group.first.spec.get("algo")
        if algo and (parent := built_in(algo, "vanilla").label.lower()) in candidates:
            fallback: Group | None = candidates[parent].nearest(group)
        else:
            fallback = first_built_in if group is on_task[0] else on_task[0]
        if fallback and fallback is not group and group not in rivals[fallback]:
            rivals[group] = [fallback]
    return [(group, rival) for group in on_task for rival in rivals[group]]


def _rival_methods(group: Group) -> list[str]:
    if declared := METHODS.get(group.method):
        return [label.lower() for label in (declared.baseline, *declared.controls) if label]
    method = group.method.lower()
    for suffix, rivals in _RIVAL_SUFFIXES.items():
        if suffix and method.endswith(suffix):
            return [method.removesuffix(suffix) + rival for rival in rivals]
    return []


def _is_own_code(group: Group) -> bool:
    return not group.external and ("agent" in group.settings or "command" in group.settings)
