"""How long runs will take and how much disk, from the earlier runs of this service."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from critlab.analysis import costs
from critlab.analysis.costs import Cost, Precedent
from critlab.schemas.common import ACTIVE
from critlab.series import EMPTY
from critlab.spec.envs import transition_bytes
from critlab.spec.kinds import runs_code
from critlab.spec.search import trial_budget
from critlab.spec.tasks import needed_env
from critlab.store import arms, metrics, plans, queue, runs, studies, workers
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table
from critlab.studies.planners.grid import missing_runs, spec_on
from critlab.studies.tasks import length_on

CANDIDATE_RUNS = 60  # of a method's newest runs on a task
RUNS_PER_ESTIMATE = 5
_TRAINED_HERE = ~table.c.external & table.c.reused_from.is_(None)
_RUNNING_OUTSIDE = table.c.external & (table.c.status == "running")


class Work(NamedTuple):
    """A run that is still to be trained, from `step` on."""

    method: str
    spec: dict[str, Any]
    step: int = 0


Measure = Callable[[Work, Precedent], float | None]


class Estimate(NamedTuple):
    seconds: float | None
    bytes: int | None
    note: str | None


def trials_to_come(connection: Connection, study: str, arm_list: Sequence[ArmRecord]) -> list[Work]:
    """The runs of the trials that have not been queued yet."""
    stored, found = plans.trials_of(connection, study), []
    for arm, search in ((arm, arm.search) for arm in arm_list if arm.search):
        for trials in plans.searches_of(arm, stored):
            known = [trial.values for trial in next(iter(trials.values()))]
            left = trial_budget(search, known) - len(known)
            for env in trials:
                whole = length_on(arm.spec | {"total_steps": arm.lengths[0]}, env)
                spec = spec_on(arm, env, {}) | {"total_steps": search["total_steps"] or whole}
                found += [Work(arm.method, spec)] * (left * search["seeds"])
    return found


def of_study(connection: Connection, study: StudyRecord) -> Estimate:
    """The time for all that is sure to come."""
    active = studies.members(study.id) & table.c.status.in_(ACTIVE) & ~table.c.external
    query = select(*table.c[Work._fields]).where(active, ~queue.TO_BE_COPIED)
    rows = connection.execute(query.order_by(table.c.status.desc(), table.c.number))
    work = list(map(Work._make, rows))
    queued = len(work)
    if study.planning:
        arm_list = arms.of_study(connection, study.id)
        existing = runs.of_study(connection, study.id)
        work += trials_to_come(connection, study.id, arm_list)
        work += [Work(run.arm.method, run.spec) for run in missing_runs(arm_list, existing, None)]
    if not work and runs.count(connection, studies.members(study.id) & _RUNNING_OUTSIDE, 1):
        return Estimate(None, None, "Its runs train outside critlab.")
    settling = bool(study.settle and study.planning)
    return estimate(connection, work, settling, own=queued, with_disk=False)


def estimate(
    connection: Connection,
    work: Sequence[Work],
    settling: bool,
    own: int = 0,
    with_disk: bool = True,
) -> Estimate:
    """`own` of the runs are in the queue already."""
    if not work:
        return Estimate(0, 0, None)
    estimator = _Estimator(connection)
    times = estimator.costs_of("time", work, _seconds)
    sizes = estimator.costs_of("disk", work, _bytes) if with_disk else None
    size = None if sizes is None else round(sum(each.amount for each in sizes))
    notes = estimator.notes()[:3]
    if times is None:
        return Estimate(None, size, " ".join(notes))
    if not (slots := _slots(connection, work)):
        notes.append("No live worker can train these, so this is the time on one slot.")
    active = table.c.status.in_(ACTIVE) & ~table.c.external & ~queue.TO_BE_COPIED
    if runs.count(connection, active, at_most=own + 1) > own:
        notes.append("Other runs share the workers, and any wait for them comes on top.")
    if settling:
        notes.append("Settling may add more runs.")
    return Estimate(costs.time_to_finish(times, max(slots, 1)), size, " ".join(notes) or None)


def _seconds(work: Work, precedent: Precedent) -> float | None:
    end, start = precedent.seconds_to(work.spec["total_steps"]), precedent.seconds_to(work.step)
    return None if end is None or start is None else max(end - start, 0)


def _bytes(work: Work, precedent: Precedent) -> float | None:
    end = precedent.bytes_at(work.spec, work.spec["total_steps"])
    start = precedent.bytes_at(work.spec, work.step) if work.step else 0
    return None if end is None or start is None else end - start


def _slots(connection: Connection, work: Sequence[Work]) -> int:
    known_workers, slots = workers.known(connection), {}
    needs = {(needed_env(spec), runs_code(spec), spec["device"] == "cuda") for _, spec, _ in work}
    for env, code, gpu in needs:
        for worker in workers.capable(known_workers, env)[0]:
            if (worker.runs_code or not code) and (worker.gpus or worker.launcher or not gpu):
                slots[worker.name] = worker.slots
    return sum(slots.values())


class _Estimator:
    """Holds each run against the newest of the earlier ones that are most like it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._earlier = functools.cache(self._find_earlier)
        self._precedents: dict[str, Precedent] = {}
        # Each note's start and end, with what it holds for: the time, the disk, or both.
        self._notes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def notes(self) -> list[str]:
        return [
            f"{start}{' and '.join(resources)}{end}"
            for (start, end), resources in self._notes.items()
        ]

    def costs_of(self, resource: str, work: Sequence[Work], measure: Measure) -> list[Cost] | None:
        """None unless each can be told."""
        known: dict[tuple[str, str, int], Cost] = {}
        keys = [(each.method, costs.kind_of(each.spec), each.step) for each in work]
        for key, each in dict(zip(keys, work, strict=True)).items():
            if not (cost := self._cost_of(resource, each, measure)):
                return None
            known[key] = cost
        return [known[key] for key in keys]

    def _cost_of(self, resource: str, work: Work, measure: Measure) -> Cost | None:
        def distance(run: RunRecord) -> tuple[int, bool]:
            """A run without its checkpoints says little of the disk that a new one needs."""
            bare = resource == "disk" and not run.checkpoint_bytes
            return len(costs.differences(work.spec, run.spec)), bare

        name = f"{work.method} on {work.spec['env']}"
        for env in (work.spec["env"], None):
            earlier = sorted(self._earlier(work.method, env), key=distance)
            for _, equals in itertools.groupby(earlier, key=distance):
                measured = (
                    (measure(work, precedent), precedent)
                    for precedent in map(self._precedent, equals)
                )
                usable = (
                    (amount, precedent) for amount, precedent in measured if amount is not None
                )
                if not (answers := list(itertools.islice(usable, RUNS_PER_ESTIMATE))):
                    continue
                newest = answers[0][1]
                if other := ", ".join(costs.differences(work.spec, newest.spec)):
                    end = f" is rough: earlier runs differ in {other}."
                    self._notes[f"For {name} the estimate of ", end][resource] = None
                return Cost(median(amount for amount, _ in answers), newest.pack)
        start = f"No run like {name} has gone far enough here to tell its "
        self._notes[start, "."][resource] = None
        return None

    def _find_earlier(self, method: str, env: str | None) -> list[RunRecord]:
        """Newest first."""
        query = select(table.c.number).where(table.c.method == method, table.c.started_at > 0)
        query = query.where(_TRAINED_HERE, *([table.c.env == env] if env else []))
        query = query.where(table.c.status.in_(["running", "succeeded", "cancelled"]))
        newest = query.order_by(table.c.started_at.desc()).limit(CANDIDATE_RUNS)
        found = runs.find(self._connection, table.c.number.in_(newest))
        return sorted(found, key=lambda run: -(run.started_at or 0))

    def _precedent(self, run: RunRecord) -> Precedent:
        if run.id not in self._precedents:
            clock = metrics.read_run(self._connection, run.id, ["time/seconds"])
            seen, actions = (run.resolved.get(k, 0) for k in ("observation_size", "action_size"))
            in_bytes = "image_shape" in run.resolved
            self._precedents[run.id] = Precedent(
                run.spec,
                run.step,
                succeeded=run.status == "succeeded",
                seconds=run.elapsed,
                clock=clock.get("time/seconds", EMPTY),
                pack=run.provenance.get("pack", 1),
                bytes=run.bytes,
                checkpoint_bytes=run.checkpoint_bytes,
                checkpoint_step=run.checkpoint_step,
                transition_bytes=seen if in_bytes else transition_bytes(seen, actions),
            )
        return self._precedents[run.id]
