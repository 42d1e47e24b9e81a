"""Whether two arms can be compared at all. Planners and readers both ask here first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from critlab.analysis.groups import Group, shown
from critlab.analysis.samples import Sample
from critlab.schemas.runs import Run
from critlab.spec import tasks
from critlab.spec.first_update import first_update

_SIMULATORS = ("gymnasium", "gym", "mujoco", "dm_control", "ale_py")
_ENV_KWARGS = "env_kwargs."


class Fairness(NamedTuple):
    obstacle: str | None  # why no test can be made
    conditions: list[str]  # what differs, and has to be said with any verdict
    evaluated_alike: bool


def assess(sides: Sequence[Sample], step: int | None, repeats: Mapping[str, str]) -> Fairness:
    """`repeats` has, by label, an earlier task on which that side has the very same curves."""
    episodes = [_values(side, _episodes) for side in sides]
    evaluation = sides[0].objective.metric.startswith("eval/")
    alike = evaluation and episodes[0] == episodes[1] and len(episodes[0]) == 1
    conditions = _tuning(sides)
    conditions += _differing(sides, "evaluation episodes", _episodes) if evaluation else []
    conditions += _differing(sides, "devices", _device)
    for package in _SIMULATORS:
        conditions += _differing(sides, f"versions of {package}", _version_of(package))
    return Fairness(_obstacle(sides, step, repeats), conditions, alike)


def task_settings(spec: Mapping[str, Any], external: bool = False) -> dict[str, Any]:
    """All that defines a run's task. An outside run says it in its config, or has the defaults."""
    if external:
        found = {k: v for k, v in spec.items() if k.startswith(_ENV_KWARGS) or k == "reward_delay"}
        return {k: v for k, v in found.items() if (k, v) != ("reward_delay", 1)}
    found = tasks.identity(spec)
    return {f"{_ENV_KWARGS}{k}": v for k, v in found.pop("env_kwargs", {}).items()} | found


def _task_of(group: Group, beside_outside_runs: bool) -> dict[str, Any]:
    """An outside run that gives a task's name is taken to mean the study's task of that name."""
    if group.external or not beside_outside_runs:
        return task_settings(group.first.spec, group.external)
    found = task_settings({k: v for k, v in group.first.spec.items() if k != "task"})
    return {name: value for name, value in found.items() if name != "env"}


def task_differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Of two sides' task settings, such as 'reward_delay is 20 against the default'."""

    def said(settings: Mapping[str, Any], name: str) -> str:
        return shown(settings[name])[:40] if name in settings else "the default"

    names = [name for name in sorted({*one, *other}) if one.get(name) != other.get(name)]
    return [f"{name} is {said(one, name)} against {said(other, name)}" for name in names]


def _obstacle(sides: Sequence[Sample], step: int | None, repeats: Mapping[str, str]) -> str | None:
    objective, groups = sides[0].objective, [side.group for side in sides]
    settings = (_task_of(group, any(each.external for each in groups)) for group in groups)
    if differences := task_differences(*settings):
        return f"Their tasks differ: {', and '.join(differences)}."
    for one, other in (groups, groups[::-1]):
        has_ended = any(run.status == "succeeded" for run in one.runs)
        if has_ended and not one.has(objective.metric) and other.has(objective.metric):
            return f"{other.label} has {objective.metric}, and {one.label} does not."
    if step is None or any(side.partial for side in sides):
        return None
    for group in groups:
        if not group.external and (first := first_update(group.first.spec) or 0) > step:
            return (
                f"{group.label} made no update by step {step:,}, since its first is at step "
                f"{first:,}."
            )
        if earlier := repeats.get(group.label):
            return f"{group.label} has the very same curves as on {earlier}, so it trained on one."
    if objective.rule.in_steps and all(side.seeds and side.never == side.n for side in sides):
        threshold = shown(objective.threshold)
        return f"No seed of either reaches {threshold} in {objective.metric} by step {step:,}."
    return None


def _episodes(run: Run) -> Any:
    return (run.resolved or {}).get("eval_episodes") or run.spec.get("eval_episodes")


def _device(run: Run) -> Any:
    return str((run.provenance or {}).get("device") or "").partition(":")[0]


def _version_of(package: str) -> Callable[[Run], Any]:
    def version(run: Run) -> Any:
        versions = (run.provenance or {}).get("versions")
        if not isinstance(versions, dict):
            return None
        return versions.get(package) or versions.get(package.replace("_", "-"))

    return version


def _values(side: Sample, read: Callable[[Run], Any]) -> list[str]:
    return sorted({shown(value) for run, _ in side.seeds if (value := read(run))})


def _differing(sides: Sequence[Sample], what: str, read: Callable[[Run], Any]) -> list[str]:
    one, other = (_values(side, read) for side in sides)
    if not (one and other) or one == other:
        return []
    both = zip(sides, (one, other), strict=True)
    said = ", and ".join(f"{' or '.join(values)} for {side.label}" for side, values in both)
    return [f"Their {what} differ: {said}."]


def _tuning(sides: Sequence[Sample]) -> list[str]:
    tuned, untuned = sorted(sides, key=lambda side: not side.group.first.tuned)
    if tuned.group.first.tuned and not untuned.group.first.tuned:
        return [f"{tuned.label} was tuned and {untuned.label} was not."]
    return []
