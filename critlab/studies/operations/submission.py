"""Operations that add to a study: submitting a spec, and adding seeds, tasks or methods."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from critlab import limits
from critlab.analysis.phrases import listed
from critlab.caller import ADMIN, Caller
from critlab.errors import Conflict, InvalidInput
from critlab.methods import EDITION
from critlab.schemas.studies import Addition, Preview, Submitted
from critlab.spec import StudySpec
from critlab.spec.expansion import Expansion
from critlab.spec.kinds import kind_of, runs_code
from critlab.spec.plans import Settle, Tune
from critlab.spec.search import trial_seeds
from critlab.spec.tasks import name_of
from critlab.store import arms, plans, runs, studies
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies import estimating, events, fairness, memory, planning, tasks
from critlab.studies.cells import Draft, seeds_of, tasks_of
from critlab.studies.estimating import Work
from critlab.studies.objectives import stated, trained_specs
from critlab.studies.operations import edits, extension
from critlab.studies.permissions import require_right_to_plan
from critlab.studies.planners.grid import NewRun, missing_runs
from critlab.studies.previews import preview_of
from critlab.studies.resolver import Resolver
from critlab.studies.views import study_view
from critlab.wording import plural


class Growth(NamedTuple):
    """What a request would do. Working that out writes nothing, so a preview is the same code."""

    before: list[ArmRecord]
    draft: Draft
    existing: list[RunRecord]
    trials: list[Work]
    new: list[NewRun]  # that are sure to come, at once or after tuning
    optional: int  # how many more runs settling may add
    settle: dict[str, Any] | None
    reuse: bool
    spec: StudySpec  # to be kept as the study's last
    requested: int  # how many runs the request speaks of, old or new


def submit(connection: Connection, caller: Caller, spec: StudySpec) -> Submitted:
    notices = _about_name(connection, spec.name)
    study = studies.obtain(connection, spec.name, caller.name)
    return _apply(connection, caller, study, _by_spec(connection, caller, study, spec, notices))


def preview(connection: Connection, caller: Caller, spec: StudySpec) -> Preview:
    study, notices = studies.find(connection, spec.name), _about_name(connection, spec.name)
    if study:
        notices += _about_joining(connection, study, spec)
    return _as_preview(connection, _by_spec(connection, caller, study, spec, notices))


def add(connection: Connection, caller: Caller, key: str, more: Addition) -> Submitted:
    study = studies.get(connection, key, lock=True)
    return _apply(connection, caller, study, _by_addition(connection, caller, study, more))


def preview_addition(connection: Connection, caller: Caller, key: str, more: Addition) -> Preview:
    study = studies.get(connection, key)
    return _as_preview(connection, _by_addition(connection, caller, study, more))


def _about_name(connection: Connection, name: str) -> list[str]:
    if renamed := studies.once_named(connection, name):
        return [f"The study that was {name!r} is now {renamed.name!r}, so this is a new one."]
    return []


def _about_joining(connection: Connection, study: StudyRecord, spec: StudySpec) -> list[str]:
    """What a spec would change in the study that has its name."""
    size = plural(sum(studies.counts(connection, [study.id])[study.id].values()), "run")
    whose = f"{study.owner}'s" if study.owner != ADMIN else "the"
    kind = "archived study" if study.archived else "study"
    changes = [f"This joins {whose} {kind} {study.name!r}, which has {size}."]
    if spec.priority not in (None, study.priority):
        changes.append(f"The priority of them all goes from {study.priority} to {spec.priority}.")
    if spec.settle and not study.settle:
        changes.append("It starts to settle all its comparisons, and can then not be extended.")
    if spec.reuse not in (None, study.reuse):
        changes.append(f"It {'starts' if spec.reuse else 'stops'} reusing finished runs.")
    return [" ".join(changes)]


def _by_spec(
    connection: Connection,
    caller: Caller,
    study: StudyRecord | None,
    spec: StudySpec,
    notices: list[str],
) -> Growth:
    resolver = Resolver(connection, caller)
    spec = resolver.study(spec)
    before = arms.of_study(connection, study.id) if study else []
    draft = Draft(study.id if study else "", before)
    draft.notices += notices
    spec = spec.model_copy(update={"envs": draft.named_apart(spec.envs)})
    wanted = spec.arms(study.edition if study else EDITION, resolver.find_algo)
    for arm in wanted:
        draft.include(resolver.arm(arm), spec.seeds, restore=True)
    requested = sum(len(arm.on_tasks) for arm in wanted) * len(set(spec.seeds))
    return _growth(connection, caller, study, before, draft, spec, requested)


def _by_addition(
    connection: Connection, caller: Caller, study: StudyRecord, more: Addition
) -> Growth:
    if study.spec is None:
        raise Conflict("This study has only outside runs.", "Submit a study spec with its name.")
    resolver, before = Resolver(connection, caller), arms.of_study(connection, study.id)
    draft, last = Draft(study.id, before), study.spec
    envs = tasks.newest_entries(before, tasks_of(before)) or last["envs"]
    seeds = seeds_of(before) or last["seeds"]
    methods = [*last["methods"], *(m for m in more.methods or () if m not in last["methods"])]
    axes: dict[str, Any] = {"methods": methods, "envs": envs, "seeds": seeds}
    axes |= {"priority": None, "objective": None}  # the study keeps those that it has
    if study.settle:  # the planner adds the later batches
        axes["seeds"] = seeds = seeds[: study.settle["batch"]]
    axes |= {k: kind(**last[k]) for k, kind in (("tune", Tune), ("settle", Settle)) if k in last}
    spec = StudySpec.model_construct(**last | axes)
    if more.methods:  # they get the last spec's `base` and `grid`
        added = resolver.study(spec.model_copy(update={"methods": more.methods}))
        placed = spec.model_copy(update={"envs": draft.named_apart(added.envs)})
        for wanted in Expansion(placed, study.edition, resolver.find_algo).arms(added.methods):
            draft.include(resolver.arm(wanted), seeds, restore=False)
    if more.envs:
        growing = [arm for arm in draft.arms if seeds_of([arm])]
        commands = all(kind_of(arm.spec) == "command" for arm in growing)
        entries = draft.named_apart(resolver.entries(more.envs, last.get("code"), commands))
        for arm in growing:
            own = [resolver.spelled(each, kind_of(arm.spec) == "command") for each in entries]
            cells = dict.fromkeys(map(name_of, own), seeds_of([arm])[: len(seeds)])
            draft.widen(tasks.with_added(arm, own), cells)
    if more.seeds:
        per_cell = more.seeds if isinstance(more.seeds, int) else len(more.seeds)
        studies.check_size(per_cell * sum(len(arm.wanted()) for arm in draft.arms))
        draft.add_seeds(more.seeds)
    axes = {"envs": tasks.newest_entries(draft.arms, tasks_of(draft.arms)) or envs}
    axes |= {} if study.settle else {"seeds": seeds_of(draft.arms) or seeds}
    requested = _size(draft.arms)
    return _growth(
        connection, caller, study, before, draft, spec.model_copy(update=axes), requested
    )


def _size(arm_list: Sequence[ArmRecord]) -> int:
    return sum(len(seeds) for arm in arm_list for seeds in arm.wanted().values())


def _growth(
    connection: Connection,
    caller: Caller,
    study: StudyRecord | None,
    before: list[ArmRecord],
    draft: Draft,
    spec: StudySpec,
    requested: int,
) -> Growth:
    existing = []
    if study:
        caller.require_owner(study.owner, f"The study {study.name!r}")
        existing = runs.of_study(connection, study.id)
    grown, settle = draft.arms, _settling_design(connection, study, spec, draft.arms)
    _check_trial_seeds(grown, existing)
    draft.notices += fairness.check(grown, before, bool(settle))
    changed = [arm for arm in grown if arm not in before]
    (spec.objective or stated(study)).with_goal(trained_specs(changed))
    if (
        study
        and spec.objective
        and edits.check_objective(connection, study, spec.objective)
        and existing
    ):
        draft.notices.append(f"The study's objective becomes {spec.objective.phrase}.")
    counts = [len(seeds) for arm in grown for seeds in arm.final_cells().values()]
    optional = sum(max(settle["max_seeds"] - count, 0) for count in counts) if settle else 0
    trials = estimating.trials_to_come(connection, study.id if study else "", grown)
    others = sum(run.external or run.trial is not None for run in existing)
    studies.check_size(_size(grown) + optional + len(trials) + others)
    new = missing_runs(grown, existing, tuned=None)
    require_right_to_plan(caller, bool(settle), grown)
    if any(runs_code(each.spec) for each in new):
        caller.require_run_code()
    reuses = bool(study and study.reuse) if spec.reuse is None else spec.reuse
    return Growth(before, draft, existing, trials, new, optional, settle, reuses, spec, requested)


def _check_trial_seeds(grown: Sequence[ArmRecord], existing: Sequence[RunRecord]) -> None:
    taken = {run.seed for run in existing if run.trial is not None}
    for arm, search in ((arm, arm.search) for arm in grown if arm.search):
        if shared := {*taken, *trial_seeds(search)}.intersection(seeds_of([arm])):
            cause = f"Tuning uses the seed {min(shared):,}, and a verdict needs others."
            raise InvalidInput(cause, "Give other seeds.", field="seeds")


def _settling_design(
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


def _as_preview(connection: Connection, growth: Growth) -> Preview:
    short = extension.short_runs(growth.existing, growth.draft.longer)
    longer = [Work(r.method, r.spec | {"total_steps": n}, r.spec["total_steps"]) for r, n in short]
    asked = growth.new, growth.reuse, growth.requested, growth.draft.notices
    return preview_of(connection, *asked, growth.trials, longer, growth.optional)


def _apply(connection: Connection, caller: Caller, study: StudyRecord, growth: Growth) -> Submitted:
    draft = growth.draft
    had = {arm.id: arm for arm in growth.before}
    added = [run for run in growth.new if had.get(run.arm.id) != run.arm and run.stage == "final"]
    text = f"Added {plural(len(added), 'run')} of {listed((run.arm.method for run in added), 6)}."
    changed = {(run.arm.id, run.spec["env"]): run.arm.method for run in added}
    memory.record(connection, study.id, events.grown("added", text, growth.existing, changed))
    if growth.spec.objective:
        edits.set_objective(connection, study, growth.spec.objective)
    arms.save(connection, growth.before, draft.arms)
    longer = extension.short_runs(growth.existing, draft.longer)
    notices = draft.notices + extension.lengthen(connection, caller, longer)
    spec = growth.spec.model_dump(exclude_none=True) | {"name": study.name}
    spec |= {"objective": study.objective} if study.objective and "objective" not in spec else {}
    studies.change(connection, study.id, spec=spec, settle=growth.settle, reuse=growth.reuse)
    # The tags of all its runs find the study too.
    if tags := [
        t for run in growth.new[:1] for t in run.spec["tags"] if growth.spec.base.get("tags")
    ]:
        now = studies.get(connection, study.id)
        studies.edit(connection, now, {"tags": list(dict.fromkeys(now.tags + tags))[: limits.TAGS]})
    if growth.spec.priority is not None:
        edits.set_priority(connection, study.id, growth.spec.priority)
    queued = planning.advance(connection, studies.get(connection, study.id))
    view = dict(study_view(connection, study.id))
    return Submitted(**view, **queued._asdict(), extended=len(longer), notices=notices)
