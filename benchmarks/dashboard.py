"""The API's start, and the study page at 120 runs of 1,000 evaluations and at ten times that."""

import itertools
import statistics
import time
from collections.abc import Sequence

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.tools import fill_study, laboratory, timed
from tests.servers import CHROMIUM_FLAGS, Lab, find_program

STARTS = 7
_steps = itertools.count(10**6)
# The page keeps the time, since Playwright's own polling would add to it.
_MARK_THE_PLOTS = """
const shown = (selector) => new Promise((mark) => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(selector)) return;
    mark(performance.now() / 1000);
    observer.disconnect();
  }).observe(document, { childList: true, subtree: true });
});
const chart = (name) => shown(`.plot[data-name=${name}] .trace path`);
const all = Promise.all(["curves", "boxes", "iqm", "improvement", "profiles"].map(chart));
const last = all.then((times) => Math.max(...times));
window.drawn = Promise.all([shown("#verdicts .key"), chart("curves"), last]);
"""


def _outdate(lab: Lab, study: str) -> None:
    """A new point, so that the server's cache holds no answer about the study."""
    (run,) = lab.http.get("runs", params={"study": study, "limit": 1}).json()["items"]
    point = {"eval/return": {"steps": [next(_steps)], "values": [0]}}
    lab.http.post(f"runs/{run['id']}/metrics", json=point).raise_for_status()


def _answer(lab: Lab, study: str) -> float:
    address = f"studies/{study}/_page?max_points=400"

    def ask() -> float:
        _outdate(lab, study)
        return timed(lambda: lab.http.get(address).raise_for_status())

    return 1000 * statistics.median(ask() for _ in range(7))


def _drawn(lab: Lab, study: str) -> list[float]:
    """Seconds to the answer, the curves and the last chart, in a browser with an empty cache."""
    results = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_program("chromium"), args=CHROMIUM_FLAGS
        )
        for _ in range(5):
            with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
                page.add_init_script(_MARK_THE_PLOTS)
                _outdate(lab, study)
                time.sleep(1)  # in which the new browser context finishes starting
                page.goto(f"{lab.url}/#/studies/{study}", wait_until="commit")
                results.append(page.evaluate("drawn"))
    return [statistics.median(each) for each in zip(*results, strict=True)]


def _report(lab: Lab, runs: int) -> None:
    fill_study(lab, str(runs), runs, 3)
    data, (answer, curves, charts) = _answer(lab, str(runs)), _drawn(lab, str(runs))
    print(
        f"{runs:,} runs: data in {data:.0f} ms, the answer at {answer:.2f} s, "
        f"curves at {curves:.2f} s, every chart at {charts:.2f} s",
        flush=True,
    )


def _start() -> tuple[float, float]:
    """Seconds until the API answers: when it first makes its database, and after that."""
    with laboratory() as lab:
        first = timed(lab.serve)
        lab.processes[0].stop()
        return first, timed(lab.serve)


def main(sizes: Sequence[int] = (120, 1200)) -> None:
    first, later = map(statistics.median, zip(*(_start() for _ in range(STARTS)), strict=True))
    print(f"The API answers after {later:.2f} s, or {first:.2f} s with a new database")
    with laboratory() as lab:
        lab.serve()
        for runs in sizes:
            _report(lab, runs)
            memory = psutil.Process(lab.processes[0].popen.pid).memory_info().rss / 1e6
            print(f"Having served that, the API holds {memory:.0f} MB")
