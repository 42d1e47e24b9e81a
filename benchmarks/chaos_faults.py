"""The faults of the chaos test. Each says whether it found anything to strike."""

import contextlib
import random
import signal
import time
from collections.abc import Callable

import psutil

from critlab import Conflict
from tests.servers import Lab, Postgres, Process, Redis, Share, until

LEASE_SECONDS = 5
SEARCH_SECONDS = 20  # for a run that is in the state that a fault needs


class Faults:
    def __init__(
        self, lab: Lab, postgres: Postgres, redis: Redis, share: Share, chance: random.Random
    ) -> None:
        self._lab, self._postgres, self._share, self._chance = lab, postgres, share, chance
        api, *self._workers = lab.processes
        self.kinds: dict[str, Callable[[], bool]] = {
            "kill -9 of a trainer": lambda: self._kill("critlab.worker.trainer"),
            "kill -9 of a user's script, or of its host": lambda: self._kill("walk.py", ".host"),
            "kill -9 of a worker": lambda: self._restart(self._worker(), signal.SIGKILL),
            "SIGTERM of a worker and its children": lambda: self._restart(
                self._worker(), signal.SIGTERM, with_children=True
            ),
            "freeze of a worker": lambda: self._freeze(self._worker()),
            "kill -9 of the API": lambda: self._restart(api, signal.SIGKILL),
            "freeze of the API": lambda: self._freeze(api, 3),
            "wipe of Redis": lambda: self._restart(redis.process, signal.SIGKILL),
            "freeze of Redis": lambda: self._freeze(redis.process),
            "crash of Postgres": self._crash_postgres,
            "freeze of Postgres": lambda: self._freeze(postgres.process),
            "artifact store away": self._unmount,
            "cancel during an evaluation": self._cancel_while_evaluating,
        }

    def _worker(self) -> Process:
        return self._chance.choice(self._workers)

    def _restart(self, process: Process, number: int, with_children: bool = False) -> bool:
        process.stop(number, with_children)
        time.sleep(1)
        process.start()
        return True

    def _freeze(self, process: Process, seconds: float = LEASE_SECONDS + 2) -> bool:
        process.send(signal.SIGSTOP, with_children=True)
        time.sleep(seconds)
        process.send(signal.SIGCONT, with_children=True)
        return True

    def _kill(self, *names: str) -> bool:
        found = [p for worker in self._workers for name in names for p in worker.children(name)]
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            self._chance.choice(found).kill()
            return True
        return False

    def _crash_postgres(self) -> bool:
        self._postgres.crash()
        time.sleep(2)
        self._postgres.start()
        return True

    def _unmount(self) -> bool:
        """A trainer dies meanwhile, so that its run tries to resume without its files."""
        self._share.point_to(self._share.bare)
        time.sleep(2)
        self._kill("critlab.worker.trainer", "walk.py")
        time.sleep(5)
        self._share.point_to(self._share.real)
        return True

    def _cancel_while_evaluating(self) -> bool:
        client = self._lab.client

        def evaluating() -> dict | None:
            for run in client.runs(status="running"):
                every, step = run["spec"].get("eval_every"), run["step"]
                due = every and step and step % every == 0 and not run["study"]
                if due and step not in self._lab.curves(run).get("eval/return", ()):
                    return run
            time.sleep(0.5)
            return None

        try:
            run = client.cancel(until(evaluating, SEARCH_SECONDS))
        except (TimeoutError, Conflict):
            return False
        if self._lab.ended(run)["status"] != "cancelled":
            return False
        client.retry(run)
        return True
