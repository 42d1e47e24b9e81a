"""The API's start, and the study page at 120 runs of 1,000 evaluations and at ten times that."""

import itertools
import statistics
from collections.abc import Sequence

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.tools import fill_study, laboratory, timed
from tests.servers import CHROMIUM_FLAGS, Lab, find_program

_numbers = itertools.count(1)  # a new address each time, which the server's cache has not seen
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


def _answer(lab: Lab, study: str) -> float:
    def ask() -> None:
        query = {"max_points": 400, "window": next(_numbers)}
        lab.http.get(f"studies/{study}/_page", params=query).raise_for_status()

    return 1000 * statistics.median(timed(ask) for _ in range(7))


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
                page.goto(f"{lab.url}/#/studies/{study}?window={next(_numbers)}")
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


def main(sizes: Sequence[int] = (120, 1200)) -> None:
    with laboratory() as lab:
        print(f"The API answers after {timed(lab.serve):.2f} s")
        for runs in sizes:
            _report(lab, runs)
            memory = psutil.Process(lab.processes[0].popen.pid).memory_info().rss / 1e6
            print(f"Having served that, the API holds {memory:.0f} MB")
