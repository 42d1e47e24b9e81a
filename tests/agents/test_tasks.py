import gymnasium
import numpy as np
import pytest

import tests.lab_envs  # noqa: F401
from critlab.agents.envs.task import Task
from critlab.agents.episodes import Episodes
from critlab.agents.registry import make_learner
from critlab.spec.envs import BUILT_IN, TORCS
from tests.agents.helpers import small_spec, spec_of, train_one


@pytest.mark.parametrize(
    "env", [env for env in BUILT_IN if env != TORCS and not BUILT_IN[env].discrete]
)
def test_every_built_in_task_steps_and_has_its_listed_sizes(env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = Task(spec_of("TD3", env=env))
    task.reset(0)
    assert (len(task.step(task.low)[0]), task.action_size) == BUILT_IN[env][:2]
    assert not task.lacks_time_limit
    assert not list(tmp_path.iterdir())  # no MUJOCO_LOG.TXT


def test_no_mujoco_task_of_gymnasium_is_missing():
    registered = gymnasium.registry.values()
    names = {s.id for s in registered if "mujoco" in str(s.entry_point) and s.version in (4, 5)}
    assert names - set(BUILT_IN) == {"Pusher-v4"}
    with pytest.raises(ImportError, match="mujoco<3"):
        gymnasium.make("Pusher-v4")


@pytest.mark.parametrize(
    ("env", "low", "high"),
    [("critlab/RllabHalfCheetah-v0", -260, -160), ("critlab/RllabAnt-v0", -50, 50)],
)
def test_a_random_policy_scores_on_rllabs_tasks_as_it_should(env, low, high):
    episodes, generator, returns = Episodes(spec_of("TD3", env=env)), np.random.default_rng(0), []
    while len(returns) < 20:
        outcome = episodes.step(generator.uniform(-1, 1, episodes.task.action_size))
        returns += [outcome.episode_return] if outcome.ended else []
    assert low < np.mean(returns) < high


def test_asymmetric_bounds_centre_the_action_and_scale_the_noise():
    spec = spec_of("TD3", env="lab/Echo-v0", env_kwargs={"actions": "asymmetric"}, warmup_steps=0)
    episodes, learner = Episodes(spec), make_learner(spec, [0], 1, 2)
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
    ("arguments", "reason"),
    [
        ({"actions": "discrete"}, "needs continuous actions"),
        ({"actions": "unbounded"}, "unbounded actions"),
        ({"observations": "image"}, "image observations"),
        ({"colour": 1}, "env_kwargs: "),
    ],
)
def test_a_task_that_cannot_be_trained_is_refused_with_the_reason(arguments, reason):
    result = train_one(small_spec("TD3", env="lab/Echo-v0", env_kwargs=arguments))
    assert result.outcome == "failed"
    assert reason in result.error
