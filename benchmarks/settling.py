"""The seeds that `settle` spends on simulated scores, beside a fixed design and beside AdaStop."""

import contextlib
import io
import warnings

import numpy as np
from adastop import MultipleAgentsComparator

from critlab.analysis.sequential import Design
from critlab.analysis.significance import ALPHA, welch
from tests.studies.simulation import SHAPES, draw, settle_study

DESIGN = Design(batch=5, max_seeds=30, margin=1.0)
STUDIES, WITH_ADASTOP = 1000, 40  # it takes a second or so for each


def adastop(scores: dict[str, np.ndarray]) -> tuple[bool, int]:
    """Whether it names a winner, and the seeds a side that it uses."""
    comparator = MultipleAgentsComparator(DESIGN.batch, len(DESIGN.sizes), alpha=ALPHA, seed=0)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        for size in DESIGN.sizes:
            comparator.partial_compare({arm: each[:size] for arm, each in scores.items()}, False)
            if comparator.is_finished:
                break
    return any(each in ("smaller", "larger") for each in comparator.decisions.values()), size


def fixed_seeds(studies: list[dict[str, np.ndarray]], power: float) -> int:
    """The fewest with which one test at 5% finds the gain as often."""
    for size in range(2, DESIGN.max_seeds):
        found = [welch(each["1"][:size], each["0"][:size]).p_value < ALPHA for each in studies]
        if np.mean(found) >= power:
            return size
    return DESIGN.max_seeds


def main() -> None:
    for shape in SHAPES:
        for gain in (0, 1, 2):
            rng = np.random.default_rng(0)
            studies = [draw(shape, rng, [gain], DESIGN.max_seeds) for _ in range(STUDIES)]
            results = [settle_study(DESIGN, each) for each in studies]
            verdicts = np.array([found[0] for found, _ in results])
            seeds = np.array([used[0] for _, used in results])
            winners = np.isin(verdicts, ("better", "worse"))
            text = f"{shape}, gain {gain}: a winner in {winners.mean():.1%}, equivalent in "
            text += f"{np.mean(verdicts == 'equivalent'):.1%}, {seeds.mean():.1f} seeds a side"
            text += f"; fixed design {fixed_seeds(studies, winners.mean())}" if gain else ""
            if shape == "normal":
                first = slice(WITH_ADASTOP)
                found, spent = np.mean([adastop(each) for each in studies[first]], 0)
                text += f". On the first {WITH_ADASTOP}: {winners[first].mean():.0%} with "
                text += f"{seeds[first].mean():.1f}, AdaStop {found:.0%} with {spent:.1f}"
            print(text, flush=True)
