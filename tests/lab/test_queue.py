"""On SQLite and on Postgres."""

from concurrent.futures import ThreadPoolExecutor

from critlab import RunSpec, StudySpec
from critlab.caller import Caller
from critlab.client import progress
from critlab.schemas.filing import Edit
from critlab.store import queue, runs, workers
from critlab.store.moves import Move, move
from critlab.store.tables import runs as table
from critlab.studies.operations import edits, run_actions, submission
from critlab.studies.views import run_view

ENV = "Pendulum-v1"


def submit(database, owner, count=1, **fields):
    with database.write() as connection:
        specs = (RunSpec(algo="td3", env=ENV, seed=seed, **fields) for seed in range(count))
        return [run_actions.submit(connection, Caller(owner), spec).id for spec in specs]


def claim(database, pack=1):
    with database.write() as connection:
        taken = queue.claim(connection, "w", queue.servable([ENV], False), 60, lambda _: pack)
    return [each.run for each in taken]


def finish(database, run):
    with database.write() as connection:
        move(connection, Move.SUCCEED, table.c.id == run)


def view(database, run):
    with database.read() as connection:
        return run_view(connection, run)


def test_priority_comes_first_then_the_owner_with_the_fewest_running_then_age(database):
    grid, late = submit(database, "ada", 4), submit(database, "bo", 2)
    (low,), (urgent,) = submit(database, "cy", priority=-1), submit(database, "ada", priority=5)
    order = [claim(database)[0] for _ in range(8)]
    assert order == [urgent, late[0], grid[0], late[1], *grid[1:], low]


def test_a_run_that_a_worker_cannot_take_holds_up_neither_its_owner_nor_others(database):
    submit(database, "ada", device="cuda", priority=9)
    (second,), (third,) = submit(database, "ada"), submit(database, "bo")
    assert [claim(database) for _ in range(3)] == [[second], [third], []]


def test_slots_that_come_free_together_are_shared_out(database):
    for owner in "abcd":
        submit(database, owner, 4)
    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(lambda _: claim(database)[0], range(4)))
    assert sorted(view(database, run).owner for run in taken) == list("abcd")


def test_a_pack_holds_the_runs_of_one_owner_and_priority(database):
    mine = submit(database, "ada", 2)
    submit(database, "bo", 2)
    submit(database, "ada", 2, priority=-1)
    assert claim(database, pack=8) == mine


def test_the_places_that_runs_are_told_are_the_order_in_which_they_start(database):
    slots = 3
    described = {"name": "w", "host": "h", "version": "0", "format": 9, "slots": slots}
    with database.write() as connection:
        workers.announce(connection, described | {"gpus": [], "envs": [ENV], "missing": {}}, 60)
    ids = submit(database, "ada", 9)
    training = [claim(database)[0] for _ in range(slots)]
    ids += (
        submit(database, "bo", 3) + submit(database, "cy", 2) + submit(database, "bo", priority=1)
    )
    told = {view(database, run).queue_position: run for run in ids[slots:]}
    said = [progress.waiting(view(database, run).model_dump()) for run in (ids[-1], told[2])]
    assert said[0].endswith("It is next in the queue.")
    assert said[1].endswith("one of 3 slots. It is number 2 in the queue.")
    for place in range(1, len(ids) - slots + 1):
        finish(database, training.pop(0))
        training += claim(database)
        assert training[-1] == told[place]


def test_only_the_front_of_the_queue_has_places(database, monkeypatch):
    monkeypatch.setattr(queue, "MAX_POSITION", 2)
    ids = submit(database, "ada", 3)
    assert [view(database, run).queue_position for run in ids] == [1, 2, None]


def test_a_studys_priority_reaches_its_runs_and_those_that_come_later(database):
    (first,), caller = submit(database, "admin"), Caller()
    spec = StudySpec(name="s", methods=["TD3"], envs=[ENV], seeds=1, priority=-2)
    with database.write() as connection:
        study = submission.submit(connection, caller, spec)
        assert runs.get(connection, study.run_ids[0]).priority == -2
        edits.edit_study(connection, caller, "s", Edit(priority=3))
        grown = submission.add(connection, caller, "s", submission.Addition(seeds=2))
    assert [claim(database)[0] for _ in range(3)] == [*grown.run_ids, first]
