"""The studies of format 1 open whole, and go on as they were.

tests/released/format-1 is a data folder of that release. Never change it.
- `grown`: study.json, trained; then TD3's seed 0 was extended, and TD3-MC's seed 1 deleted;
- `two specs`: the same spec, then one with SAC, all cancelled;
- `outside`: two configs that differ in `variant`, one with a seed twice;
- a run of TD3-MC that was cancelled while it trained.
"""

import json
import signal
import subprocess
import sys

import pytest
import sqlalchemy as sa
from starlette.testclient import TestClient

from critlab import migrations
from critlab.agents.training import train
from critlab.api.app import create_app
from critlab.policy import Policy
from critlab.records import Assignment, Job
from critlab.store.database import Database
from tests.helpers import get, post
from tests.releases import answers_of, restore
from tests.servers import ROOT
from tests.studies.helpers import claim, runs_of, seeds_by_method

RELEASE = ROOT / "tests/released/format-1"
ANSWERS = answers_of(RELEASE)
STUDY = json.loads((RELEASE / "study.json").read_text())


@pytest.fixture
def old_database(settings):
    """Format 1, on SQLite or on Postgres."""
    restore(RELEASE, settings)
    database = Database(settings)
    yield database
    database.engine.dispose()


@pytest.fixture
def api(old_database, settings):
    migrations.upgrade(old_database)
    with TestClient(create_app(settings), "http://localhost/api/v1") as client:
        yield client


def assert_all_is_kept(api):
    assert len(get(api, "runs")["items"]) == len(ANSWERS) == 14
    for run, then in ANSWERS.items():
        now = get(api, f"runs/{run}") | {"points": get(api, f"runs/{run}/metrics")}
        assert now.items() >= then.items()
        for which in then["policies"]:
            policy = Policy.from_bytes(api.get(f"runs/{run}/policy?which={which}").content)
            assert policy([1, 0, 0]).shape == (1,)


def test_the_studies_of_format_1_become_arms_and_lose_nothing(api):
    assert_all_is_kept(api)
    assert [arm["seeds"] for arm in get(api, "studies/outside")["arms"]] == [[0, 2], [1]]
    assert [row["n"] for row in get(api, "studies/grown/summary")["rows"]] == [2, 1]

    assert post(api, "studies", STUDY | {"name": "two specs"})["added"] == 0
    assert post(api, "studies/two specs/runs", {"seeds": 3})["added"] == 3

    grown = post(api, "studies/grown/runs", {"seeds": 3})
    assert seeds_by_method(api, "grown") == {"TD3": [0, 1, 2], "TD3-MC": [0, 2]}
    assert (grown["edition"], len(grown["arms"])) == (1, 2)
    assert post(api, "studies", STUDY)["added"] == 1  # the run that was deleted
    post(api, "studies/grown/runs", {"methods": "DDPG"})
    new = [run["spec"] for run in runs_of(api, "grown") if run["id"] not in ANSWERS]
    assert {(spec["saturation_penalty"], spec["total_steps"]) for spec in new} == {(0, 200)}


def returns_of(assignment, artifacts):
    records = []
    train(Job(runs=[assignment], artifacts=artifacts), records.append)
    assert records[-1].outcome == "succeeded"
    points = (point for record in records if record.kind == "progress" for point in record.points)
    return {step: value for name, step, value in points if name == "eval/return"}


def test_a_run_that_format_1_cancelled_goes_on_as_if_it_had_not_been(api, settings):
    (run,) = (run for run, then in ANSWERS.items() if then["study"] is None)
    post(api, f"runs/{run}/retry")
    attempt = claim(api)
    spec = attempt.spec | {"total_steps": 500}
    resumed = returns_of(attempt.model_copy(update={"spec": spec}), settings.artifact_root)
    straight = returns_of(Assignment(run="straight", attempt=1, spec=spec), None)
    assert list(resumed) == [250, 500]
    # Its first steps were trained on another processor, whose sums may round otherwise.
    assert resumed == pytest.approx({step: straight[step] for step in resumed}, rel=1e-3)


KILLED_UPGRADE = """
import os, sqlalchemy
from critlab import migrations, settings
from critlab.store.database import Database

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith("UPDATE runs"):
        os.kill(os.getpid(), 9)

migrations.upgrade(Database(settings.Settings()))
"""


def test_an_upgrade_that_is_killed_halfway_changes_nothing(old_database, settings):
    env = {"CRITLAB_DATABASE_URL": settings.database, "PYTHONPATH": str(ROOT)}
    killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE], env=env)
    assert killed.returncode == -signal.SIGKILL
    with old_database.read() as connection:
        assert migrations.revision_of(connection) == "0001"
        assert "arms" not in sa.inspect(connection).get_table_names()
    migrations.upgrade(old_database)
    with TestClient(create_app(settings), "http://localhost/api/v1") as api:
        assert_all_is_kept(api)
