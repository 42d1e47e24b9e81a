"""The faults of the chaos test. Each says whether it found anything to strike.

Several strike at once. Those with the same target take turns.
"""

import contextlib
import random
import re
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from critlab import Conflict
from tests.servers import Lab, Postgres, Process, Redis, Share, until
from tests.stores import Bucket, fill

LEASE_SECONDS = 5
SEARCH_SECONDS = 15  # for a run that is in the state that a fault needs
OUTAGE_SECONDS = 3
STEPS = 1000  # of a single run, which its last checkpoint has in its name
# These cost a start of PyTorch or of the API each, and come half as often as the others.
COSTLY = (
    "kill -9 of a trainer",
    "kill -9 of a worker",
    "SIGTERM of a worker",
    "freeze of a worker",
    "kill -9 of the API",
)


class Faults:
    def __init__(
        self,
        lab: Lab,
        postgres: Postgres,
        redis: Redis,
        store: Share | Bucket,
        chance: random.Random,
    ) -> None:
        self._lab, self._postgres, self._store, self._chance = lab, postgres, store, chance
        api, *self._workers = lab.processes
        self._api = api
        self._turns: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._kinds: dict[str, Callable[[], bool]] = {
            "kill -9 of a trainer": lambda: self._kill("worker.trainer", "worker.fork_parent"),
            "kill -9 of a user's script, or of its host": lambda: self._kill("walk.py", ".host"),
            "kill -9 of a worker": lambda: self._restart(self._worker(), signal.SIGKILL),
            "SIGTERM of a worker": lambda: self._restart(self._worker(), signal.SIGTERM, True),
            "freeze of a worker": lambda: self._freeze(self._worker(), LEASE_SECONDS + 2),
            "kill -9 of the API": lambda: self._restart(api, signal.SIGKILL),
            "freeze of the API": lambda: self._freeze(api, 1),
            "wipe of Redis": lambda: self._restart(redis.process, signal.SIGKILL),
            "freeze of Redis": lambda: self._freeze(redis.process, OUTAGE_SECONDS),
            "crash of Postgres": self._crash_postgres,
            "freeze of Postgres": lambda: self._freeze(postgres.process, LEASE_SECONDS + 1),
            "cancel during an evaluation": self._cancel_while_evaluating,
        }
        if isinstance(store, Bucket):
            self._kinds["kill -9 during an upload"] = self._kill_an_uploader
            self._kinds["S3 errors at a last checkpoint"] = self._refuse_a_last_checkpoint
        else:
            self._kinds["artifact store away"] = self._unmount
            self._kinds["full disk"] = self._fill_the_disk

    def round(self) -> list[str]:
        names = [*self._kinds, *(name for name in self._kinds if name not in COSTLY)]
        return self._chance.sample(names, len(names))

    def strike(self, name: str) -> bool:
        return self._kinds[name]()

    def revive_the_api(self) -> None:
        """It exits if it starts while its database is down. Compose would start it again too."""
        if self._turns[self._api].acquire(blocking=False):
            if self._api.popen.poll() is not None:
                self._api.start()
            self._turns[self._api].release()

    def _worker(self) -> Process:
        return self._chance.choice(self._workers)

    def _restart(self, process: Process, number: int, with_children: bool = False) -> bool:
        with self._turns[process]:
            process.stop(number, with_children)
            time.sleep(0.5)
            process.start()
        return True

    def _freeze(self, process: Process, seconds: float) -> bool:
        with self._turns[process]:
            process.send(signal.SIGSTOP, with_children=True)
            time.sleep(seconds)
            process.send(signal.SIGCONT, with_children=True)
        return True

    def _below_workers(self, *names: str) -> list[psutil.Process]:
        return [p for worker in self._workers for name in names for p in worker.children(name)]

    def _kill(self, *names: str) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            self._chance.choice(self._below_workers(*names)).kill()
            return True
        return False

    def _crash_postgres(self) -> bool:
        with self._turns[self._postgres.process]:
            self._postgres.crash()
            time.sleep(1)
            self._postgres.start()
        return True

    def _unmount(self) -> bool:
        """A script dies meanwhile, so that its run tries to resume without its files."""
        with self._turns[self._store]:
            self._store.point_to(self._store.bare)
            time.sleep(1)
            self._kill("walk.py")
            time.sleep(OUTAGE_SECONDS)
            self._store.point_to(self._store.real)
        return True

    def _fill_the_disk(self) -> bool:
        with self._turns[self._store]:
            filler, end = Path(self._store.real, "filler"), time.monotonic() + OUTAGE_SECONDS
            while time.monotonic() < end:  # what a run frees is taken too
                fill(filler)
                time.sleep(0.1)
            filler.unlink(missing_ok=True)
        return True

    def _kill_an_uploader(self) -> bool:
        """The bucket has a file's request, and holds back its answer until the sender is dead."""
        struck = threading.Event()

        def refuses(request: dict[str, Any]) -> bool:
            if struck.is_set() or not re.search("-file-|checkpoint-dir", request["PATH_INFO"]):
                return False
            for host in self._below_workers(".host") if request["REQUEST_METHOD"] == "PUT" else []:
                with contextlib.suppress(psutil.NoSuchProcess):
                    if any(c.laddr.port == request["REMOTE_PORT"] for c in host.net_connections()):
                        host.kill()
                        struck.set()
            return False

        with self._turns[self._store]:
            self._store.refuses = refuses
            struck.wait(SEARCH_SECONDS)
            self._store.refuses = lambda _: False
        return struck.is_set()

    def _refuse_a_last_checkpoint(self) -> bool:
        """From the upload of a run's last checkpoint on, every request gets a 503 for a while."""
        struck = threading.Event()

        def refuses(request: dict[str, Any]) -> bool:
            if re.search(rf"/\d+-({STEPS}|{3 * STEPS})-", request["PATH_INFO"]):
                struck.set()
            return struck.is_set()

        with self._turns[self._store]:
            self._store.refuses = refuses
            if struck.wait(SEARCH_SECONDS):
                time.sleep(OUTAGE_SECONDS)
            self._store.refuses = lambda _: False
        return struck.is_set()

    def _cancel_while_evaluating(self) -> bool:
        """The run is retried with all others that have ended early."""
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
            return client.cancel(until(evaluating, SEARCH_SECONDS / 3))["status"] == "running"
        except (TimeoutError, Conflict):
            return False
