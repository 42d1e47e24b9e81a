"""How often a verdict or a ranking is wrong on simulated studies, and how often it finds a gain."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tests.studies import hopeful
from tests.studies.simulation import SHAPES

STUDIES = 1000


def share(study: Callable[[np.random.Generator], bool], count: int = STUDIES) -> str:
    rng = np.random.default_rng(1)
    return f"{np.mean([study(rng) for _ in range(count)]):.1%} of {count:,}"


def main() -> None:
    print(f"Any four habits, equal methods: {share(hopeful.ends_in_a_win)}", flush=True)
    for habit in hopeful.HABITS:
        alone = partial(hopeful.ends_in_a_win, habits=[habit])
        print(f"{habit.__name__}, equal methods: {share(alone, STUDIES // 5)}", flush=True)
    found = share(hopeful.finds_a_gain, 5 * STUDIES)
    print(f"A gain of 1.5σ, 4 of 10 seeds cancelled: {found}", flush=True)
    for methods, tasks, count in ((2, 1, 2 * STUDIES), (3, 2, STUDIES // 4), (8, 4, STUDIES // 20)):
        for shape, draw in SHAPES.items():
            leads = partial(
                hopeful.names_a_leader, draw=draw, methods=methods, tasks=tasks, seeds=5
            )
            print(f"A leader of {methods} on {tasks}, {shape}: {share(leads, count)}", flush=True)
