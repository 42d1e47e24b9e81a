"""Operations that add to a study: submitting a spec, and adding seeds, tasks or methods."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict, InvalidInput
from critlab.methods import EDITION
from critlab.schemas.studies import Addition, Preview, Submitted
from critlab.spec import StudySpec
from critlab.spec.expansion import Expansion
from critlab.spec.own import is_own
from critlab.spec.plans import Settle, Tune
from critlab.spec.search import FIRST_TRIAL_SEED
from critlab.store import arms, plans, runs, studies
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies import extending, planning, tuning
from critlab.studies.cells import Draft, seeds_of, tasks_of
from critlab.studies.planners.grid import missing_runs
from critlab.studies.resolving import Resolver
from critlab.studies.views import study_view


class Growth(NamedTuple):
    """What a request would do. Working that out writes nothing, so a preview is the same code."""

    before: list[ArmRecord]
    draft: Draft
    held: list[RunRecord]
    steps: Counter[int]  # the runs that are sure to come, at once or after tuning, by length
    optional: int  # how many more runs settling may add
    settle: dict[str, Any] | None
    spec: StudySpec  # to be kept as the study's last
    named: int  # how many runs the request speaks of, old or new


def submit(connection: Connection, caller: Caller, spec: StudySpec) -> Submitted:
    study = studies.obtain(connection, spec.name, caller.name)
    return _apply(connection, caller, study, _by_spec(connection, caller, study, spec))


def preview(connection: Connection, caller: Caller, spec: StudySpec) -> Preview:
    return _described(_by_spec(connection, caller, studies.find(connection, spec.name), spec))


def add(connection: Connection, caller: Caller, key: str, more: Addition) -> Submitted:
    study = studies.get(connection, key, lock=True)
    return _apply(connection, caller, study, _by_addition(connection, caller, study, more))


def preview_addition(connection: Connection, caller: Caller, key: str, more: Addition) -> Preview:
    return _described(_by_addition(connection, caller, studies.get(connection, key), more))


def _by_spec(
    connection: Connection, caller: Caller, study: StudyRecord | None, spec: StudySpec
) -> Growth:
    resolver = Resolver(connection, caller)
    spec = resolver.study(spec)
    wanted = spec.arms(study.edition if study else EDITION, resolver.find_algo)
    before = arms.of_study(connection, study.id) if study else []
    draft = Draft(study.id if study else "", before)
    for arm in wanted:
        draft.include(resolver.arm(arm), spec.seeds, restore=True)
    named = sum(len(arm.on_tasks) for arm in wanted) * len(set(spec.seeds))
    return _growth(connection, caller, study, before, draft, spec, named)


def _by_addition(
    connection: Connection, caller: Caller, study: StudyRecord, more: Addition
) -> Growth:
    if study.spec is None:
        raise Conflict("This study has only outside runs.", "Submit a study spec with its name.")
    resolver, before = Resolver(connection, caller), arms.of_study(connection, study.id)
    draft, last = Draft(study.id, before), study.spec
    envs, seeds = tasks_of(before) or last["envs"], seeds_of(before) or last["seeds"]
    methods = [*last["methods"], *(m for m in more.methods or () if m not in last["methods"])]
    axes: dict[str, Any] = {"methods": methods, "envs": envs, "seeds": seeds}
    if study.settle:  # the planner adds the later batches
        axes["seeds"] = seeds = seeds[: study.settle["batch"]]
    axes |= {k: kind(**last[k]) for k, kind in (("tune", Tune), ("settle", Settle)) if k in last}
    spec = StudySpec.model_construct(**last | axes)
    if more.methods:  # they get the last spec's `base` and `grid`
        entries = resolver.study(spec.model_copy(update={"methods": more.methods})).methods
        for wanted in Expansion(spec, study.edition, resolver.find_algo).arms(only=entries):
            draft.include(resolver.arm(wanted), seeds, restore=False)
    for arm in draft.arms if more.envs else ():
        if own_seeds := seeds_of([arm])[: len(seeds)]:
            tasks = (resolver.env(env, "command" in arm.spec) for env in more.envs or ())
            draft.widen(arm, dict.fromkeys(tasks, own_seeds))
    if more.seeds:
        per_cell = more.seeds if isinstance(more.seeds, int) else len(more.seeds)
        studies.check_size(per_cell * sum(len(arm.wanted()) for arm in draft.arms))
        draft.add_seeds(more.seeds)
    axes = {"envs": tasks_of(draft.arms) or envs}
    axes |= {} if study.settle else {"seeds": seeds_of(draft.arms) or seeds}
    named = _size(draft.arms)
    return _growth(connection, caller, study, before, draft, spec.model_copy(update=axes), named)


def _size(arm_list: Sequence[ArmRecord]) -> int:
    return sum(len(seeds) for arm in arm_list for seeds in arm.wanted().values())


def _growth(
    connection: Connection,
    caller: Caller,
    study: StudyRecord | None,
    before: list[ArmRecord],
    draft: Draft,
    spec: StudySpec,
    named: int,
) -> Growth:
    held = []
    if study:
        caller.require_owner(study.owner, f"The study {study.name!r}")
        held = runs.of_study(connection, study.id)
    grown, settle = draft.arms, _design(connection, study, spec, draft.arms)
    if any(seed >= FIRST_TRIAL_SEED for arm in grown if arm.search for seed in seeds_of([arm])):
        cause = f"Tuning uses the seeds from {FIRST_TRIAL_SEED:,} on, and a verdict needs others."
        raise InvalidInput(cause, "Give lower ones.", field="seeds")
    counts = [len(seeds) for arm in grown for seeds in arm.final_cells().values()]
    optional = sum(max(settle["max_seeds"] - count, 0) for count in counts) if settle else 0
    trials = tuning.runs_to_come(connection, study.id if study else "", grown)
    others = sum(run.external or run.trial is not None for run in held)
    studies.check_size(_size(grown) + optional + trials.total() + others)
    new = missing_runs(grown, held, tuned=None)
    if any(is_own(each.spec) for each in (grown if optional else new)):
        caller.require_run_code()
    steps = trials + Counter(run.spec["total_steps"] for run in new)
    return Growth(before, draft, held, steps, optional, settle, spec, named)


def _design(
    connection: Connection, study: StudyRecord | None, spec: StudySpec, grown: list[ArmRecord]
) -> dict[str, Any] | None:
    """A study goes on settling as it began, whether or not a later spec says so."""
    earlier = study.settle if study else None
    if spec.settle is None:
        return earlier
    tasks = Counter(env for arm in grown for env in arm.final_cells())
    if not earlier and max(tasks.values(), default=0) < 2:
        raise InvalidInput("There is no comparison to settle.", "Add a method.", field="settle")
    asked = spec.settle.model_dump()
    if study and earlier and plans.last_looks(connection, study.id):
        if not asked.items() <= earlier.items():
            cause = "A look has been taken, and changing the plan after that would void its 5%."
            raise Conflict(cause, "Submit the new plan under a new name.", field="settle")
        return earlier
    return asked | {"batch": len(set(spec.seeds))}


def _described(growth: Growth) -> Preview:
    longer = extending.short_runs(growth.held, growth.draft.longer)
    steps = sum(length * count for length, count in growth.steps.items())
    return Preview(
        runs=growth.named,
        new_runs=growth.steps.total(),
        most_runs=growth.steps.total() + growth.optional,
        extended_runs=len(longer),
        total_steps=steps + sum(total - run.spec["total_steps"] for run, total in longer),
        notices=growth.draft.notices,
    )


def _apply(connection: Connection, caller: Caller, study: StudyRecord, growth: Growth) -> Submitted:
    draft = growth.draft
    arms.save(connection, growth.before, draft.arms)
    longer = extending.short_runs(growth.held, draft.longer)
    notices = draft.notices + extending.lengthen(connection, caller, longer)
    spec = growth.spec.model_dump(exclude_none=True)
    studies.change(connection, study.id, spec=spec, settle=growth.settle)
    added = planning.advance(connection, study._replace(settle=growth.settle))
    view = dict(study_view(connection, study.id))
    return Submitted(**view, added=added, extended=len(longer), notices=notices)
