from collections import Counter

from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.records import Checkpoint, Ended, Progress, Saved
from critlab.settings import Settings
from critlab.store import attempts, queue
from tests.helpers import get

STUDY = {"name": "s", "methods": ["TD3", "TD3-MC"], "envs": ["Hopper-v5"], "seeds": 2}


def trusting_api(folder):
    """The API with a token, so that it takes code and commands."""
    app = create_app(Settings(data_dir=folder, token="t" * 32))
    return TestClient(
        app, "http://localhost/api/v1", headers={"Authorization": f"Bearer {'t' * 32}"}
    )


def runs_of(api, study="s"):
    return get(api, "runs", study=study, limit=1000)["items"][::-1]


def seeds_by_method(api, study="s"):
    found = {}
    for run in runs_of(api, study):
        found.setdefault(run["method"], []).append(run["seed"])
    return {method: sorted(seeds) for method, seeds in found.items()}


def lengths(api, study="s"):
    return Counter((run["status"], run["total_steps"]) for run in runs_of(api, study))


def claim(api):
    """The next run, as a worker would take it."""
    tasks = [env["id"] for env in get(api, "envs")["items"]]
    which, alone = queue.servable(tasks, False, True), lambda _: 1
    return next(iter(api.app.state.service.write(queue.claim, "w", which, 60, alone)), None)


def report(api, attempt, curves, outcome=None):
    """Report each metric's values, evenly spread over the run, and then end it if told how.

    A value of None stands for a step that it has not come to.
    """
    run, total = attempt.run, attempt.spec["total_steps"]
    points = [
        (name, total * index // (len(values) - 1), value)
        for name, values in curves.items()
        for index, value in enumerate(values)
        if value is not None
    ]
    step = max(step for _, step, _ in points)
    records = [Progress(run=run, step=step, steps_per_second=100, points=points)]
    records += [Ended(run=run, outcome=outcome)] if outcome else []
    service = api.app.state.service
    service.write(attempts.report, attempt, records, "", service.settings)


def patch(api, path, status=200, **body):
    response = api.patch(path, json=body)
    assert response.status_code == status, response.text
    return response.json()


def verdict(api, study="s", **view):
    (found,) = get(api, f"studies/{study}/summary", **view)["comparisons"]
    return found


def finish(api, attempt, score=1.0):
    """Report what a trainer would. With no score, the run diverges."""
    run, total = attempt.run, attempt.spec["total_steps"]
    if score is None:
        points, end = [("eval/return", 0, 0.0)], Ended(run=run, outcome="failed", error="diverged")
    else:
        points = [("eval/return", 0, 0.0), ("eval/return", total, score)]
        end = Ended(run=run, outcome="succeeded")
    saved = Checkpoint(step=total, state={"path": "x", "crc32": 0}, segments=[], policies={})
    records = [
        Progress(run=run, step=points[-1][1], steps_per_second=100, points=points),
        Saved(run=run, checkpoints=[saved], policies={}),
        end,
    ]
    service = api.app.state.service
    service.write(attempts.report, attempt, records, "", service.settings)


def train_all(api, score=lambda spec: 1.0):
    while attempt := claim(api):
        finish(api, attempt, score(attempt.spec))
