"""The planners, driven with made-up scores. The benchmark uses this too."""

from critlab.analysis.sequential import Scores
from critlab.studies.planners import settle
from critlab.studies.planners.settle import Question, Side

# Each has mean 0 and deviation 1.
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: (rng.gamma(2, size=n) - 2) / 2**0.5,
    "two-humped": lambda rng, n: 0.9 * rng.choice([-1, 1], n) + rng.normal(0, 0.19**0.5, n),
}


def draw(shape, rng, gains, seeds):
    """Scores of the baseline, and of a method for each gain."""
    return {str(arm): SHAPES[shape](rng, seeds) + gain for arm, gain in enumerate([0, *gains])}


def settle_study(design, scores):
    """The verdict of each arm against arm 0, and the seeds that each arm used."""
    questions = [Question("task", arm, "0") for arm in scores if arm != "0"]
    used, latest, verdicts = dict.fromkeys(scores, design.batch), {}, {}

    def scores_of(question, size):
        return Scores(scores[question.arm][:size], scores["0"][:size])

    while True:
        sides = {(arm, "task"): Side(range(n), range(n)) for arm, n in used.items()}
        plan = settle.plan(design, questions, sides, latest, scores_of)
        if not plan.looks:
            return list(verdicts.values()), list(used.values())
        for question, number, _, outcome in plan.looks:
            latest[question] = number, outcome.settles
            verdicts[question] = outcome.verdict
        used |= {arm: max(n, used[arm]) for (arm, _), n in plan.seeds.items()}
