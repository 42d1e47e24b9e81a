import re

import gymnasium
import numpy as np
import pytest

import tests.lab_envs  # noqa: F401
from critlab import RunSpec
from critlab.agents.envs.available import available
from critlab.agents.envs.task import Task, TaskError
from critlab.agents.episodes import Episodes
from critlab.agents.registry import make_learner
from critlab.agents.spaces import Spaces
from critlab.spec.envs import KNOWN, TORCS
from tests.agents.helpers import small_spec, spec_of, train_one


@pytest.mark.parametrize("env", [env for env in KNOWN if env != TORCS])
def test_every_known_task_steps_and_has_its_listed_spaces(env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if reason := available([])[1].get(env):
        assert "requirements" in reason
        with pytest.raises(TaskError, match="requirements"):
            Task(RunSpec(agent="a.py:A", env=env))
        return
    if env == "tabular/CliffWalking-v0":  # its actions are a Box of whole numbers
        with pytest.raises(TaskError, match="a wrapper whose actions are Discrete"):
            Task(RunSpec(agent="a.py:A", env=env))
        return
    task = Task(RunSpec(agent="a.py:A", env=env))
    task.reset(0)
    seen = task.step(task.own_action(np.zeros(task.spaces.action_columns)))[0]
    assert (seen.size, task.spaces.action_size, task.spaces.discrete, seen.ndim > 1) == KNOWN[env]
    assert not list(tmp_path.iterdir())  # no MUJOCO_LOG.TXT


def test_every_id_that_gymnasium_registers_and_can_run_is_known():
    registered = {env for env in gymnasium.registry if not env.startswith(("lab/", "GymV2"))}
    retired = {env for env in registered if re.search("-v[23]$", env) and env not in KNOWN}
    assert registered - retired - set(KNOWN) == {"Pusher-v4"}
    assert all(callable(gymnasium.spec(env).entry_point) for env in retired)  # which only raises


def test_the_fourth_pusher_no_longer_runs():
    with pytest.raises(ImportError, match="mujoco<3"):
        gymnasium.make("Pusher-v4")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "low", "high"),
    [("critlab/RllabHalfCheetah-v0", -260, -160), ("critlab/RllabAnt-v0", -50, 50)],
)
def test_a_random_policy_scores_on_rllabs_tasks_as_it_should(env, low, high):
    episodes, generator, returns = Episodes(spec_of("TD3", env=env)), np.random.default_rng(0), []
    while len(returns) < 20:
        outcome = episodes.step(generator.uniform(-1, 1, episodes.task.spaces.action_size))
        returns += [outcome.episode_return] if outcome.ended else []
    assert low < np.mean(returns) < high


def test_asymmetric_bounds_centre_the_action_and_scale_the_noise():
    spec = spec_of("TD3", env="lab/Echo-v0", env_kwargs={"actions": "asymmetric"}, warmup_steps=0)
    episodes, learner = Episodes(spec), make_learner(spec, [0], Spaces.of(1, 2))
    learner.actor.flat.zero_()
    episodes.step(np.zeros(2))
    for _ in range(2000):
        episodes.step(learner.act(episodes.observation[None])[0])
    first, *noisy = episodes.task.env.unwrapped.received
    assert first.tolist() == [0.5, 2]
    assert np.std(noisy, 0) == pytest.approx([0.05, 0.4], rel=0.08)


def test_a_delayed_reward_is_paid_in_sums_and_in_full():
    plain, delayed = (Episodes(spec_of("TD3", env="lab/Echo-v0", reward_delay=n)) for n in (1, 4))
    each, paid = (
        [episodes.step(np.zeros(1)).reward for _ in range(10)] for episodes in (plain, delayed)
    )
    assert paid == pytest.approx(
        [0, 0, 0, sum(each[:4]), 0, 0, 0, sum(each[4:8]), 0, sum(each[8:])]
    )


def test_dict_observations_are_flattened():
    result = train_one(small_spec("SAC", env="lab/Echo-v0", env_kwargs={"observations": "dict"}))
    assert (result.outcome, result.started.resolved["observation_size"]) == ("succeeded", 5)


def test_a_task_with_no_time_limit_gets_one_and_says_so():
    result = train_one(small_spec("TD3", env="lab/Endless-v0", env_kwargs={}, total_steps=10))
    assert result.points["eval/length"][10] == 1000
    assert "no time limit" in result.notices[0]


@pytest.mark.parametrize(
    ("arguments", "outcome", "reason"),
    [
        ({"actions": "discrete"}, "failed", "TD3 needs continuous actions. Use PPO or PPO-LIRPG"),
        ({"observations": "image"}, "failed", "image observations, and TD3 takes vectors"),
        ({"actions": "unbounded"}, "lost", "unbounded actions"),
        ({"colour": 1}, "lost", "Check its `env_kwargs`"),
    ],
)
def test_a_task_that_cannot_be_trained_is_refused_with_the_reason(arguments, outcome, reason):
    result = train_one(small_spec("TD3", env="lab/Echo-v0", env_kwargs=arguments))
    assert result.outcome == outcome
    assert reason in result.error
