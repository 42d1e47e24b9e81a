import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from critlab.agents.arrays import values
from critlab.agents.graphs import CapturedUpdates
from critlab.agents.registry import make_learner
from critlab.agents.replay import Batch
from critlab.agents.spaces import Spaces
from critlab.agents.streams import Streams
from tests.agents.helpers import ACTIONS, OBSERVATIONS, filled_learner, spec_of, transitions

ALGOS = ["DDPG", "TD3", "SAC"]
SIX = [algo + suffix for algo in ALGOS for suffix in ("", "-MC")]


@pytest.mark.parametrize("method", SIX)
def test_float32_gradients_at_full_size_equal_float64_ones(method):
    gradients = []
    for dtype in (torch.float32, torch.float64):
        learner = filled_learner(method, dtype=dtype, hidden=[400, 300], batch_size=100)
        learner.update(learner.draw(True), True)
        networks = [learner.critics.gradient, learner.actor_gradient]
        networks += [learner.meta_critic.gradient] if learner.meta_critic else []
        gradients.append([network.flat.double() for network in networks])
    for single, double in zip(*gradients, strict=True):
        assert (single - double).norm() < 1e-2 * double.norm()


@pytest.mark.parametrize("algo", ALGOS)
def test_a_constant_meta_critic_leaves_its_baseline_bit_for_bit(algo):
    plain = filled_learner(algo, dtype=torch.float32, learning_starts=65)
    twin = filled_learner(f"{algo}-MC", dtype=torch.float32, learning_starts=65, meta_lr=0)
    twin.meta_critic.network.weights[-1].zero_()
    for transition in transitions(30, 1):
        plain.learn(transition)
        twin.learn(transition)
    assert plain.updates == 30
    for name, tensor in plain.state().items():
        assert torch.equal(tensor, twin.state()[name]), name


def test_a_frozen_meta_critic_never_moves_yet_acts():
    learner = filled_learner("DDPG-MC", meta_lr=0)
    before = learner.meta_critic.network.flat.clone()
    assert learner.update(learner.draw(True), True)["meta/influence"] > 0
    assert torch.equal(learner.meta_critic.network.flat, before)


@pytest.mark.parametrize(("continues", "target"), [(1, 10.9), (0, 1.0)])
def test_the_target_bootstraps_past_a_time_limit_but_not_past_a_termination(continues, target):
    learner = filled_learner("DDPG", batch_size=64)
    learner.critics.network.flat.zero_()
    batch = learner.replay.everything()
    batch.reward.fill_(1), batch.continues.fill_(continues), batch.ended.fill_(1)
    batch = Batch(*map(values, batch))
    loss = learner.critics.update(batch, np.full_like(batch.reward, 10))
    assert np.sqrt(loss).item() == pytest.approx(target)


def multiply_adds(learner):
    with FlopCounterMode(display=False) as counter:
        for actor_turn in (learner.spec.algo != "td3", True):
            learner.update(learner.draw(actor_turn), actor_turn)
    return counter.get_total_flops()


@pytest.mark.parametrize("algo", ALGOS)
def test_the_updates_control_does_the_arithmetic_of_its_twin(algo):
    sized = {"hidden": spec_of(algo).hidden, "learning_starts": 65}
    twin, plain = (filled_learner(algo + suffix, **sized) for suffix in ("-MC", ""))
    control = filled_learner(f"{algo}+updates", **sized)
    rate = control.setup.updates_per_step
    assert rate == pytest.approx(multiply_adds(twin) / multiply_adds(plain), abs=1e-3)
    for transition in transitions(40, 1):
        control.learn(transition)
    assert control.critics.optimiser.steps == int(40 * rate)


def test_fractions_of_an_update_carry_over():
    learner = filled_learner("TD3+updates", updates_per_step=1.25, learning_starts=65)
    assert [len(learner.learn(each)) for each in transitions(8, 1)] == [1, 1, 1, 2] * 2


@pytest.mark.parametrize("algo", ALGOS)
def test_the_params_control_holds_just_as_many_parameters_as_its_twin(algo):
    def trained(method, **settings):
        learner = make_learner(spec_of(method, buffer_size=1, **settings), [0], Spaces.of(17, 6))
        optimisers = [learner.actor_optimiser, learner.critics.optimiser]
        optimisers += [learner.meta_critic.optimiser] if learner.meta_critic else []
        return sum(each.parameters.numel() for each in optimisers), learner.setup.hidden

    (twin, usual), (control, widened) = trained(f"{algo}-MC"), trained(f"{algo}+params")
    assert trained(algo, hidden=[width - 1 for width in widened])[0] < twin <= control
    assert widened[0] / widened[1] == pytest.approx(usual[0] / usual[1], rel=0.005)


def faithful(work):
    work()  # a real capture warms up on the live state too
    return work


def skipping(work):
    outputs = work()
    return lambda: outputs


def refusing(work):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(("capture", "warned"), [(faithful, 0), (skipping, 2), (refusing, 2)])
def test_a_capture_is_checked_and_the_run_is_the_same_either_way(capture, warned, monkeypatch):
    monkeypatch.setattr("critlab.agents.graphs.capture", capture)
    eager, captured = (filled_learner("TD3-MC", learning_starts=65) for _ in range(2))
    notify = captured.notices.append
    captured.captured = CapturedUpdates(captured.update, captured.state, notify)
    for transition in transitions(6, 1):
        torch.testing.assert_close(captured.learn(transition), eager.learn(transition))
    torch.testing.assert_close(captured.state(), eager.state(), rtol=0, atol=0)
    assert ["Updating eagerly" in text for text in captured.notices] == [True] * warned


@pytest.mark.parametrize("rate", [1, 0.3, 2.718])
def test_draws_that_are_made_ahead_equal_those_made_one_at_a_time(rate):
    settings = {"hidden": [4], "batch_size": 999, "buffer_size": 1000, "learning_starts": 930}
    spec = spec_of("TD3-MC", updates_per_step=rate, **settings)
    learner, plain = make_learner(spec, [5, 6], Spaces.of(OBSERVATIONS, ACTIONS)), Streams([5, 6])

    def update(draws, actor_turn):
        assert ("validation" in draws) == actor_turn
        for name in draws.keys() - {"target_noise"}:
            assert np.array_equal(draws[name], plain.indices(name, len(learner.replay), 999))
        noise = plain.draw("target_noise", lambda g: g.standard_normal((999, ACTIONS), np.float32))
        assert np.array_equal(draws["target_noise"], noise)
        assert learner.streams.state(1) == plain.state(1)

    learner.update = update
    for transition in transitions(1049, 2):
        learner.learn(transition)
    assert learner.updates == int(120 * rate)
