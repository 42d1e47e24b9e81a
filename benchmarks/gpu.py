"""The GPU path, alone and as a pack. It needs no service and no peer."""

import torch

from benchmarks.tools import job_of, steps_per_second


def main() -> None:
    if not torch.cuda.is_available():
        print("There is no GPU here.")
        return
    print(torch.cuda.get_device_name())
    for method in ("TD3", "TD3-MC", "SAC", "SAC-MC"):
        jobs = [
            job_of(method, seeds, "cuda", warmup_steps=1000, total_steps=12_000) for seeds in (1, 8)
        ]
        alone, pack = (steps_per_second(job, 2000) for job in jobs)
        print(f"{method}: {alone:,.0f} steps/s alone, {pack:,.0f} as a pack: {pack / alone:.2f}x")
