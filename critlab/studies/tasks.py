"""A study's tasks, as its arms define them. All of it is pure.

Cells, curves and verdicts know a task by its name. So within a study a name never means two
things, and a task that has changed comes in under a name of its own.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from critlab import limits
from critlab.spec import RunSpec
from critlab.spec.run import fingerprint
from critlab.spec.tasks import Entry, family, name_of, parse_entry
from critlab.store.arms import ArmRecord

ArmFields = Mapping[str, Any]  # an arm's stored spec


def entries_of(arms: Iterable[ArmRecord]) -> dict[str, Entry]:
    """Every task that the study has been asked to train on, by name."""
    trained = (arm for arm in arms if not arm.external)
    return {env: arm.spec.get("tasks", {}).get(env, env) for arm in trained for env in arm.cells}


def newest_entries(arms: Sequence[ArmRecord], names: Iterable[str]) -> list[Entry]:
    """The entries of these tasks. Where a task has changed, only its last version is given."""
    known = entries_of(arms)
    return list({family(name): known.get(name, name) for name in names}.values())


def named_apart(
    entries: Sequence[Entry], arms: Sequence[ArmRecord]
) -> tuple[list[Entry], list[str]]:
    """The entries, each under a name that the study has for nothing else; and notices of that."""
    known = {name: parse_entry(entry).definition() for name, entry in entries_of(arms).items()}
    result, notices = list(entries), []
    for place, entry in enumerate(entries):
        name, task = name_of(entry), parse_entry(entry)
        asked, earlier = task.definition(), known.get(name)
        if earlier in (None, asked):
            continue
        version = f"{family(name)[: limits.NAME_LENGTH - 7]}@{fingerprint(asked)[:6]}"
        result[place] = task.model_dump() | {"name": version}
        if version not in known:
            notices.append(_change_notice(name, version, earlier or {}, asked))
    return result, notices


def _change_notice(name: str, version: str, earlier: ArmFields, asked: ArmFields) -> str:
    changed = sorted(k for k in earlier.keys() | asked.keys() if earlier.get(k) != asked.get(k))
    text = (
        f"The task {name} has changed in its {' and '.join(changed)}, so it is trained afresh as "
        f"{version}, and never compared with the earlier runs."
    )
    if changed == ["code"] and "code" in earlier:
        text += f" If the task itself is as it was, give it `code: {earlier['code']}` in `envs`."
    return text


def length_on(spec: ArmFields, env: str) -> int:
    """The `total_steps` of the arm's next run on a task."""
    return int(spec.get("tasks", {}).get(env, {}).get("total_steps", spec["total_steps"]))


def has_own_length(spec: ArmFields, env: str) -> bool:
    return "total_steps" in spec.get("tasks", {}).get(env, {})


def merged(
    stored: ArmFields, asked: ArmFields, had: Collection[str], wanted: Collection[str]
) -> dict[str, Any]:
    """The spec of an arm that `had` some tasks, and is asked for again on the `wanted` ones.

    It keeps the tasks that it had, and no run of it gets shorter.
    """
    kept = {name: entry for name, entry in stored.get("tasks", {}).items() if name not in wanted}
    spec = {**asked, "total_steps": max(asked["total_steps"], stored["total_steps"])}
    spec = with_entries(spec, (kept | asked.get("tasks", {})).values())
    for env in had:
        if (before := length_on(stored, env)) > length_on(spec, env):
            spec = _with_length(spec, env, before)
    return spec


def with_entries(spec: ArmFields, entries: Iterable[Entry]) -> dict[str, Any]:
    defined = spec.get("tasks", {}) | {e["name"]: e for e in entries if isinstance(e, dict)}
    return {**spec, "tasks": defined} if defined else dict(spec)


def with_added(arm: ArmRecord, entries: Sequence[Entry]) -> ArmRecord:
    """The arm, knowing these tasks too. A task that its method cannot take is refused."""
    spec = with_entries(arm.spec, (each for each in entries if name_of(each) not in arm.cells))
    for entry in entries:
        RunSpec.stored(spec | {"env": name_of(entry)})
    return arm._replace(spec=spec)


def after_extension(
    arm: ArmRecord, totals: Mapping[str, int], shortest: Mapping[str, int]
) -> ArmRecord:
    """`totals` are the new lengths on some tasks, and `shortest` that of each task's shortest run.

    A spec with the new total now finds the arm. New seeds get it once all the others have.
    """
    spec, lengths = arm.spec, arm.lengths
    for env in (env for env in totals if has_own_length(arm.spec, env)):
        spec = _with_length(spec, env, shortest.get(env, totals[env]))
    if shared := [total for env, total in totals.items() if not has_own_length(spec, env)]:
        reached = (steps for env, steps in shortest.items() if not has_own_length(spec, env))
        spec = spec | {"total_steps": min(reached, default=min(shared))}
        lengths = list(dict.fromkeys([*lengths, *shared]))
    return arm._replace(spec=spec, lengths=lengths)


def _with_length(spec: ArmFields, env: str, total: int) -> dict[str, Any]:
    entry = spec.get("tasks", {}).get(env, {"env": env, "name": env})
    return with_entries(spec, [entry | {"total_steps": total}])
