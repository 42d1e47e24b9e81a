"""Refuses at submit the comparisons that can already be known to be unfair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from critlab.analysis.fairness import task_differences, task_settings
from critlab.errors import InvalidInput
from critlab.spec.commands import placeholders
from critlab.spec.first_update import never_updates
from critlab.store.arms import ArmRecord
from critlab.studies.planners.grid import spec_on

_MOST_NOTICES = 3


def check(arms: Sequence[ArmRecord], before: Sequence[ArmRecord], settles: bool) -> list[str]:
    """Of the arms that a request adds to. Returns what its sender should know."""
    had = {arm.id: arm.wanted() for arm in before}
    present = [arm for arm in arms if not arm.external and arm.wanted()]
    grown = [arm for arm in present if arm.wanted() != had.get(arm.id)]
    for arm in grown:
        if "command" in arm.spec:
            _check_command(arm, settles)
    notices = [f"{arm.method}: {text}" for arm in grown if (text := never_updates(arm.spec))]
    notices += _check_tasks(present, {arm.id for arm in grown})
    return list(dict.fromkeys(notices))[:_MOST_NOTICES]


def _check_command(arm: ArmRecord, settles: bool) -> None:
    told = placeholders(arm.spec["command"]) | set(arm.spec.get("ignores", ()))
    seeds = max(map(len, arm.wanted().values()))
    if not told & {"seed", "seeds"} and (seeds > 1 or settles or arm.search):
        cause = f"{arm.method} is never told its seed, so each of its seeds would be one training."
        fix = "Put {seed} in its command. If the script draws its own, give it `ignores: [seed]`."
        raise InvalidInput(cause, fix, field="methods.command")
    if "env" not in told and len(arm.wanted()) > 1:
        cause = f"{arm.method} is never told its task, so each of its tasks would be one training."
        fix = "Put {env} in its command. If the script finds its own, give it `ignores: [env]`."
        raise InvalidInput(cause, fix, field="methods.command")


def _check_tasks(arms: Sequence[ArmRecord], grown: set[str]) -> Iterator[str]:
    """Every method needs an arm on each version of a task that another method has."""
    on_task = defaultdict(list)
    for arm in arms:
        for env in arm.wanted():
            spec = spec_on(arm, env, {}) if "tasks" in arm.spec else arm.spec | {"env": env}
            on_task[env].append((arm, task_settings(spec)))
    for env, sides in on_task.items():
        kinds = {(arm.method, repr(own), arm.id in grown): (arm, own) for arm, own in sides}
        versions = defaultdict(list)
        for arm, own in kinds.values():
            versions[arm.method].append(own)
        for arm, own in kinds.values():
            for other, theirs in kinds.values():
                if theirs not in versions[arm.method] and grown & {arm.id, other.id}:
                    _check_reach(arm, other, [name for name in theirs if name not in own])
                    if own not in versions[other.method] and arm.method < other.method:
                        differences = ", and ".join(task_differences(own, theirs))
                        yield (
                            f"{arm.method} and {other.method} will be incomparable on {env}, since "
                            f"their tasks differ: {differences}."
                        )


def _check_reach(arm: ArmRecord, other: ArmRecord, lacking: Sequence[str]) -> None:
    lacking = [name for name in lacking if name.startswith(("env_kwargs.", "reward_delay"))]
    if "command" in arm.spec and lacking:
        cause = (
            f"{lacking[0]} changes the task of {other.method}, and cannot reach the command of "
            f"{arm.method}, so the two would not be on the same task."
        )
        fix = f"Pass it on with {{{lacking[0]}}} in that command, or remove it."
        raise InvalidInput(cause, fix, field=lacking[0])
