"""Operations that add to a study: submitting a spec, and adding seeds, tasks or methods."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.methods import EDITION
from critlab.schemas.studies import Addition, Preview, Submitted
from critlab.spec import StudySpec
from critlab.spec.expansion import Expansion
from critlab.spec.own import is_own
from critlab.store import arms, runs, studies
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies import extending, planning
from critlab.studies.cells import Draft, seeds_of, tasks_of
from critlab.studies.planners.grid import NewRun, missing_runs
from critlab.studies.resolving import Resolver
from critlab.studies.views import study_view


class Growth(NamedTuple):
    """What a request would do. Working that out writes nothing, so a preview is the same code."""

    before: list[ArmRecord]
    draft: Draft
    held: list[RunRecord]
    new: list[NewRun]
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
    for specs in wanted:
        draft.include([resolver.on_known_task(each) for each in specs], spec.seeds, restore=True)
    named = sum(map(len, wanted)) * len(set(spec.seeds))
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
    spec = StudySpec.model_construct(**last | {"methods": methods, "envs": envs, "seeds": seeds})
    if more.methods:  # they get the last spec's `base` and `grid`
        entries = resolver.study(spec.model_copy(update={"methods": more.methods})).methods
        for specs in Expansion(spec, study.edition, resolver.find_algo).arms(only=entries):
            draft.include([resolver.on_known_task(each) for each in specs], seeds, restore=False)
    for arm in draft.arms if more.envs else ():
        if own_seeds := seeds_of([arm]):
            tasks = (resolver.env(env, "command" in arm.spec) for env in more.envs or ())
            draft.widen(arm, dict.fromkeys(tasks, own_seeds))
    if more.seeds:
        per_cell = more.seeds if isinstance(more.seeds, int) else len(more.seeds)
        studies.check_size(per_cell * sum(len(arm.wanted()) for arm in draft.arms))
        draft.add_seeds(more.seeds)
    axes = {"envs": tasks_of(draft.arms) or envs, "seeds": seeds_of(draft.arms) or seeds}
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
        held = runs.find(connection, studies.members(study.id))
    studies.check_size(_size(draft.arms) + sum(run.external for run in held))
    new = missing_runs(draft.arms, held)
    if any(is_own(run.spec) for run in new):
        caller.require_run_code()
    return Growth(before, draft, held, new, spec, named)


def _described(growth: Growth) -> Preview:
    longer = extending.short_runs(growth.held, growth.draft.longer)
    steps = sum(run.spec["total_steps"] for run in growth.new)
    return Preview(
        runs=growth.named,
        new_runs=len(growth.new),
        extended_runs=len(longer),
        total_steps=steps + sum(total - run.spec["total_steps"] for run, total in longer),
        notices=growth.draft.notices,
    )


def _apply(connection: Connection, caller: Caller, study: StudyRecord, growth: Growth) -> Submitted:
    draft = growth.draft
    arms.save(connection, growth.before, draft.arms)
    longer = extending.short_runs(growth.held, draft.longer)
    notices = draft.notices + extending.lengthen(connection, caller, longer)
    planning.queue(connection, study, growth.new)
    studies.change(connection, study.id, spec=growth.spec.model_dump(exclude_none=True))
    view = dict(study_view(connection, study.id))
    return Submitted(**view, added=len(growth.new), extended=len(longer), notices=notices)
