"""50 dashboards on one study, while its 100 runs each write a point every second, on Postgres."""

import contextlib
import http.client
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from benchmarks.tools import fill_study, laboratory
from tests.servers import Postgres, Process

DASHBOARDS, WRITERS, SECONDS, ROUNDS, PROCESSES = 50, 100, 30, 3, 2
PAGE = "studies/s/_page?columns=3&max_points=400"
EVERY_5_SECONDS = ["studies/s/_across?metric=eval/return", "studies/s", "session"]
_PROGRESS = re.compile(rb'"id":"(\w+)","status":"running","seed":\d+,"step":(\d+)')


class Round:
    """Each dashboard asks for what the study's page does, as often as that does."""

    def __init__(self, port: int, runs: list[str], steps: range) -> None:
        self._port, self._runs, self._steps = port, runs, steps
        self._sent: dict[tuple[str, int], float] = {}
        self.delays: list[float] = []
        self.errors = 0

    def run(self) -> None:
        with ThreadPoolExecutor(2 * DASHBOARDS + WRITERS) as pool:
            work = [pool.submit(each) for each in [self._watch, self._watch_the_rest] * DASHBOARDS]
            work += [pool.submit(self._write, run) for run in self._runs]
            for each in work:
                each.result()

    def _connect(self) -> http.client.HTTPConnection:
        """The standard library's client, since httpx would take much of the machine for itself."""
        time.sleep(random.random())
        return http.client.HTTPConnection("127.0.0.1", self._port)

    def _ask(
        self, connection: http.client.HTTPConnection, path: str, body: object = None, tag: str = ""
    ) -> tuple[bytes, str]:
        headers = {"Content-Type": "application/json", "If-None-Match": tag}
        content = json.dumps(body).encode() if body else None
        connection.request("POST" if body else "GET", f"/api/v1/{path}", content, headers)
        response = connection.getresponse()
        self.errors += response.status >= 400
        return response.read(), response.getheader("ETag", "")

    def _write(self, run: str) -> None:
        """A point's delay counts from when it was due, even if the last one held it up."""
        connection, began = self._connect(), time.monotonic()
        for second, step in enumerate(self._steps):
            self._sent[run, step] = began + second
            time.sleep(max(0, began + second - time.monotonic()))
            points = {"eval/return": {"steps": [step], "values": [1]}}
            self._ask(connection, f"runs/{run}/metrics", points)

    def _watch(self) -> None:
        connection, tag = self._connect(), ""
        seen = dict.fromkeys(self._runs, self._steps.start - 1)
        deadline = time.monotonic() + 4 * len(self._steps)
        while min(seen.values()) < self._steps[-1] and time.monotonic() < deadline:
            began = time.monotonic()
            body, tag = self._ask(connection, PAGE, tag=tag)
            now = time.monotonic()
            for name, step in _PROGRESS.findall(body, 0, body.find(b'"summary"')):
                run = name.decode()
                new = range(seen[run] + 1, int(step) + 1)
                self.delays.extend(now - self._sent[run, each] for each in new)
                seen[run] += len(new)
            time.sleep(max(0.2, began + 1 - time.monotonic()))

    def _watch_the_rest(self) -> None:
        """A browser asks for these on other connections."""
        time.sleep(4 * random.random())
        connection = self._connect()
        for _ in self._steps[::5]:
            began = time.monotonic()
            for path in EVERY_5_SECONDS:
                self._ask(connection, path)
            connection.close()  # or the server would, just as it is used again
            time.sleep(max(0, began + 5 - time.monotonic()))


def _cpu_seconds(server: Process) -> float:
    everyone = [psutil.Process(server.popen.pid), *server.children()]
    return sum(sum(process.cpu_times()[:4]) for process in everyone)


def main(processes: int = PROCESSES, rounds: int = ROUNDS, seconds: int = SECONDS) -> None:
    with (
        contextlib.closing(Postgres()) as postgres,
        laboratory(database_url=postgres.new_database()) as lab,
    ):
        api = lab.serve("--processes", processes)
        runs = fill_study(lab, "s", WRITERS, 3)
        Round(lab.port, runs, range(10**6, 10**6 + 2)).run()  # in which each process loads its code
        print(f"With --processes {processes}; each round is {seconds} s.\n")
        print("| round | errors | points seen | median | 99% | worst | API's CPU | Postgres's |")
        print("| --- " * 8 + "|")
        for number in range(1, rounds + 1):
            first = 10**6 + 2 + (number - 1) * seconds
            each = Round(lab.port, runs, range(first, first + seconds))
            before = [_cpu_seconds(server) for server in (api, postgres.process)]
            each.run()
            used = np.subtract([_cpu_seconds(server) for server in (api, postgres.process)], before)
            times = [f"{x:.2f} s" for x in np.percentile(each.delays, [50, 99, 100])]
            seen = f"{len(each.delays):,} of {DASHBOARDS * WRITERS * seconds:,}"
            cells = [number, each.errors, seen, *times, *(f"{x:.0f} s" for x in used)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
