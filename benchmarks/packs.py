"""Eight seeds of small networks as one learner, on one CPU thread."""

import functools

from benchmarks.tools import interleaved, job_of, steps_per_second

SMALL = {"hidden": [64, 64], "warmup_steps": 1000, "total_steps": 3000, "eval_episodes": 1}


def main() -> None:
    for method in ("TD3", "TD3-MC", "SAC"):
        jobs = {seeds: job_of(method, seeds, **SMALL) for seeds in (1, 8)}
        alone, pack = interleaved(
            {n: functools.partial(steps_per_second, job, 1500) for n, job in jobs.items()}, 3
        ).values()
        print(f"{method}: {alone:,.0f} steps/s alone, {pack:,.0f} as a pack: {pack / alone:.2f}x")
