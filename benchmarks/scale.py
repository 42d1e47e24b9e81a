"""What ten times the runs, points or arms cost a comparison, in the API's CPU time and memory."""

import functools
import itertools
import re
from pathlib import Path

import numpy as np

from benchmarks.cpu import cpu_seconds
from benchmarks.tools import EIGHT, interleaved, laboratory
from tests.servers import Lab

ROUNDS = 3
ROUTES: dict[str, tuple[str, dict[str, str | int]]] = {
    "summary": ("summary", {}),
    "curves": ("curves", {}),
    "x=time": ("curves", {"x": "time"}),
    "page": ("_page", {"max_points": 400}),
    "aggregate": ("aggregate", {}),
}
_WITHOUT_POINTS = ("summary", "page")
# The title, the routes, the smaller study and the one with ten times as much.
CASES = [
    ("60 to 600 runs of 1,000 points, on three tasks", ROUTES, "shared 60", "shared 600"),
    ("60 to 600 seeds of 3,000 points, each with its own steps", ROUTES, "own 60", "own 600"),
    ("300 to 3,000 points in those 600 seeds", ROUTES, "own 600 short", "own 600"),
    ("1,000 to 10,000 queued runs of 2 arms", _WITHOUT_POINTS, "queued 1000", "queued 10000"),
    ("the same, of 200 to 2,000 arms", _WITHOUT_POINTS, "grid 1000", "grid 10000"),
]
_numbers = itertools.count(2)  # a new address each time, which the server's cache has not seen


def _add(lab: Lab, run: dict[str, str | int], steps: list[int], rng: np.random.Generator) -> None:
    path = f"runs/{lab.http.post('runs/external', json=run).json()['id']}"
    values = {
        "eval/return": rng.normal(5, 60, len(steps)).cumsum(),
        "time/seconds": rng.uniform(1, 2, len(steps)).cumsum(),
    }
    points = {name: {"steps": steps, "values": each.tolist()} for name, each in values.items()}
    lab.http.post(f"{path}/metrics", json=points).raise_for_status()
    lab.http.post(f"{path}/finish", json={"status": "succeeded"}).raise_for_status()


def _fill(lab: Lab) -> None:
    rng = np.random.default_rng(0)
    for runs in (60, 600):
        for n in range(runs):
            run: dict[str, str | int] = {"study": f"shared {runs}", "seed": n // 12}
            run |= {"method": EIGHT[n % 4], "env": f"Task-{n // 4 % 3}"}
            _add(lab, run, list(range(0, 10**6, 1000)), rng)
    own = {"own 60": (60, 3000), "own 600": (600, 3000), "own 600 short": (600, 300)}
    for study, (runs, points) in own.items():
        for n in range(runs):  # nearly all in one arm, which is the dearest
            run = {"study": study, "method": EIGHT[n >= 5], "env": "Task", "seed": n}
            _add(lab, run, rng.integers(1, 2000, points).cumsum().tolist(), rng)
    for runs in (1000, 10_000):
        both = {"methods": ["TD3", "TD3-MC"], "envs": ["Ant-v5"]}
        grid = {
            "gamma": np.linspace(0.5, 0.99, runs // 100).tolist(),
            "batch_size": [*range(8, 18)],
        }
        envs = ["Ant-v5", "Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Reacher-v5"]
        for study_spec in (
            both | {"name": f"queued {runs}", "envs": envs, "seeds": runs // 10},
            both | {"name": f"grid {runs}", "seeds": 5, "grid": grid},
        ):
            lab.http.post("studies", json=study_spec, timeout=300).raise_for_status()


def _ask(lab: Lab, study: str, route: str) -> None:
    part, query = ROUTES[route]
    fresh = {**query, "weight": 1 / next(_numbers)}
    lab.http.get(f"studies/{study}/{part}", params=fresh).raise_for_status()


def main() -> None:
    with laboratory() as lab:
        filler = lab.serve()
        _fill(lab)
        filler.stop()
        server = lab.serve()
        for route in ROUTES:
            _ask(lab, "own 600", route)
        status = Path(f"/proc/{server.popen.pid}/status").read_text()
        peak = int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024 / 1e6
        print(f"600 seeds of 3,000 points with their own steps: at most {peak:.0f} MB in the API")
        for title, routes, *studies in CASES:
            print(title)
            for route in routes:
                requests = [functools.partial(_ask, lab, study, route) for study in studies]
                costs = {each: functools.partial(cpu_seconds, server, each) for each in requests}
                small, large = interleaved(costs, ROUNDS).values()
                times = f"{1000 * small:,.0f} to {1000 * large:,.0f} ms"
                print(f"  {route}: {times}, {large / small:.1f}x")
