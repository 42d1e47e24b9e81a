"""Whether the saturation penalty keeps an actor alive: every paper task, with the defaults.

The first task is run without the penalty too, to show the fault. So is the last, which pays most
for actions at their bounds, to show what the penalty can cost.
"""

import itertools
from collections import defaultdict

from benchmarks.tools import job_of
from critlab.records import Record

TASKS = (
    *("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5"),
    *("critlab/RllabHalfCheetah-v0", "critlab/RllabAnt-v0", "critlab/Torcs-v0"),
    *("Reacher-v5", "InvertedPendulum-v5", "InvertedDoublePendulum-v5", "lab/Push-v0"),
)
STEPS = 5000


def measure(method: str, env: str, **settings: float) -> str:
    """A row of the table. Saturation and influence are means over each 1,000 steps."""
    from critlab.agents.training import train

    points: dict[str, list[float]] = defaultdict(list)
    errors = []

    def collect(record: Record) -> None:
        if record.kind == "progress":
            for name, _, value in record.points:
                points[name].append(value)
        elif record.kind == "ended" and record.error:
            errors.append(record.error)

    job = job_of(method, env=env, total_steps=STEPS, eval_episodes=3, **settings)
    train(job.model_copy(update={"env_modules": ["tests.lab_envs"]}), collect)
    row = f"| {env} | {method} | {job.runs[0].spec['saturation_penalty']} |"
    if errors:
        return f"{row} {errors[0]} |"
    saturation, influence = points["actor/saturation"], points["meta/influence"]
    return (
        f"{row} {max(saturation):.3f} | {saturation[-1]:.3f} | {max(influence):.1e} "
        f"| {influence[-1]:.1e} | {points['eval/return'][-1]:,.2f} |"
    )


def main() -> None:
    print("| task | method | penalty | saturation: most | last | influence: most | last | return |")
    for env, method in itertools.product(TASKS, ("DDPG-MC", "TD3-MC")):
        print(measure(method, env), flush=True)
        if env in (TASKS[0], TASKS[-1]):
            print(measure(method, env, saturation_penalty=0), flush=True)
