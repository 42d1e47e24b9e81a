"""Workers over HTTP: a run's speed beside a direct one's, and 200 that report to one API."""

import contextlib
import http.client
import json
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil

from benchmarks.tools import ENV, interleaved, laboratory
from critlab.records import RUN_FORMAT
from critlab.settings import VERSION
from tests.servers import CRITLAB, Lab, Postgres, Process, until
from tests.worker.helpers import worker_token

SPEC = {"algo": "td3", "env": ENV, "total_steps": 5000, "device": "cpu"}
CHECKPOINT_SECONDS = 10  # thirty times as often as by default
WORKERS, SECONDS, BEAT_SECONDS = 200, 60, 5
METRICS = ("eval/return", "train/return", "loss/actor", "loss/critic", "time/seconds")


def _cpu_seconds(server: Process) -> float:
    everyone = [psutil.Process(server.popen.pid), *server.children()]
    return sum(sum(process.cpu_times()[:4]) for process in everyone)


def _train(lab: Lab, *options: object, **env: str) -> float:
    """Steps per second of one run, from its second thousand on, by a worker of its own."""
    run = lab.client.submit(SPEC)
    worker = lab.start([*CRITLAB, "worker", "--max-runs", 1, *options], **env)
    assert worker.popen.wait(1800) == 0
    assert lab.client.run(run)["status"] == "succeeded"
    speeds = lab.client.metrics(run)["time/steps_per_second"]["values"][1:]
    return float(statistics.harmonic_mean(speeds))


def speed(rounds: int = 5) -> None:
    with laboratory(token="benchmark", checkpoint_seconds=CHECKPOINT_SECONDS) as lab:
        lab.serve()
        token = worker_token(lab)
        contenders = {
            "direct": lambda: _train(lab),
            "http": lambda: _train(lab, "--url", lab.url, CRITLAB_TOKEN=token),
        }
        direct, over_http = interleaved(contenders, rounds).values()
    print(
        f"TD3: {over_http:,.0f} steps/s over HTTP, {direct:,.0f} direct: {over_http / direct:.3f}x"
    )


class SimulatedWorker:
    """It makes a real worker's calls, as often: a report each second, and a heartbeat."""

    def __init__(self, port: int, token: str, number: int) -> None:
        self._port, self._name = port, f"simulated-{number}"
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.delays: list[float] = []
        self.errors = self.reports = 0
        self.lost_lease = False

    def _call(self, name: str, body: Any) -> Any:
        """By the standard library's client, since httpx would take much of the machine itself."""
        for _ in range(10):
            with contextlib.suppress(OSError, http.client.HTTPException):
                self._connection.request(
                    "POST", f"/api/v1/work/{name}", json.dumps(body), self._headers
                )
                response = self._connection.getresponse()
                if (answer := response.read()) and response.status == 200:
                    return json.loads(answer)
            self.errors += 1
            self._connection.close()
        raise RuntimeError(f"{name} failed ten times")

    def _beat(self) -> None:
        described = {"name": self._name, "host": self._name, "version": VERSION, "versions": {}}
        self._call("announce", described | {"format": RUN_FORMAT, "slots": 1, "envs": [ENV]})

    def work(self, start: float, seconds: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)
        time.sleep(max(0, start - time.monotonic()))
        self._beat()
        (held,) = self._call("claim", {"worker": self._name, "key": "1", "devices": ["auto"]})
        lease = {"run": held["run"], "attempt": held["attempt"], "total_steps": seconds}
        began, step, number = time.monotonic(), 0, 0
        while step < seconds and not self.lost_lease:
            time.sleep(max(0, began + step + 1 - time.monotonic()))
            # As a real worker does, one that has been kept waiting sends all that has come since.
            steps = range(step + 1, min(seconds, max(step + 1, int(time.monotonic() - began))) + 1)
            points = [(name, each, float(each)) for each in steps for name in METRICS]
            step, number = steps[-1], number + 1
            records = [{"kind": "progress", "step": step, "steps_per_second": 1, "points": points}]
            records += [{"kind": "ended", "outcome": "succeeded"}] if step == seconds else []
            records = [each | {"run": held["run"]} for each in records]
            (receipt,) = self._call("report", [lease | {"number": number, "records": records}])
            self.reports += 1
            self.delays += [time.monotonic() - began - each for each in steps]
            self.lost_lease = receipt["over"] and step < seconds
            if any(each % BEAT_SECONDS == 0 for each in steps):
                self._beat()
        self._connection.close()


def crowd(workers: int = WORKERS, seconds: int = SECONDS, processes: int = 1) -> None:
    with (
        contextlib.closing(Postgres()) as postgres,
        laboratory(token="benchmark", database_url=postgres.new_database()) as lab,
    ):
        api = lab.serve("--processes", processes)
        study = {"name": "s", "methods": "TD3", "envs": ENV, "seeds": workers}
        runs = lab.client.submit(study | {"base": {"total_steps": seconds}})["run_ids"]
        token, start = worker_token(lab), time.monotonic()
        everyone = [SimulatedWorker(lab.port, token, number) for number in range(workers)]
        before = [_cpu_seconds(server) for server in (api, postgres.process)]
        with ThreadPoolExecutor(workers) as pool:
            starts = [start + BEAT_SECONDS * random.random() for _ in everyone]
            list(pool.map(lambda each, at: each.work(at, seconds), everyone, starts))
        used = np.subtract([_cpu_seconds(server) for server in (api, postgres.process)], before)
        until(lambda: lab.client.study("s")["finished"] or any(x.lost_lease for x in everyone))
        whole = sum(
            (run["status"], run["attempt"]) == ("succeeded", 1)
            for run in lab.client.runs(study="s")
        )
        stored = sum(
            series["values"] == list(range(1, seconds + 1))
            for run in runs
            for series in lab.client.metrics(run).values()
        )
    delays = [delay for each in everyone for delay in each.delays]
    median, late, worst = np.percentile(delays, [50, 99, 100])
    api_ms, postgres_ms = 1000 * used / (workers * seconds)
    print(f"{workers} workers for {seconds} s, with --processes {processes}:")
    print(f"{whole} kept their lease; {sum(each.errors for each in everyone)} requests failed.")
    reports = sum(each.reports for each in everyone)
    print(f"They sent {reports:,} reports: fewer than one a second if the API kept them waiting.")
    print(f"{stored:,} of {workers * len(METRICS):,} curves are whole.")
    print(f"A point was stored after {median:.2f} s, 99% by {late:.2f} s, all by {worst:.2f} s.")
    print(f"CPU for a worker's second: {api_ms:.1f} ms of the API, {postgres_ms:.1f} of Postgres.")


def main() -> None:
    speed()
    crowd()
