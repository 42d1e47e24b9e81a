"""What a reader has to know beside a score or a verdict, in plain sentences.

None of them excuses a verdict: where one would be wrong, `fairness` or `decisions` withholds it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from critlab.analysis.evidence import Pair
from critlab.analysis.groups import shown, varying
from critlab.analysis.pairing import other_differences
from critlab.analysis.samples import Sample
from critlab.schemas.common import ACTIVE

_MOST_NAMED = 20  # seeds in one sentence; a row's `left_out` has them all


def of_sample(sample: Sample) -> list[str]:
    return [*omissions(sample), *_health(sample)]


def of_pair(pair: Pair) -> list[str]:
    found = [*adjustments(pair), *of_sample(pair.method), *of_sample(pair.baseline)]
    if differing := other_differences(pair.method.group, pair.baseline.group):
        found.append(f"The two also differ in {', '.join(differing)}.")
    return found


def by_task(
    pairs: Sequence[Pair], say: Callable[[Pair], Iterable[str | None]], everywhere: bool = False
) -> list[str]:
    """Each sentence once, with its tasks. `everywhere` leaves those out where it holds on all."""
    tasks = defaultdict(list)
    for pair in pairs:
        for sentence in filter(None, say(pair)):
            tasks[sentence].append(pair.env)
    return [
        sentence if everywhere and len(envs) == len(pairs) else f"On {', '.join(envs)}: {sentence}"
        for sentence, envs in tasks.items()
    ]


def across_tasks(pairs: Sequence[Pair]) -> list[str]:
    """For the same two labels on several tasks: all that was left out or cut short, by task."""

    def say(pair: Pair) -> list[str]:
        said = [*adjustments(pair), *omissions(pair.method), *omissions(pair.baseline)]
        if pair.fairness.obstacle:
            said.append(f"The task is left out. {pair.fairness.obstacle}")
        elif not pair.scored and any(each.scored for each in pairs):
            lacking = " and ".join(side.label for side in pair.sides if not side.seeds)
            said.append(f"The task is left out, for lack of a score of {lacking}.")
        elif pair.scored and (pair.method.partial or pair.baseline.partial):
            said.append(f"The scores are those so far, to step {pair.step:,}.")
        return said

    labels = defaultdict(list)
    for sides in zip(*(pair.sides for pair in pairs), strict=True):
        if names := varying([side.group.settings for side in sides]):
            labels[", ".join(names)].append(sides[0].label)
    found = by_task(pairs, say)
    for settings, who in labels.items():
        differ = "both sides differ" if len(who) == 2 else f"{who[0]} differs"
        found.append(f"From task to task, {differ} in {settings}.")
    return found


def omissions(sample: Sample) -> list[str]:
    """Which seeds and steps of a group do not count, and which are remembered."""
    label, found = sample.label, []
    if reasons := _reasons(sample):
        found.append(f"Not counted for {label}: {_listed(reasons)}.")
    past = {seed.run for seed in sample.group.past}
    runs = {run.id for run in sample.group.runs} - sample.left_out.keys() - past
    if late := [each.reason for each in sample.failures if each.run in runs]:
        found.append(f"Counted for {label}, having come close enough to the end: {_listed(late)}.")
    if gone := [each.reason for each in (*sample.failures, *sample.stopped) if each.run in past]:
        found.append(f"Remembered of {label}: {_listed(list(dict.fromkeys(gone)))}.")
    if len(sample.seeds) > sample.n:
        found.append(
            f"{label} has {len(sample.seeds)} runs of {sample.n} seeds. A seed counts once, by the "
            "mean of its runs' scores."
        )
    if sample.overrun:
        found.append(
            f"{sample.overrun} of the {label} seeds went on past step {sample.horizon:,}, the "
            "horizon of their arm. What came after it does not count."
        )
    return found


def _reasons(sample: Sample) -> list[str]:
    """Seeds that are still to come are named together, and not at all while no seed counts."""
    runs = [run for run in sample.group.runs if run.id in sample.left_out]
    waiting = {run.id: str(run.seed) for run in runs if run.status in ACTIVE and not run.excluded}
    reasons = [why for run, why in sample.left_out.items() if run not in waiting]
    present = {run.id for run in sample.group.runs}
    deleted = {s.run: s for s in sample.group.past if s.excluded and s.run not in present}
    reasons[:0] = [f"seed {s.seed} is excluded ({s.excluded})" for s in deleted.values()]
    if not sample.seeds:
        return reasons
    if len(waiting) > 1:
        return [*reasons, f"seeds {_listed(list(waiting.values()), ', ')} have not finished"]
    return [*reasons, *(sample.left_out[run] for run in waiting)]


def adjustments(pair: Pair) -> list[str]:
    """What was done to put the two sides on equal terms."""
    found = []
    if pair.cut:
        found.append(
            f"{pair.cut.label} goes on to step {pair.cut.step:,}, but counts only to step "
            f"{pair.step:,}, which is as far as {_other(pair, pair.cut).label} goes."
        )
    if pair.thinned:
        found.append(
            f"{pair.thinned.label} was evaluated more often, so only its evaluations nearest to "
            f"those of {_other(pair, pair.thinned).label} count."
        )
    return found


def never_reached(pair: Pair) -> list[str]:
    seeds = [f"{side.never} of {side.n} {side.label} seeds" for side in pair.sides if side.never]
    never = f"never reach {shown(pair.objective.threshold)}, and count as step {pair.step:,}."
    return [f"{' and '.join(seeds)} {never}"] if seeds else []


def selection(pair: Pair) -> list[str]:
    """Holm's correction allows for all the arms of a grid. It cannot mend the size of a lead."""
    groups = (side.group for side in pair.sides)
    return list(
        dict.fromkeys(
            f"{group.method} has {'had ' * bool(group.removed_rivals)}several arms here. The p "
            "value allows for that, but the best is chosen on the same seeds that score it, so its "
            "lead looks larger than it is. `critlab confirm` or `tune` measures it on fresh seeds."
            for group in groups
            if group.arms_of_method + group.removed_rivals > 1
        )
    )


def _health(sample: Sample) -> list[str]:
    runs, found = [run for run, _ in sample.seeds], []
    of_all = f"of {len(runs)} {sample.label} runs"
    if inactive := inactive_meta_critics(sample):
        found.append(
            f"The meta-critic went inactive in {inactive} {of_all}. "
            "From then on, such a run trains as its baseline does."
        )
    if stuck := sum(bool(run.meta_critic and run.meta_critic.overwhelming) for run in runs):
        found.append(
            f"In {stuck} {of_all} the critic's gradient has vanished, "
            "and only the meta-critic moves the actor."
        )
    for warning, count in Counter(each for run in runs for each in run.warnings).items():
        found.append(f"In {count} {of_all}: {warning}")
    return found


def inactive_meta_critics(sample: Sample) -> int:
    return sum(bool(run.meta_critic and not run.meta_critic.active) for run, _ in sample.seeds)


def _other(pair: Pair, side: Sample) -> Sample:
    return pair.baseline if side.group is pair.method.group else pair.method


def _listed(reasons: Sequence[str], separator: str = "; ") -> str:
    more = [f"and {len(reasons) - _MOST_NAMED:,} more"] if len(reasons) > _MOST_NAMED else []
    return separator.join([*reasons[:_MOST_NAMED], *more])
