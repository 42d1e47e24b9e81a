"""What the planners have decided: the trials of tuning, and the looks of settling."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, insert, select

from critlab.schemas.comparisons import Comparison
from critlab.schemas.plans import Trial
from critlab.store.arms import ArmRecord
from critlab.store.database import upsert
from critlab.store.tables import arms, looks, trials

LookKey = tuple[str, str, str]  # task, arm, and the baseline's arm


def trials_of(connection: Connection, study: str) -> dict[tuple[str, str], list[Trial]]:
    """By arm and task."""
    query = select(trials).join(arms).where(arms.c.study_id == study).order_by(trials.c.number)
    found = defaultdict(list)
    for row in connection.execute(query):
        found[row.arm_id, row.env].append(Trial(**row._asdict(), values=row.settings))
    return dict(found)


def searches_of(
    arm: ArmRecord, stored: Mapping[tuple[str, str], list[Trial]]
) -> list[dict[str, list[Trial]]]:
    """The trials of each of a tuned arm's searches, by task.

    A search across tasks keeps the tasks that it began with. A later one gets its winner.
    """
    by_task = {env: stored.get((arm.id, env), []) for env in arm.wanted()}
    if not (by_task and arm.search and arm.search.get("across_tasks")):
        return [{env: each} for env, each in by_task.items()]
    return [{env: each for env in arm.cells if (each := stored.get((arm.id, env)))} or by_task]


def save_trials(connection: Connection, arm: str, env: str, changed: Sequence[Trial]) -> None:
    for trial in changed:
        result = trial.model_dump(include={"ended", "score", "objective"})
        key = {"arm_id": arm, "env": env, "number": trial.number}
        statement = upsert(connection, trials).values(**key, **result, settings=trial.values)
        connection.execute(statement.on_conflict_do_update(index_elements=list(key), set_=result))


def last_looks(connection: Connection, study: str) -> dict[LookKey, Comparison]:
    query = select(looks).join(arms).where(arms.c.study_id == study).order_by(looks.c.number)
    results = {(r.env, r.arm_id, r.baseline_arm_id): r.result for r in connection.execute(query)}
    return {key: Comparison.model_validate(result) for key, result in results.items()}


def add_look(connection: Connection, key: LookKey, result: Comparison) -> None:
    env, arm, baseline = key
    row = {"env": env, "arm_id": arm, "baseline_arm_id": baseline, "number": result.looks}
    connection.execute(insert(looks).values(**row, result=result.model_dump(mode="json")))
