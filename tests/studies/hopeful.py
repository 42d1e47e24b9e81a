"""A hopeful researcher, who looks at the scores and then acts. The benchmark uses this too.

The study is held in memory, and its history is written by the functions that the service uses.
"""

import numpy as np

from critlab.series import RETURN, Series
from critlab.spec.objective import DEFAULT
from critlab.studies import events
from tests.analysis.studies import Study, trained

STEPS = np.arange(0, 11) * 100_000
SHARE = STEPS / STEPS[-1]
METHODS = ("TD3", "TD3-MC")


class Hopeful(Study):
    """TD3-MC against TD3. A seed's final mean has a deviation of 1, and `gain` is in those."""

    def __init__(self, rng, seeds, gain=0.0, arms=1, failures=0.0):
        super().__init__()
        self.rng, self.gain, self.failures = rng, gain, failures
        self.history, self.futures, self.made = [], {}, 0
        self.arms = {"TD3": _ARMS["TD3"]} | {f"mc{n}": _ARMS[f"mc{n}"] for n in range(arms)}
        self.queue(range(seeds))

    def queue(self, seeds):
        for seed in seeds:
            for arm, (method, fields) in self.arms.items():
                self.made += 1
                own = {"id": str(self.made), "arm": arm, "arm_id": arm, "import_id": None}
                self.add(method, None, first_seed=seed, status="queued", **fields, **own)
                self.draw(self.runs[-1])

    def draw(self, run):
        """A seed's luck shows early in part, and in part only later."""
        early, late = self.rng.normal(size=2) * 0.5**0.5 * 0.98
        gain = self.gain * (run.method == "TD3-MC")
        level = np.minimum(2 * SHARE, 1) * (10 + gain + early + late * (SHARE >= 0.5))
        curve = Series(STEPS, level + self.rng.normal(0, 0.5, len(STEPS)))
        self.futures[run.id] = curve, self.rng.random() < self.failures

    def train(self, runs=None, share=1.0):
        for run in self.active() if runs is None else runs:
            curve, fails = self.futures[run.id]
            self.curves[run.id] = curve.where(min(share, 0.6 if fails else 1) >= SHARE)
            run.step, run.metrics = int(self.curves[run.id].steps[-1]), [RETURN]
            ended = "failed" if fails and share >= 0.6 else "succeeded" if share == 1 else None
            run.status = ended or "running"

    def active(self):
        return [run for run in self.runs if run.status in ("queued", "running")]

    def of(self, method, *statuses):
        """Its runs that have a point, the worst first."""
        runs = [r for r in self.runs if r.method == method and r.status in statuses and r.metrics]
        return sorted(runs, key=lambda run: DEFAULT.score_of(self.curves[run.id]))

    def wins(self):
        return any(each.verdict == "better" for each in self.summary().comparisons)

    def remember(self, event):
        self.history += [event] if event else []

    def past(self, runs, how):
        points = [{RETURN: self.curves[r.id]} if r.id in self.curves else {} for r in runs]
        return [events.past_seed(r, r.method, how, p, DEFAULT) for r, p in zip(runs, points)]  # noqa: B905

    def cancel(self, runs):
        look = events.cut_short(runs, self.runs)
        self.remember(events.cancelled(self.past(runs, "cancelled"), look))
        for run in runs:
            run.status = "cancelled"

    def delete(self, runs):
        self.remember(events.deleted(self.past(runs, "deleted"), events.cut_short(runs, self.runs)))
        self.runs = [run for run in self.runs if all(run is not each for each in runs)]

    def retry(self, runs):
        """The script is not repeatable, so each gets a new throw."""
        self.remember(events.retried(self.past(runs, "retried")))
        for run in runs:
            self.draw(run)
        self.train(runs)

    def add_seeds(self, count):
        changed = {(arm, "Task"): method for arm, (method, _) in self.arms.items()}
        self.remember(events.grown("added", "", self.runs, changed))
        first = self.made
        self.queue(range(first, first + count))


_ARMS = {"TD3": ("TD3", trained("TD3"))}
_ARMS |= {f"mc{n}": ("TD3-MC", trained("TD3-MC", meta_lr=10.0**-n)) for n in range(8)}


def cancels_the_worst(study):
    study.train(share=study.rng.choice([0.2, 0.4, 0.7]))
    count = study.rng.integers(1, 5)
    study.cancel(study.of("TD3-MC", "running")[:count])
    if study.rng.random() < 0.5:
        study.cancel(study.of("TD3", "running")[-count:])


def stops_when_ahead(study):
    """Seed by seed, and what has not begun is cancelled at the first win."""
    while waiting := study.active():
        study.train([run for run in waiting if run.seed == waiting[0].seed])
        if study.wins():
            study.cancel(study.active())


def deletes_the_worst(study):
    study.train()
    for method, place in [("TD3-MC", 0), ("TD3", -1)] * 2:
        if not study.wins():
            study.delete(study.of(method, "succeeded", "failed", "cancelled")[place:][:1])


def retries_the_bad(study):
    study.train()
    study.retry(study.of("TD3-MC", "failed", "cancelled"))


def removes_the_losers(study):
    study.train()
    rivals = [row for row in study.summary().rows if row.method == "TD3-MC" and row.n]
    groups = {group.label: group for group in study.view().all_groups}
    for row in sorted(rivals, key=lambda row: row.score)[:-1]:
        study.delete(groups[row.label].runs)
        del study.arms[groups[row.label].first.arm]


def tops_up(study):
    """One seed is held back, so that the comparison has never quite ended."""
    for _ in range(3):
        study.train(study.active()[: -1 if study.rng.random() < 0.5 else None])
        if study.wins():
            break
        study.add_seeds(5)


HABITS = [
    cancels_the_worst,
    stops_when_ahead,
    deletes_the_worst,
    retries_the_bad,
    removes_the_losers,
    tops_up,
]


def ends_in_a_win(rng, habits=None, gain=0.0):
    """They stop as soon as the finished study says `better`."""
    arms, failures = rng.choice([1, 1, 3]), rng.choice([0, 0.2])
    study = Hopeful(rng, rng.choice([5, 10]), gain, arms, failures)
    for habit in habits or rng.choice(HABITS, 4):
        habit(study)
        if not study.active() and study.wins():
            return True
    study.train()
    return study.wins()


def finds_a_gain(rng, gain=1.5, seeds=10, cancelled=4):
    """Some seeds of the better method are cancelled at random, part of the way."""
    study = Hopeful(rng, seeds, gain)
    study.train(share=rng.choice([0.2, 0.4]))
    runs = study.of("TD3-MC", "running")
    study.cancel([runs[index] for index in rng.choice(seeds, cancelled, replace=False)])
    study.train()
    return study.wins()


def names_a_leader(rng, draw, methods, tasks, seeds):
    """Whether any ranking of equal methods has a sole leader. `draw` gives the scores."""
    study = Study()
    for task in range(tasks):
        for method in range(methods):
            curves = (Series(STEPS[-1:], score[None]) for score in draw(rng, seeds))
            study.add(f"m{method}", *curves, env=f"E{task}")
    return any(each.leader for each in study.summary().ranking)
