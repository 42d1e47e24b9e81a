from itertools import pairwise

import numpy as np
import pytest
import torch

from critlab.agents import training
from critlab.agents.evaluation import BackgroundEvaluator, Evaluator
from critlab.analysis.health import meta_health
from critlab.artifacts import Artifacts
from critlab.methods import METHODS
from critlab.policy import Policy
from critlab.series import Series
from critlab.spec.first_update import first_update
from tests.agents.helpers import small_spec, spec_of, stopped_at, train_one, train_pack


def echo(method, **settings):
    return small_spec(method, env="lab/Echo-v0", env_kwargs=settings.pop("task", {}), **settings)


@pytest.mark.slow
def test_lirpg_learns_from_its_intrinsic_reward_alone_and_not_when_that_is_frozen():
    settings = {"env": "lab/Push-v0", "total_steps": 3000, "rollout_steps": 256, "epochs": 4}
    learned, frozen = (
        train_one(spec_of("PPO-LIRPG", **settings, gamma=0, actor_lr=1e-3, meta_lr=rate))
        for rate in (1e-3, 0)
    )
    assert learned.points["eval/return"][3000] > 3 > frozen.points["eval/return"][3000]


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_and_another_differs(method):
    one, again, other = (train_one(small_spec(method, seed=seed)) for seed in (1, 1, 2))
    assert one.outcome == "succeeded"
    assert one.curves == again.curves != other.curves


@pytest.mark.parametrize("method", ["TD3-MC", "SAC", "PPO"])
def test_evaluating_more_often_leaves_the_training_alone(method):
    one, other = (train_one(small_spec(method, eval_every=every)).curves for every in (100, 30))
    assert list(other["eval/return"]) == [*range(0, 300, 30), 300]
    assert one["eval/return"][300] == other["eval/return"][300]
    assert (one["train/return"], one["loss/critic"]) == (
        other["train/return"],
        other["loss/critic"],
    )


@pytest.mark.slow
def test_the_thread_count_does_not_change_a_run_on_the_sparse_kernel():
    spec = small_spec("TD3-MC", hidden=[400, 300], batch_size=100, total_steps=120)
    one, two = (train_one(spec, threads=threads) for threads in (1, 2))
    if one.started.provenance["products"] != "sparse":
        pytest.skip("the sparse kernel did not build")
    assert one.curves["eval/return"] == two.curves["eval/return"]


def test_every_metric_is_logged():
    names = set(train_one(small_spec("SAC-MC")).points)
    meta = {
        f"meta/{name}" for name in ("influence", "alignment", "aux_loss", "loss", "weight_norm")
    }
    clocks = {"time/steps_per_second", "time/seconds", "time/updates"}
    plain = {"eval/return", "eval/length", "train/return", "loss/critic", "loss/actor", "sac/alpha"}
    assert names == meta | clocks | plain | {"actor/saturation"}


def test_no_transition_spans_a_reset(monkeypatch):
    seen = []
    monkeypatch.setattr("critlab.agents.replay.Replay.add", _recording(seen))
    result = train_one(echo("TD3", total_steps=9, task={"max_episode_steps": 3}))
    assert list(result.points["train/return"]) == [3, 6, 9]
    chained = [(a.next_observation == b.observation).all() for a, b in pairwise(seen)]
    assert chained == [True, True, False] * 2 + [True, True]
    assert [each.continues.item() for each in seen] == [1] * 9  # a time limit is no termination


def _recording(seen):
    def add(replay, transition):
        seen.append(transition._make(np.array(part) for part in transition))
        replay.added += 1

    return add


def test_ppo_stops_at_a_budget_that_is_no_multiple_of_its_rollout():
    result = train_one(small_spec("PPO", total_steps=150))
    assert (result.outcome, result.step, max(result.points["eval/return"])) == (
        "succeeded",
        150,
        150,
    )


@pytest.mark.parametrize("method", ["PPO", "TD3", "SAC-MC"])
@pytest.mark.parametrize("which", ["best", "final"])
def test_a_saved_policy_gives_its_logged_return(method, which, tmp_path):
    spec = small_spec(method)
    result = train_one(spec, artifacts=str(tmp_path))
    policy = Policy.from_bytes(Artifacts(str(tmp_path)).read("0", result.policies[which]))
    returns = result.points["eval/return"]
    expected = max(returns.values()) if which == "best" else returns[300]
    assert [Evaluator(spec).evaluate(policy, 0)[0] for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize("method", ["TD3-MC", "SAC", "PPO"])
def test_a_diverging_run_fails_and_keeps_its_curve(method):
    result = train_one(small_spec(method, critic_lr=1e30, actor_lr=1e30))
    assert result.outcome == "failed"
    assert result.error.startswith("diverged at step ")
    assert 0 in result.points["eval/return"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("memory", "out of memory"), ("raise", "the gripper fell off"), ("nan", "a reward of nan")],
)
def test_a_faulty_task_fails_its_run_with_the_reason(fault, reason):
    result = train_one(echo("TD3", task={"fault": fault, "at": 150}))
    assert result.outcome == "lost"
    assert reason in result.error


@pytest.mark.slow
def test_the_authors_weight_decay_switches_the_meta_critic_off(monkeypatch):
    monkeypatch.setattr(training, "LOG_EVERY", 100)
    settings = {
        "env": "HalfCheetah-v5",
        "total_steps": 2500,
        "eval_episodes": 1,
        "eval_every": 5000,
    }
    settings |= {"hidden": [64, 64], "learning_starts": 500}
    decayed, free = (train_one(spec_of("DDPG-MC", preset=p, **settings)) for p in ("authors", None))
    health = meta_health(Series.of(*zip(*decayed.points["meta/influence"].items(), strict=True)))
    assert not health.active
    assert decayed.points["meta/aux_loss"][2500] == pytest.approx(np.log(2), abs=1e-3)
    assert (
        decayed.points["meta/weight_norm"][2500] < 0.01 < 5 < free.points["meta/weight_norm"][2500]
    )


@pytest.mark.parametrize("method", ["TD3-MC", "SAC-MC", "DDPG+updates", "PPO-LIRPG"])
def test_each_run_of_a_pack_matches_its_solo_run(method):
    specs = [small_spec(method, seed=seed, total_steps=130) for seed in (4, 5, 6)]
    for spec, packed in zip(specs, train_pack(specs), strict=True):
        solo = train_one(spec)
        for name in ("eval/return", "train/return", "loss/critic", "loss/actor"):
            assert packed.points[name] == pytest.approx(solo.points[name], rel=1e-3, abs=1e-5)


def test_one_run_of_a_pack_stops_and_later_resumes_alone(tmp_path, monkeypatch):
    specs = [small_spec("TD3-MC", seed=seed) for seed in (0, 1)]
    undisturbed = train_pack(specs)
    with stopped_at(monkeypatch, 120, "0") as stop:
        first, second = train_pack(specs, stop=stop, artifacts=str(tmp_path))
    assert (first.outcome, first.step, second.outcome) == ("stopped", 120, "succeeded")
    assert second.curves == undisturbed[1].curves
    train_one(specs[0], first, artifacts=str(tmp_path))
    assert first.started.step == 120
    assert first.points["eval/return"] == pytest.approx(
        undisturbed[0].points["eval/return"], rel=1e-3
    )


@pytest.mark.slow
def test_one_run_of_a_pack_diverges_alone(monkeypatch):
    specs = [small_spec("SAC-MC", seed=seed) for seed in (0, 1)]
    undisturbed, interact = train_pack(specs), training.Training._interact

    def poisoning(self):
        if self.step == 120:
            self.learner.actor.flat[0] = torch.nan
        interact(self)

    monkeypatch.setattr(training.Training, "_interact", poisoning)
    poisoned, healthy = train_pack(specs)
    assert (poisoned.outcome, healthy.outcome) == ("failed", "succeeded")
    assert healthy.curves == undisturbed[1].curves


@pytest.mark.slow
def test_evaluation_in_other_processes_gives_the_same_run(monkeypatch):
    spec = small_spec("TD3")
    expected = train_one(spec).curves
    monkeypatch.setattr(training, "Evaluator", lambda spec, _: BackgroundEvaluator(spec, [], 1))
    assert train_one(spec).curves == expected


@pytest.mark.parametrize(
    ("method", "settings", "step"),
    [("TD3", {}, 50), ("SAC", {"updates_per_step": 0.3}, 53), ("PPO", {}, 64)],
)
def test_a_run_that_ends_before_its_first_update_says_so(method, settings, step):
    short, long = (small_spec(method, total_steps=n, **settings) for n in (step - 1, step))
    assert first_update(short.model_dump()) == step
    untrained, trained = train_one(short), train_one(long)
    assert untrained.points["time/updates"][step - 1] == 0 < trained.points["time/updates"][step]
    assert [f"first update at step {step}" in text for text in untrained.notices] == [True]
    assert trained.notices == []
