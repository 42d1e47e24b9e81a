"""The API's start, and the study page at 120 runs of 1,000 evaluations and at ten times that."""

import itertools
import statistics

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.tools import fill_study, laboratory, timed
from tests.servers import CHROMIUM_FLAGS, Lab, find_program

_numbers = itertools.count(1)  # a new address each time, which the server's cache has not seen
# The page keeps the time, since Playwright's own polling would add to it.
_MARK_THE_PLOTS = """
window.drawn = Promise.all(["curves", "boxes"].map((name) => new Promise((mark) => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(`.plot[data-name=${name}] .trace path`)) return;
    mark(performance.now() / 1000);
    observer.disconnect();
  }).observe(document, { childList: true, subtree: true });
})));
"""


def _answer(lab: Lab, study: str) -> float:
    def ask() -> None:
        query = {"max_points": 400, "window": next(_numbers)}
        lab.http.get(f"studies/{study}/_page", params=query).raise_for_status()

    return 1000 * statistics.median(timed(ask) for _ in range(7))


def _drawn(lab: Lab, study: str) -> list[float]:
    """Seconds to the curves and to the box plots, each time in a browser with an empty cache."""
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


def main() -> None:
    with laboratory() as lab:
        start = timed(lab.serve)
        fill_study(lab, "small", 120, 3)
        alone, (curves, boxes) = _answer(lab, "small"), _drawn(lab, "small")
        memory = psutil.Process(lab.processes[0].popen.pid).memory_info().rss / 1e6
        print(
            f"The API answers after {start:.2f} s; having served the page it holds {memory:.0f} MB"
        )
        print(f"120 runs: data in {alone:.0f} ms, curves at {curves:.2f} s, boxes at {boxes:.2f} s")
        fill_study(lab, "large", 1200, 3)
        large, (curves, boxes) = _answer(lab, "large"), _drawn(lab, "large")
        print(
            f"1,200 runs: data in {large:.0f} ms, curves at {curves:.2f} s, boxes at {boxes:.2f} s"
        )
        print(f"120 runs beside those 1,200: data in {_answer(lab, 'small'):.0f} ms")
