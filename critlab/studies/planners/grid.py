"""The plainest planner: a run for each cell of each arm."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from critlab.schemas.runs import Stage
from critlab.spec import RunSpec
from critlab.spec.expansion import overlaid
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord


class NewRun(NamedTuple):
    arm: ArmRecord
    spec: dict[str, Any]
    stage: Stage = "final"
    trial: int | None = None


def missing_runs(
    arms: Sequence[ArmRecord],
    runs: Sequence[RunRecord],
    tuned: Mapping[tuple[str, str], Mapping[str, Any]] | None,
) -> list[NewRun]:
    """Seed by seed, then task by task, so that a comparison is balanced from early on.

    `tuned` has the winning settings by arm and task, and a cell waits until its own are there.
    Without it, the result is every run that is still to come.
    """
    existing = {(run.arm_id, run.env, run.seed) for run in runs if run.trial is None}
    envs: dict[str, int] = {}
    placed = []
    for arm in arms:
        for env, seeds in arm.wanted().items():
            task = envs.setdefault(env, len(envs))
            values = tuned.get((arm.id, env)) if arm.search and tuned is not None else {}
            missing = [seed for seed in seeds if (arm.id, env, seed) not in existing]
            if missing and values is not None:
                spec, selection = spec_on(arm, env, values), set(arm.selection.get(env, ()))
                for turn, seed in enumerate(missing):
                    stage: Stage = "tune" if seed in selection else "final"
                    placed.append(((turn, task), NewRun(arm, spec | {"seed": seed}, stage)))
    return [run for _, run in sorted(placed, key=lambda each: each[0])]


def spec_on(arm: ArmRecord, env: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return RunSpec.stored(overlaid(arm.spec, values, {"env": env})).model_dump()
