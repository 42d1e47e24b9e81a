"""`make chaos`: 40 runs on three workers, while everything is killed, frozen and restarted.

The order of the faults follows from the seed, which is the one argument.
"""

import contextlib
import itertools
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.tools import laboratory
from critlab import RunSpec, Unavailable
from critlab.methods import METHODS
from tests.agents.helpers import small_spec, train_one
from tests.servers import Lab, Postgres, Process, Redis, is_gone, until

RUNS, LEAST_FAULTS, LEASE_SECONDS = 40, 60, 5


def _faults(lab: Lab, postgres: Postgres, redis: Redis) -> dict[str, Callable[[Process], None]]:
    def restart(process: Process, number: int, with_children: bool = False) -> None:
        process.stop(number, with_children)
        time.sleep(1)
        process.start()

    def freeze(process: Process, seconds: float = LEASE_SECONDS + 2) -> None:
        process.send(signal.SIGSTOP, with_children=True)
        time.sleep(seconds)
        process.send(signal.SIGCONT, with_children=True)

    def kill_trainer(worker: Process) -> None:
        for trainer in worker.children("critlab.worker.trainer"):
            with contextlib.suppress(psutil.NoSuchProcess):
                trainer.kill()

    def crash_postgres(_: Process) -> None:
        postgres.crash()
        time.sleep(2)
        postgres.start()

    api = lab.processes[0]
    return {
        "kill -9 of a trainer": kill_trainer,
        "kill -9 of a worker": lambda worker: restart(worker, signal.SIGKILL),
        "SIGTERM of a worker and its trainer": lambda worker: restart(worker, signal.SIGTERM, True),
        "freeze of a worker": freeze,
        "kill -9 of the API": lambda _: restart(api, signal.SIGKILL),
        "freeze of the API": lambda _: freeze(api, 3),
        "wipe of Redis": lambda _: restart(redis.process, signal.SIGKILL),
        "freeze of Redis": lambda _: freeze(redis.process),
        "crash of Postgres": crash_postgres,
        "freeze of Postgres": lambda _: freeze(postgres.process),
    }


def _spec(number: int, delay: float) -> RunSpec:
    method = list(METHODS)[number % len(METHODS)]
    return small_spec(
        method, env="lab/Echo-v0", env_kwargs={"delay": delay}, seed=number, total_steps=2000
    )


def _unfinished(lab: Lab) -> bool:
    try:
        return any(run["status"] in ("queued", "running") for run in lab.client.runs())
    except Unavailable:
        return True


def main(seed: int) -> int:
    chance, done = random.Random(seed), Counter[str]()
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = stack.enter_context(contextlib.closing(Redis(folder)))
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        lab = stack.enter_context(
            laboratory(**urls, lease_seconds=LEASE_SECONDS, checkpoint_seconds=1)
        )
        lab.serve()
        workers = [lab.worker() for _ in range(3)]
        runs = [lab.client.submit(_spec(number, 0.008)) for number in range(RUNS)]
        faults, met = _faults(lab, postgres, redis), set()
        rounds = (chance.sample(list(faults), len(faults)) for _ in itertools.count())
        for name in itertools.chain.from_iterable(rounds):
            if not _unfinished(lab):
                break
            met |= {child for process in lab.processes for child in process.children()}
            faults[name](chance.choice(workers))
            done[name] += 1
            time.sleep(chance.uniform(1, 3))
        lab.wait()
        ended = [lab.client.run(run) for run in runs]
        whole = sum(lab.curves(run) == train_one(_spec(n, 0)).curves for n, run in enumerate(runs))
        for process in lab.processes:
            process.stop(signal.SIGTERM)
        with contextlib.suppress(TimeoutError):
            until(lambda: all(map(is_gone, met)), 10)
        left = sum(not is_gone(process) for process in met)
    succeeded = sum(run["status"] == "succeeded" for run in ended)
    print(f"{done.total()} faults: {dict(done)}")
    print(
        f"{succeeded} of {RUNS} runs succeeded, in {sum(run['attempt'] for run in ended)} attempts"
    )
    print(f"{whole} have the points of an undisturbed run; {left} processes were left behind")
    return int(succeeded < RUNS or whole < RUNS or left > 0 or done.total() < LEAST_FAULTS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
