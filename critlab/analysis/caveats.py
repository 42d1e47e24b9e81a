"""What a reader has to know beside a score or a verdict, in plain sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from critlab.analysis.evidence import Pair, Sample
from critlab.analysis.groups import varying
from critlab.analysis.pairing import other_differences
from critlab.schemas.common import ACTIVE

LATE_SEEDS = "Seeds were added to"
_MOST_NAMED = 20  # seeds in one sentence; a row's `left_out` has them all


def of_sample(sample: Sample) -> list[str]:
    return [*omissions(sample), *_health(sample)]


def of_pair(pair: Pair) -> list[str]:
    found = [*of_sample(pair.method), *of_sample(pair.baseline)]
    tuned, untuned = sorted(pair.sides, key=lambda side: not side.group.runs[0].tuned)
    if tuned.group.runs[0].tuned and not untuned.group.runs[0].tuned:
        found.append(f"{tuned.label} was tuned and {untuned.label} was not.")
    if differing := other_differences(pair.method.group, pair.baseline.group):
        found.append(f"The two also differ in {', '.join(differing)}.")
    return found


def across_tasks(pairs: Sequence[Pair]) -> list[str]:
    """For the same two labels on several tasks: all that was left out or cut short, by task."""
    tasks = defaultdict(list)
    for pair in pairs:
        said = [*adjustments(pair), *omissions(pair.method), *omissions(pair.baseline)]
        if not pair.scored and any(each.scored for each in pairs):
            lacking = " and ".join(side.label for side in pair.sides if not side.seeds)
            said.append(f"The task is left out, for lack of a score of {lacking}.")
        elif pair.scored and (pair.method.partial or pair.baseline.partial):
            said.append(f"The scores are those so far, to step {pair.step:,}.")
        for sentence in said:
            tasks[sentence].append(pair.env)
    found = [f"On {', '.join(envs)}: {sentence}" for sentence, envs in tasks.items()]
    for sides in zip(*(pair.sides for pair in pairs), strict=True):
        if names := varying([side.group.settings for side in sides]):
            found.append(f"From task to task, {sides[0].label} differs in {', '.join(names)}.")
    return found


def omissions(sample: Sample) -> list[str]:
    """Which seeds and steps of a group do not count."""
    label, found = sample.label, []
    if reasons := _reasons(sample):
        found.append(f"Not counted for {label}: {_listed(reasons)}.")
    if late := [each.reason for each in sample.failures if each.run.id not in sample.left_out]:
        found.append(f"Counted for {label}, having come close enough to the end: {_listed(late)}.")
    if sample.overrun:
        found.append(
            f"{sample.overrun} of the {label} seeds went on past step {sample.horizon:,}, the "
            "horizon of their arm. What came after it does not count."
        )
    return found


def _reasons(sample: Sample) -> list[str]:
    """Seeds that are still to come are named together, and not at all while no seed counts."""
    runs = [run for run in sample.group.runs if run.id in sample.left_out]
    waiting = {run.id: str(run.seed) for run in runs if run.status in ACTIVE}
    reasons = [why for run, why in sample.left_out.items() if run not in waiting]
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
            f"{pair.thinned.label} was evaluated more often, which gives more chances at a peak, "
            f"so only its evaluations nearest to those of {_other(pair, pair.thinned).label} count."
        )
    return found


def selection(pair: Pair) -> list[str]:
    """Choices that were made on the very seeds that are tested."""
    found = []
    for side in pair.sides:
        if side.group.arms_of_method > 1:
            found.append(
                f"{side.group.method} has several arms here. The best of them is chosen on the "
                "same seeds that test it, which flatters it. Compare it again on fresh seeds, with "
                "`critlab confirm` or `tune`."
            )
        if _has_late_seeds(side):
            found.append(
                f"{LATE_SEEDS} {side.label} after others had finished. If that followed a "
                "look at the result, the winner is chosen on the same seeds that test it, which "
                "flatters it. Fix the number of seeds beforehand, or use `settle`."
            )
    return list(dict.fromkeys(found))


def _has_late_seeds(sample: Sample) -> bool:
    runs = [run for run, _ in sample.seeds if not run.external]
    ends = [run.finished_at for run in runs if run.status == "succeeded" and run.finished_at]
    return bool(ends) and max(run.created_at for run in runs) > min(ends)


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
    if len({run.seed for run in runs}) < len(runs):
        found.append(
            f"{sample.label} has a seed more than once, and copies are no independent evidence."
        )
    return found


def inactive_meta_critics(sample: Sample) -> int:
    return sum(bool(run.meta_critic and not run.meta_critic.active) for run, _ in sample.seeds)


def _other(pair: Pair, side: Sample) -> Sample:
    return pair.baseline if side.group is pair.method.group else pair.method


def _listed(reasons: Sequence[str], separator: str = "; ") -> str:
    more = [f"and {len(reasons) - _MOST_NAMED:,} more"] if len(reasons) > _MOST_NAMED else []
    return separator.join([*reasons[:_MOST_NAMED], *more])
