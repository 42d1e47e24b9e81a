"""Which of a study's settings reach a command."""

import pytest

from critlab import InvalidInput, RunSpec, StudySpec
from critlab.spec.arms import arm_key, arm_settings
from critlab.spec.values import parse

DEAF = {"method": "deaf", "command": "python t.py {seed}"}
HEARING = {"method": "hearing", "command": "python t.py {seed} {config.lr}"}


def study(*methods, **fields):
    return parse(StudySpec, {"name": "s", "methods": methods, "envs": ["E"], "seeds": 2} | fields)


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"grid": {"config.lr": [0.1, 0.001]}}, "grid.config.lr"),
        ({"tune": {"space": {"config.lr": [0.1, 0.001]}}}, "tune.space.config.lr"),
        ({"base": {"reward_delay": 5}}, "base.reward_delay"),
        ({"base": {"env_kwargs": {"g": 5}}}, "base.env_kwargs"),
    ],
)
def test_a_setting_that_no_command_passes_on_is_refused(fields, where):
    with pytest.raises(InvalidInput, match="No command passes") as raised:
        study(DEAF, **fields)
    assert raised.value.problems[0].field == where


def test_only_the_command_with_the_placeholder_is_varied_or_tuned():
    arms = study(DEAF, HEARING, grid={"config.lr": [0.1, 0.001]}).arms()
    assert [arm.on_tasks[0].config for arm in arms] == [{}, {"lr": 0.1}, {"lr": 0.001}]
    deaf, hearing = study(DEAF, HEARING, tune={"space": {"config.lr": [0.1, 0.001]}}).arms()
    assert deaf.search is None
    assert list(hearing.search["space"]) == ["config.lr"]


def test_what_a_command_ignores_is_stored_and_makes_no_other_arm():
    plain = parse(RunSpec, DEAF | {"env": "E"}).model_dump()
    declared = parse(RunSpec, DEAF | {"env": "E", "ignores": "Seed, env"}).model_dump()
    assert declared == plain | {"ignores": ["seed", "env"]}
    assert arm_key("deaf", declared) == arm_key("deaf", plain)
    assert arm_settings(declared, external=False).keys() == {"command", "config", "total_steps"}
    with pytest.raises(InvalidInput, match="a `command`"):
        parse(RunSpec, {"method": "TD3", "env": "Pendulum-v1", "ignores": ["seed"]})
