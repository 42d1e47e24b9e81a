"""`make chaos`: runs of every kind on three workers, while everything fails in turn.

New runs are submitted until all the faults are dealt, and each fault waits for some progress
since the last. So a slow machine takes longer, and tests no less. The arguments are the seed that
orders the faults, and their number.
"""

import contextlib
import itertools
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.chaos_faults import LEASE_SECONDS, Faults
from critlab import RunSpec, Unavailable
from critlab.methods import METHODS
from tests.agents.helpers import small_spec, train_one
from tests.helpers import QUICK
from tests.servers import Lab, Postgres, Redis, Share, is_gone, until

FAULTS, WORKERS = 208, 3
DELAY = 0.008  # of each step, so that runs last a while and cost little
CODE = str(Path(__file__).with_name("chaos_code"))
Spec = dict[str, Any]


def _run_spec(number: int, delay: float) -> Spec:
    """Every other run is of a built-in method. An evaluation takes 4 s, more than a cancel has."""
    task = {"env": "lab/Echo-v0", "env_kwargs": {"delay": delay}, "seed": number}
    task |= {"total_steps": 1000, "eval_every": 500, "eval_episodes": 50}
    if number % 2 == 0:
        return small_spec(list(METHODS)[number // 2 % len(METHODS)], **task).model_dump()
    if number % 6 == 1:
        return QUICK | task | {"code": CODE, "method": "Noisy", "agent": "agent.py:NoisyTD3"}
    resumes = number % 6 == 3
    command = f"python walk.py {{seed}} {{total_steps}} {delay} {'{checkpoint_dir}' * resumes}"
    script = {"code": CODE, "method": "Walk", "command": command, "env": "walk", "seed": number}
    return script | {"total_steps": 3000 if resumes else 1000}


def _study_spec(name: str, delay: float) -> Spec:
    return {
        "name": name,
        "methods": ["TD3", "TD3-MC"],
        "envs": ["lab/Echo-v0"],
        "seeds": 3,
        "base": QUICK | {"total_steps": 800, "env_kwargs": {"delay": delay}},
        "tune": {"trials": 6, "seeds": 1, "space": {"actor_lr": {"low": 1e-4, "high": 1e-2}}},
        "settle": {"max_seeds": 9},
    }


def _outcome_of_study(lab: Lab, name: str) -> tuple[dict[object, object], object]:
    """Each run's curves by its place in the study, and what the study concluded."""
    runs = {
        (run["method"], run["stage"], run["seed"], run["spec"]["actor_lr"]): lab.curves(run)
        for run in lab.client.runs(study=name)
    }
    summary = lab.client.summary(name)
    winners = [(each["method"], each["best"], each["score"]) for each in summary["tuning"]]
    return runs, (winners, [(each["verdict"], each["p_value"]) for each in summary["comparisons"]])


def _deal(lab: Lab, faults: Faults, order: Iterator[str], count: int) -> tuple[Counter[str], list]:
    """The faults that struck, and the single runs that were submitted meanwhile."""
    struck, runs = Counter[str](), []

    def steps() -> set[tuple[str, int]]:
        active = [run for run in lab.client.runs() if run["status"] in ("queued", "running")]
        for _ in range(WORKERS - sum(not run["study"] for run in active)):
            runs.append(lab.client.submit(_run_spec(len(runs), DELAY)))
        time.sleep(1)
        return {(run["id"], run["step"]) for run in active if run["step"]}

    while struck.total() < count:
        try:
            lab.wait()
            before = steps()
            until(lambda before=before: steps() - before, 300)
            name = next(order)
            if faults.kinds[name]():
                struck[name] += 1
                print(f"{time.strftime('%X')} fault {struck.total()}: {name}", flush=True)
        except Unavailable:  # a server is still coming back
            time.sleep(1)
    lab.wait()
    return struck, runs


def _left_behind(lab: Lab) -> list[psutil.Process]:
    """Whatever the service starts inherits its TMPDIR, or else is below one of its processes."""
    below = {child for process in lab.processes for child in process.children()}
    for process in lab.processes:
        process.stop(signal.SIGTERM)

    def living() -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        ours = {p for p in everyone if (p.info["environ"] or {}).get("TMPDIR") == lab.env["TMPDIR"]}
        return [process for process in ours | below if not is_gone(process)]

    with contextlib.suppress(TimeoutError):
        until(lambda: not living(), 20)
    return living()


def _check(lab: Lab, runs: list[Spec]) -> list[str]:
    """What differs from the same work done undisturbed."""
    client, wrong = lab.client, []
    for target in [*runs, "disturbed"]:
        client.wait(target, timeout=1800, progress=False)
    everything = client.runs()
    succeeded = sum(run["status"] == "succeeded" for run in everything)
    attempts = sum(run["attempt"] for run in everything)
    print(f"{succeeded} of {len(everything)} runs succeeded, in {attempts} attempts", flush=True)
    for run in everything:
        if run["status"] != "succeeded" or any("is lost" in text for text in run["notices"]):
            wrong.append(f"{run['method']} {run['status']}: {run['error']} {run['notices']}")

    client.submit(_study_spec("undisturbed", 0))
    specs = [_run_spec(number, 0) for number in range(len(runs))]
    twins = [client.submit(spec) if "code" in spec else None for spec in specs]
    equal = Counter[str]()
    for run, spec, twin in zip(runs, specs, twins, strict=True):
        if twin:
            expected = lab.curves(client.wait(twin, timeout=1800, progress=False))
        else:
            expected = train_one(RunSpec(**spec)).curves
        if expected and lab.curves(run) == expected:
            equal[next((kind for kind in ("agent", "command") if kind in spec), "built-in")] += 1
        else:
            wrong.append(f"{run['method']} {run['id']} differs: {client.run(run)['notices']}")
    print(f"{equal.total()} of {len(runs)} single runs equal their twins: {dict(equal)}")

    client.wait("undisturbed", timeout=1800, progress=False)
    found, expected = (_outcome_of_study(lab, name) for name in ("disturbed", "undisturbed"))
    same = sum(curves == expected[0].get(place) for place, curves in found[0].items())
    print(f"{same} of the study's {len(found[0])} runs equal their twins; it found {found[1]}")
    return wrong + ([] if found == expected else [f"The undisturbed study found {expected[1]}."])


def main(seed: int = 0, count: int = FAULTS) -> int:
    chance = random.Random(seed)
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chaos-")))
        redis, share = stack.enter_context(contextlib.closing(Redis(folder))), Share(folder)
        lab = Lab(folder, token="chaos", run_code=True, artifacts=share.path)
        stack.enter_context(contextlib.closing(lab))
        lab.set(database_url=postgres.new_database(), broker_url=redis.url)
        lab.set(lease_seconds=LEASE_SECONDS, checkpoint_seconds=1, max_crashes=100)
        lab.env["TMPDIR"] = tempfile.mkdtemp(dir=folder)
        lab.serve()
        for _ in range(WORKERS):
            lab.worker()
        lab.client.submit(_study_spec("disturbed", DELAY))
        faults = Faults(lab, postgres, redis, share, chance)
        rounds = (chance.sample(list(faults.kinds), len(faults.kinds)) for _ in itertools.count())
        struck, runs = _deal(lab, faults, itertools.chain.from_iterable(rounds), count)
        print(f"{struck.total()} faults: {dict(struck)}")
        print(f"The study had {lab.client.study('disturbed')['counts']} at the last of them")
        wrong = _check(lab, runs)
        wrong += [f"Written to the bare mount point: {path}" for path in share.bare.iterdir()]
        left = _left_behind(lab)
        print(f"{len(left)} processes were left behind")
        for process in left:
            wrong.append(f"Left behind: {process.cmdline()}")
            process.kill()
    print(*wrong, sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
