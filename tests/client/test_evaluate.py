"""`critlab.evaluate` is the measurement that a built-in method gets."""

import math

import pytest

import critlab
from tests.code.attempts import Attempts

pytestmark = pytest.mark.slow


def test_a_built_in_s_policy_scores_in_a_script_as_it_did_in_training(service, tmp_path):
    spec = {"algo": "td3", "env": "Pendulum-v1", "seed": 7, "eval_episodes": 3, "hidden": [8]}
    trained = service.client.submit(spec | {"total_steps": 200, "eval_every": 200})
    logged = service.curves(service.client.wait(trained, progress=False))
    script = """
        policy, episodes = critlab.load_policy("policy"), []
        for step in (1, 2):
            result = critlab.evaluate(policy, step, reset=lambda: episodes.append(step))
        critlab.log({"result": result, "episodes": len(episodes)}, 2)
    """
    files = {"policy": service.client.policy_file(trained, "final")}
    run = Attempts(tmp_path, script, files=files, env="Pendulum-v1", seed=7, eval_episodes=3).run()
    expected = pytest.approx(logged["eval/return"][200], rel=1e-5)
    assert run.curves["eval/return"] == {1: expected, 2: expected}
    assert run.curves["result"] == {2: expected}
    assert (run.curves["eval/length"][2], run.curves["episodes"][2]) == (200, 6)
    assert run.resolved["eval_episodes"] == 3


def test_it_needs_nothing_installed_and_goes_on_after_an_error(tmp_path, python39):
    script = """
        for act in (lambda observation: 1 / 0, lambda observation: [float("nan")]):
            try:
                critlab.evaluate(act, 0, seed=1)
            except (ZeroDivisionError, critlab.InvalidInput) as error:
                critlab.log({type(error).__name__: 1}, 0)
        for seed in (1, 2):
            critlab.evaluate(lambda observation: [observation[2] / -8], 5, seed=seed)
    """
    command = f"{python39} -S main.py {{seeds}}"
    fields = {"command": command, "env": "Pendulum-v1", "eval_episodes": 1}
    one, two = Attempts(tmp_path, script, seeds=(1, 2), **fields).run().runs
    assert {"ZeroDivisionError", "InvalidInput"} <= one.curves.keys(), one.error
    assert one.curves["eval/return"][5] != two.curves["eval/return"][5]


def test_outside_a_run_it_plays_nothing():
    assert math.isnan(critlab.evaluate(pytest.fail, 0))
