import ctypes.util
import json
import os

import pytest

from tests.servers import ROOT, find_program

AWKWARD = ["β<b>1</b> 50%_& …", "=1+1", 'a,"b"', "$x$", "[bold]x/y #1?"]

# A second or so of real training, through every phase.
QUICK = {
    "total_steps": 400,
    "eval_every": 100,
    "eval_episodes": 1,
    "hidden": [16, 16],
    "batch_size": 16,
    "warmup_steps": 80,
    "learning_starts": 50,
}


def quick(**changes):
    return {"algo": "td3", "variant": "mc", "env": "lab/Echo-v0"} | QUICK | changes


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need_program(name):
    need(find_program(name), f"{name} is not installed")
    return find_program(name)


def need_a_renderer():
    need(ctypes.util.find_library("OSMesa"), "OSMesa is not installed")


def real_logs(name):
    """Other people's files, which are not ours to distribute."""
    folder = os.environ.get("REAL_LOGS") or ROOT.parent / "shared" / "data"
    if not (path := ROOT / folder / name).exists():
        pytest.skip("REAL_LOGS names no folder of real log files")
    return path


def post(api, path, body=None, status=None, **options):
    content = None if body is None else json.dumps(body)
    headers = {"Content-Type": "application/json"} | options.pop("headers", {})
    response = api.post(path, content=content, headers=headers, **options)
    assert response.status_code == status if status else response.is_success, response.text
    return response.json()


def get(api, path, **query):
    response = api.get(path, params=query)
    assert response.is_success, response.text
    return json.loads(response.text, parse_constant=pytest.fail)


def add_run(
    api, study, method, values, seed=0, env="Task", steps=None, end="succeeded", more=None, **fields
):
    """An outside run with these evaluation returns."""
    run = post(
        api, "runs/external", {"study": study, "method": method, "env": env, "seed": seed} | fields
    )
    steps = [100 * index for index in range(len(values))] if steps is None else list(steps)
    metrics = {"eval/return": values} | (more or {})
    post(
        api,
        f"runs/{run['id']}/metrics",
        {k: {"steps": steps, "values": list(v)} for k, v in metrics.items()},
    )
    if end:
        post(
            api,
            f"runs/{run['id']}/finish",
            {"status": end, "error": "boom" if end == "failed" else None},
        )
    return run["id"]


def add_group(api, study, method, peaks, **options):
    return [
        add_run(api, study, method, [0, peak], seed, **options) for seed, peak in enumerate(peaks)
    ]
