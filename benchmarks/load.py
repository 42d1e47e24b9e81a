"""50 dashboards on one study, while its 100 runs each write a point every second, on Postgres."""

import contextlib
import http.client
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.tools import fill_study, laboratory
from tests.servers import Postgres

DASHBOARDS, WRITERS, SECONDS, FIRST_STEP = 50, 100, 40, 10**6
_PROGRESS = re.compile(rb'"id":"(\w+)","status":"running","seed":\d+,"step":(\d+)')


def main() -> None:
    sent: dict[tuple[str, int], float] = {}
    delays: list[float] = []
    errors: list[int] = []

    def ask(
        connection: http.client.HTTPConnection, path: str, body: object = None, tag: str = ""
    ) -> tuple[bytes, str]:
        # The standard library's client, since httpx would take much of the machine for itself.
        headers = {"Content-Type": "application/json", "If-None-Match": tag}
        connection.request(
            "POST" if body else "GET", f"/api/v1/{path}", body and json.dumps(body), headers
        )
        response = connection.getresponse()
        errors.extend([response.status] if response.status >= 400 else [])
        return response.read(), response.getheader("ETag", "")

    def write(run: str) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", lab.port)
        time.sleep(random.random())
        for step in range(FIRST_STEP, FIRST_STEP + SECONDS):
            sent[run, step] = began = time.monotonic()
            ask(
                connection, f"runs/{run}/metrics", {"eval/return": {"steps": [step], "values": [1]}}
            )
            time.sleep(max(0, began + 1 - time.monotonic()))

    def watch() -> None:
        connection, tag, turn = http.client.HTTPConnection("127.0.0.1", lab.port), "", 0
        seen = dict.fromkeys(runs, FIRST_STEP - 1)
        time.sleep(random.random())
        deadline = time.monotonic() + 3 * SECONDS
        while min(seen.values()) < FIRST_STEP + SECONDS - 1 and time.monotonic() < deadline:
            began = time.monotonic()
            body, tag = ask(connection, "studies/s/_page?columns=3&max_points=400", tag=tag)
            now = time.monotonic()
            for run, step in _PROGRESS.findall(body[: body.find(b'"summary"')]):
                name = run.decode()
                delays.extend(
                    now - sent[name, each] for each in range(seen[name] + 1, int(step) + 1)
                )
                seen[name] = max(seen[name], int(step))
            if (turn := turn + 1) % 5 == 0:
                ask(connection, "studies/s/_across")
            time.sleep(max(0, began + 1 - time.monotonic()))

    with (
        contextlib.closing(Postgres()) as postgres,
        laboratory(database_url=postgres.new_database()) as lab,
    ):
        lab.serve()
        runs = fill_study(lab, "s", WRITERS, 3)
        lab.client.summary("s")
        with ThreadPoolExecutor(DASHBOARDS + WRITERS) as pool:
            work = [pool.submit(watch) for _ in range(DASHBOARDS)] + [
                pool.submit(write, run) for run in runs
            ]
            for each in work:
                each.result()
    median, most, worst = np.percentile(delays, [50, 99, 100])
    print(f"{len(errors)} errors; {len(delays):,} of {DASHBOARDS * len(sent):,} points were seen")
    print(f"From sent to seen: median {median:.2f} s, 99% within {most:.2f} s, worst {worst:.2f} s")
