"""`make chaos`: runs of every kind on three workers, one over HTTP, while everything fails.

New runs are submitted until all the faults are dealt, several at a time, and each fault waits for
some progress. So a slow machine takes longer, and tests no less. The arguments are the seed that
orders the faults, their number with the artifacts on a share, and their number on S3.
Ctrl-C ends a phase's faults early, and its checks follow.
"""

import contextlib
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from benchmarks.chaos_faults import LEASE_SECONDS, STEPS, Faults
from critlab import Conflict, RunSpec, Unavailable
from critlab.methods import METHODS
from tests.agents.helpers import small_spec, train_one
from tests.helpers import QUICK
from tests.servers import CRITLAB, Lab, Postgres, Process, Redis, Share, is_gone, until
from tests.stores import Bucket, on_a_small_disk, seen_by

FAULTS, LANES, WORKERS = 1000, 6, 3
DISK = "256m"
_UNFINISHED = ("queued", "running", "cancelled", "failed")
DELAY = 0.008  # of each step, so that runs last a while and cost little
CODE = str(Path(__file__).with_name("chaos_code"))
Spec = dict[str, Any]


def _twin_of(number: int) -> int:
    """Runs repeat, which saves training each again. The built-in ones go through every method."""
    return number % (6 * len(METHODS) if number % 3 == 0 else 12)


def _run_spec(number: int, delay: float) -> Spec:
    """Of six runs, two are built in and one is an agent. An evaluation outlasts a cancel's time."""
    turn, kind = divmod(_twin_of(number), 6)
    named = {"name": str(number), "seed": _twin_of(number)}
    task = named | {"env": "lab/Echo-v0", "env_kwargs": {"delay": delay}}
    task |= {"total_steps": STEPS, "eval_every": 500, "eval_episodes": 50}
    if kind in (0, 3):
        method = list(METHODS)[(2 * turn + kind // 3) % len(METHODS)]
        return small_spec(method, **task).model_dump()
    if kind == 1:
        return QUICK | task | {"code": CODE, "method": "Noisy", "agent": "agent.py:NoisyTD3"}
    resumes = kind != 4
    command = f"python walk.py {{seed}} {{total_steps}} {delay} {'{checkpoint_dir}' * resumes}"
    script = {"code": CODE, "method": "Walk", "command": command, "env": "walk", "keep": "*.bin"}
    return named | script | {"total_steps": 3 * STEPS if resumes else STEPS}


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


class _Dealer:
    """Keeps the workers busy, and deals faults in several lanes."""

    def __init__(self, lab: Lab, faults: Faults, count: int) -> None:
        self.struck, self.retried = Counter[str](), Counter[str]()
        self.runs: list[Spec] = []
        self._lab, self._faults, self._left = lab, faults, count
        self._stopped = threading.Event()
        self._order = itertools.chain.from_iterable(iter(faults.round, None))
        self._progress, self._steps = threading.Condition(), set[tuple[str, int]]()

    def deal(self) -> None:
        usual = signal.signal(signal.SIGINT, lambda *_: self._stopped.set())
        with ThreadPoolExecutor(LANES) as pool:
            lanes = [pool.submit(self._lane) for _ in range(LANES)]
            while not all(lane.done() for lane in lanes):
                self._look(submit=True)
            for lane in lanes:
                lane.result()
        signal.signal(signal.SIGINT, usual)

    def finish(self) -> None:
        deadline = time.monotonic() + 1800
        while self._look(submit=False) and time.monotonic() < deadline:
            pass

    def _look(self, submit: bool) -> bool:
        """Whether any run has yet to end. A cancelled one is retried, as is one lost for room."""
        time.sleep(1)
        self._faults.revive_the_api()
        client = self._lab.client
        try:
            unfinished = [run for status in _UNFINISHED for run in client.runs(status=status)]
            active = [run for run in unfinished if run["status"] in ("queued", "running")]
            for run in unfinished:
                if run["status"] == "cancelled" or "No space left" in (run["error"] or ""):
                    active.append(client.retry(run))
                    self.retried[run["status"]] += 1
            for _ in range(WORKERS - sum(not run["study"] for run in active) if submit else 0):
                self.runs.append(client.submit(_run_spec(len(self.runs), DELAY)))
        except (Unavailable, Conflict):  # a server is still coming back
            return True
        before, self._steps = self._steps, {(run["id"], run["step"]) for run in active}
        if any(step for _, step in self._steps - before):
            with self._progress:
                self._progress.notify_all()
        return bool(active)

    def _lane(self) -> None:
        while True:
            with self._progress:
                if not self._left or self._stopped.is_set():
                    return
                self._left -= 1
            while not (self._strike() or self._stopped.is_set()):
                pass

    def _strike(self) -> bool:
        with self._progress:
            if not self._progress.wait(600):
                raise TimeoutError("No run has made any progress for 10 minutes.")
            name = next(self._order)
        with contextlib.suppress(Unavailable):
            if self._faults.strike(name):
                with self._progress:
                    self.struck[name] += 1
                    print(f"{time.strftime('%X')} fault {self.struck.total()}: {name}", flush=True)
                return True
        return False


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


def _outcome(lab: Lab, run: Spec) -> tuple[object, dict[str, bytes]]:
    paths = [each["path"] for each in lab.client.files(run)]
    files = {path: lab.http.get(f"runs/{run['id']}/files/{path}").content for path in paths}
    return lab.curves(run), files


def _check_runs(lab: Lab) -> list[str]:
    """What differs from the same work done undisturbed."""
    client, wrong = lab.client, []
    everything = client.runs()
    succeeded = sum(run["status"] == "succeeded" for run in everything)
    attempts = sum(run["attempt"] for run in everything)
    print(f"{succeeded} of {len(everything)} runs succeeded, in {attempts} attempts", flush=True)
    for run in everything:
        if run["status"] != "succeeded" or any("is lost" in text for text in run["notices"]):
            wrong.append(f"{run['method']} {run['status']}: {run['error']} {run['notices']}")

    runs = [(run, int(run["name"])) for run in everything if not run["study"]]
    specs = {_twin_of(number): _run_spec(_twin_of(number), 0) for _, number in runs}
    twins = {key: client.submit(spec) for key, spec in specs.items() if "code" in spec}
    expected = {k: (train_one(RunSpec(**v)).curves, {}) for k, v in specs.items() if k not in twins}
    for key, twin in twins.items():
        expected[key] = _outcome(lab, client.wait(twin, timeout=1800, progress=False))
    equal, files = Counter[str](), 0
    for run, number in runs:
        found, twin = _outcome(lab, run), expected[_twin_of(number)]
        if found[0] and found == twin:
            equal[next((k for k in ("agent", "command") if k in run["spec"]), "built-in")] += 1
            files += len(found[1])
        else:
            what = "curves" if found[0] != twin[0] else f"files, {sorted(found[1])}"
            wrong.append(f"{run['method']} {run['id']} differs in its {what}: {run['notices']}")
    print(f"{equal.total()} of {len(runs)} single runs equal their twins: {dict(equal)}")
    print(f"They keep {files} files, each equal to its twin's")
    return wrong


def _check_study(lab: Lab) -> list[str]:
    lab.client.wait(lab.client.submit(_study_spec("undisturbed", 0)), timeout=1800, progress=False)
    found, expected = (_outcome_of_study(lab, name) for name in ("disturbed", "undisturbed"))
    same = sum(curves == expected[0].get(place) for place, curves in found[0].items())
    print(f"{same} of the study's {len(found[0])} runs equal their twins; it found {found[1]}")
    return [] if found == expected else [f"The undisturbed study found {expected[1]}."]


def _small_share(folder: Path, stack: contextlib.ExitStack) -> Share:
    """On a disk of its own, which a sleeping process holds and which can safely be filled."""
    share = Share(folder)
    if not (mount := on_a_small_disk(share.real, DISK)):
        sys.exit("The test needs `unshare` and the right to mount a tmpfs in a user namespace.")
    holder = Process([*mount, "sh", "-c", "echo ready; exec sleep 86400"], folder / "disk.log")
    stack.callback(holder.stop)
    until(lambda: "ready" in holder.output)
    share.real = seen_by(holder.popen.pid, share.real)
    share.point_to(share.real)
    return share


def _phase(on_s3: bool, count: int, chance: random.Random) -> list[str]:
    print(f"\n{count} faults, with the artifacts on {'S3' if on_s3 else 'a share'}", flush=True)
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chaos-")))
        redis = stack.enter_context(contextlib.closing(Redis(folder)))
        store = Bucket() if on_s3 else _small_share(folder, stack)
        lab = stack.enter_context(contextlib.closing(Lab(folder, token="chaos", run_code=True)))
        lab.set(database_url=postgres.new_database(), broker_url=redis.url)
        lab.set(lease_seconds=LEASE_SECONDS, checkpoint_seconds=1, max_crashes=100)
        lab.env |= store.env if on_s3 else {"CRITLAB_ARTIFACTS": str(store.path)}
        lab.env["TMPDIR"] = tempfile.mkdtemp(dir=folder)
        lab.serve()
        for _ in range(WORKERS - 1):
            lab.worker()
        token = lab.http.post("tokens", json={"name": "node", "worker": True}).json()["token"]
        lab.start([*CRITLAB, "worker", "--slots", 1, "--url", lab.url], CRITLAB_TOKEN=token)
        until(lambda: len(lab.workers()) == WORKERS)
        if on_s3:
            lab.client.submit(_study_spec("disturbed", DELAY))
        dealer = _Dealer(lab, Faults(lab, postgres, redis, store, chance), count)
        dealer.deal()
        print(f"{dealer.struck.total()} faults: {dict(dealer.struck)}")
        dealer.finish()
        print(f"Retried after a cancel or a full disk: {dict(dealer.retried)}")
        if on_s3:
            lab.client.wait("disturbed", timeout=1800, progress=False)
        wrong = _check_runs(lab) + (_check_study(lab) if on_s3 else [])
        if dealer.struck.total() < count:
            wrong.append(f"Only {dealer.struck.total()} of the {count} faults were dealt.")
        if not on_s3:
            wrong += [f"Written to the bare mount point: {path}" for path in store.bare.iterdir()]
        left = _left_behind(lab)
        print(f"{len(left)} processes were left behind")
        for process in left:
            wrong.append(f"Left behind: {process.cmdline()}")
            process.kill()
    print(*wrong, sep="\n", flush=True)
    return wrong


def main(seed: int = 0, on_a_share: int = FAULTS // 2, on_s3: int | None = None) -> int:
    chance, counts = random.Random(seed), (on_a_share, on_a_share if on_s3 is None else on_s3)
    wrong = [_phase(bool(phase), count, chance) for phase, count in enumerate(counts) if count]
    return int(any(wrong))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
