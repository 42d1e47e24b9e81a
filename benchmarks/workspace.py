"""The workspace's first screen beside TensorBoard's, and a search by a setting in 100,000 runs."""

import functools
import itertools
import statistics
import sys
import time
from collections.abc import Callable

import httpx
import numpy as np
from playwright.sync_api import Browser, sync_playwright
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from benchmarks.tools import EIGHT, interleaved, laboratory, timed
from tests.servers import CHROMIUM_FLAGS, Lab, find_program, free_port, listening, until

RUNS, POINTS, ROUNDS = 120, 40, 5
SEARCHES = ("", "actor_lr<2e-4", "actor_lr=0.001 batch_size>=100", "gamma>0.5")
_steps = itertools.count(10**6)
# The page keeps the time: until every panel on the screen has its lines.
_MARK = """
window.drawn = new Promise((mark) => {
  const isSeen = (box) => box.height > 0 && box.top < innerHeight;
  (function look() {
    const all = [...document.querySelectorAll(%r)];
    const seen = all.filter((each) => isSeen(each.getBoundingClientRect()));
    if (seen.length && seen.every((each) => each.matches(%r))) mark(performance.now() / 1000);
    else requestAnimationFrame(look);
  })();
});
"""
_OURS = _MARK % (".panel", ":has(.trace path)")
_THEIRS = _MARK % ("card-view", ":has(line-chart):not(:has(mat-spinner))")


def _fill(lab: Lab, metrics: int) -> str:
    """The same points as a study and as event files. Returns one of its runs."""
    names = ["eval/return", *(f"part{n % 10}/metric{n}" for n in range(1, metrics))]
    steps = [1000 * n for n in range(POINTS)]
    for n in range(RUNS):
        values = np.random.default_rng(n).normal(1, 3, (metrics, POINTS)).cumsum(1).tolist()
        run = {"study": str(metrics), "method": EIGHT[n % 8], "env": "Task", "seed": n // 8}
        key: str = lab.http.post("runs/external", json=run).json()["id"]
        points = {k: {"steps": steps, "values": v} for k, v in zip(names, values, strict=True)}
        lab.http.post(f"runs/{key}/metrics", json=points, timeout=300).raise_for_status()
        writer = EventFileWriter(str(lab.folder / f"events-{metrics}" / f"{run['method']}-{n}"))
        for step, row in zip(steps, zip(*values, strict=True), strict=True):
            each = [{"tag": k, "simple_value": v} for k, v in zip(names, row, strict=True)]
            writer.add_event(Event(step=step, wall_time=time.time(), summary=Summary(value=each)))
        writer.close()
    return key


def _tensorboard(lab: Lab, metrics: int) -> str:
    """Its address, once it has read every run."""
    port, folder = free_port(), lab.folder / f"events-{metrics}"
    place = ["--logdir", str(folder), "--host", "127.0.0.1", "--port", str(port)]
    lab.start([sys.executable, "-m", "tensorboard.main", *place, "--reload_interval", "0"])
    until(lambda: listening(port), 600)
    address = f"http://127.0.0.1:{port}/"
    while len(httpx.get(f"{address}data/runs", timeout=600, trust_env=False).json()) < RUNS:
        time.sleep(2)
    return address


def _drawn(browser: Browser, address: str, mark: str, before: Callable[[], object]) -> float:
    with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
        page.add_init_script(mark)
        before()
        time.sleep(1)  # in which the new browser context finishes starting
        page.goto(address, wait_until="commit")
        return float(page.evaluate("drawn"))


def _outdate(lab: Lab, run: str) -> None:
    """A new point, so that the server's cache holds no answer about the study."""
    point = {"eval/return": {"steps": [next(_steps)], "values": [0]}}
    lab.http.post(f"runs/{run}/metrics", json=point).raise_for_status()


def first_screens(browser: Browser, lab: Lab) -> None:
    contenders = {}
    for metrics in (200, 2000):
        outdate = functools.partial(_outdate, lab, _fill(lab, metrics))
        ours, theirs = f"{lab.url}/#/studies/{metrics}?tab=workspace", _tensorboard(lab, metrics)
        contenders[metrics, "critlab"] = functools.partial(_drawn, browser, ours, _OURS, outdate)
        contenders[metrics, "other"] = functools.partial(_drawn, browser, theirs, _THEIRS, int)
    found = interleaved(contenders, ROUNDS)
    for metrics in (200, 2000):
        own, other = found[metrics, "critlab"], found[metrics, "other"]
        print(
            f"{RUNS} runs of {metrics:,} metrics: the first screen at {own:.2f} s, against "
            f"TensorBoard's {other:.2f} s ({own / other:.2f} of it)",
            flush=True,
        )


def searches(lab: Lab) -> None:
    for study in range(10):
        rates = np.geomspace(1e-4, 1e-2, 21)[study % 2 :][:20].round(7).tolist()
        grid = {"actor_lr": rates, "batch_size": [64 + 8 * study + n for n in range(10)]}
        spec = {"name": f"grid {study}", "methods": ["TD3", "TD3-MC"], "envs": ["Ant-v5"]}
        sent = lab.http.post("studies", json=spec | {"seeds": 25, "grid": grid}, timeout=900)
        sent.raise_for_status()

    def ask(search: str) -> int:
        query = {"search": search, "limit": "100", "columns": "setting:actor_lr"}
        return int(lab.http.get("runs", params=query).raise_for_status().json()["total"])

    for search in SEARCHES:
        seconds = statistics.median(timed(functools.partial(ask, search)) for _ in range(7))
        print(f"{search or 'No search'}: {ask(search):,} runs in {1000 * seconds:.0f} ms")


def main() -> None:
    with laboratory() as lab, sync_playwright() as playwright:
        lab.serve()
        program = find_program("chromium")
        first_screens(playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS), lab)
    with laboratory() as lab:
        lab.serve()
        searches(lab)
