"""What each action adds to a study's history, if anything. All of it is pure.

docs/comparing.md says how each event then counts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from critlab.analysis.history import Key, mark_of
from critlab.analysis.phrases import listed
from critlab.analysis.samples import ENOUGH_FINISHED, SHORT
from critlab.schemas.common import ACTIVE
from critlab.schemas.history import Event, Kind, PastSeed, Tasks
from critlab.series import EMPTY, RETURN, TRAIN_RETURN, Series
from critlab.spec.objective import Objective
from critlab.store.runs import RunRecord
from critlab.wording import plural

_KEPT = ("method", "external", "spec", "tuned", "env", "seed", "step", "excluded", "import_id")

Look = dict[str, Tasks]  # an event's `seen` and `changed`, if it is another look


def event(kind: Kind, text: str, **more: Any) -> Event:
    return Event(at=datetime.now(UTC), kind=kind, text=text, **more)


def compared(rows: Iterable[RunRecord]) -> list[RunRecord]:
    return [row for row in rows if row.arm_id and row.stage == "final"]


def scored_metrics(objective: Objective) -> list[str]:
    """Those of which a deleted run keeps its scores."""
    return list({objective.metric, RETURN, TRAIN_RETURN})


def past_seed(
    row: RunRecord, label: str, how: str, points: Mapping[str, Series], objective: Objective
) -> PastSeed:
    """A run that the machinery failed keeps no marks, so it never counts."""
    curves = {name: series.finite() for name, series in points.items() if not row.lost}
    steps, kept = (each.get(objective.metric, EMPTY).steps for each in (points, curves))
    diverged = len(kept) and kept[-1] < SHORT * steps[-1]  # its values stopped being finite
    failed = bool((row.status == "failed" and not row.lost) or diverged)
    ending = {"succeeded": "had finished", "cancelled": f"was cancelled at step {row.step:,}"}
    state = f"failed at step {row.step:,}" if failed else ending.get(row.status)
    return PastSeed(
        **{name: getattr(row, name) for name in _KEPT},
        run=row.id,
        arm=row.arm_id,
        label=label,
        failed=failed,
        how=f"{state}, and was {how}" if state else f"was {how} at step {row.step:,}",
        objective=objective,
        marks={
            k: mark_of(curve, objective.of(k)) for k, curve in curves.items() if curve.steps.size
        },
    )


def retried(seeds: Sequence[PastSeed]) -> Event | None:
    marked = [seed for seed in seeds if seed.marks]
    return event("retried", f"Retried {_named(marked)}.", seeds=marked) if marked else None


def deleted(seeds: Sequence[PastSeed], look: Look, arm: str | None = None) -> Event | None:
    """`arm` is the label of the arm, if they go because it is removed."""
    if not (look or any(seed.marks or seed.excluded for seed in seeds)):
        return None
    text = f"Removed the arm {arm}." if arm else f"Deleted {_named(seeds)}."
    return event("removed" if arm else "deleted", text, seeds=seeds, **look)


def cancelled(seeds: Sequence[PastSeed], look: Look) -> Event | None:
    """A cancelled run shows for itself where it stood, so its seed needs no marks."""
    if not (look or any(seed.step for seed in seeds)):
        return None
    return event("cancelled", f"Cancelled {_named(seeds)}.", seeds=seeds, **look)


def exclusion(seed: PastSeed, reason: str | None) -> Event:
    text = f"Excluded {_named([seed])}: {reason}" if reason else f"Counted {_named([seed])} again."
    noted = seed.model_copy(update={"excluded": reason, "marks": {}})
    return event("excluded" if reason else "included", text, seeds=[noted])


def grown(
    kind: Kind, text: str, existing: Sequence[RunRecord], changed: Mapping[Key, str]
) -> Event | None:
    """`changed` has the method of each group that someone adds to, or trains for longer."""
    if not (changed and (seen := _seen(existing))):
        return None
    methods = {(row.method, row.env) for row in existing if _key(row) in seen}
    # A new arm of a method that has been looked at is another try at the same question.
    had = set(map(_key, existing))
    tries = {
        key for key, method in changed.items() if key not in had and (method, key[1]) in methods
    }
    return event(kind, text, seen=_tasks(seen | tries), changed=_tasks(changed))


def cut_short(rows: Sequence[RunRecord], existing: Sequence[RunRecord]) -> Look:
    """Dropping seeds that have not begun, once the others look good, is stopping on a look.

    The last one of a group is let pass, since it moves a test so little.
    """
    unbegun = (row for row in compared(existing) if not (row.step or row.external or row.excluded))
    waiting = [row for row in unbegun if row.status in ACTIVE]
    counts, seen, dropped = Counter(map(_key, waiting)), _seen(existing), {row.id for row in rows}
    keys = {_key(row) for row in waiting if row.id in dropped}
    changed = {key for key in keys & seen if counts[key] > 1}
    return {"seen": _tasks(seen), "changed": _tasks(changed)} if changed else {}


def _key(row: RunRecord) -> Key:
    return str(row.arm_id), row.env


def _seen(existing: Iterable[RunRecord]) -> set[Key]:
    """The groups with a result to look at: all their seeds have ended, or enough for a test."""
    statuses = defaultdict(list)
    for row in compared(existing):
        statuses[_key(row)].append(row.status)
    return {
        key
        for key, each in statuses.items()
        if each.count("succeeded") >= (ENOUGH_FINISHED if set(each) & set(ACTIVE) else 1)
    }


def _tasks(keys: Iterable[Key]) -> Tasks:
    found = defaultdict(list)
    for arm, env in sorted(keys):
        found[arm].append(env)
    return found


def _named(seeds: Sequence[PastSeed]) -> str:
    """Such as 'seeds 3 and 4 of TD3 on Hopper-v5'."""
    by_group = defaultdict(list)
    for seed in seeds:
        by_group[seed.label, seed.env].append(str(seed.seed))
    if len(by_group) > 4:
        return f"{plural(len(seeds), 'run')} of {listed((seed.label for seed in seeds), 6)}"
    return "; ".join(
        f"seed{'s' * (len(set(each)) > 1)} {listed(each)} of {label} on {env}"
        for (label, env), each in by_group.items()
    )
