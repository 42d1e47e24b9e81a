"""The plainest planner: a run for each cell of each arm."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from critlab.schemas.runs import Stage
from critlab.spec import RunSpec
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord


class NewRun(NamedTuple):
    arm: ArmRecord
    spec: dict[str, Any]
    stage: Stage = "final"
    trial: int = 0


def missing_runs(arms: Sequence[ArmRecord], runs: Sequence[RunRecord]) -> list[NewRun]:
    """Seed by seed, then task by task, so that a comparison is balanced from early on."""
    held = {(run.arm_id, run.env, run.seed) for run in runs if not run.trial}
    envs: dict[str, int] = {}
    placed = []
    for arm in arms:
        for env, seeds in arm.wanted().items():
            task = envs.setdefault(env, len(envs))
            if missing := [seed for seed in seeds if (arm.id, env, seed) not in held]:
                spec = RunSpec.stored(arm.spec | {"env": env}).model_dump()
                runs_of_arm = (NewRun(arm, spec | {"seed": seed}) for seed in missing)
                placed += [((turn, task), run) for turn, run in enumerate(runs_of_arm)]
    return [run for _, run in sorted(placed, key=lambda each: each[0])]
