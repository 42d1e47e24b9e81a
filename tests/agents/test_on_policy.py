"""PPO and LIRPG against a plain transcription, one seed at a time, in float64."""

import pytest
import torch

from critlab.agents.on_policy import losses
from critlab.agents.registry import make_learner
from critlab.agents.replay import Batch
from tests.agents.helpers import ACTIONS, OBSERVATIONS, SPACES, spec_of, transitions

STEPS, GAMMA, LAMBDA, CLIP = 24, 0.99, 0.95, 0.2
INDICES = torch.tensor([[3, 0, 17, 23, 8, 9, 12, 20]])


def network(flat, inputs, outputs, x):
    start, sizes = 0, [inputs, 6, 5, outputs]
    for layer in range(3):
        n, m = sizes[layer : layer + 2]
        weight, bias = flat[start : start + n * m].view(n, m), flat[start + n * m :][:m]
        x, start = (x.tanh() if layer else x) @ weight + bias, start + (n + 1) * m
    return x


def log_probability(policy, rollout):
    mean = network(policy, OBSERVATIONS, ACTIONS, rollout.observation)
    return torch.distributions.Normal(mean, policy[-ACTIONS:].exp()).log_prob(rollout.action).sum(1)


def values(flat, states):
    return network(flat, OBSERVATIONS, 1, states)[:, 0]


def gae(reward, value_network, rollout):
    now, then = (values(value_network, x) for x in (rollout.observation, rollout.next_observation))
    found, carried = [], 0
    for t in reversed(range(STEPS)):
        error = reward[t] + GAMMA * rollout.continues[t, 0] * then[t] - now[t]
        carried = error + GAMMA * LAMBDA * (1 - rollout.ended[t, 0]) * carried
        found.insert(0, carried)
    return torch.stack(found)


def ppo_loss(policy, value_network, old_policy, old_value_network, advantage, rollout):
    rows = INDICES[0]
    ratio = (log_probability(policy, rollout) - log_probability(old_policy, rollout))[rows].exp()
    standard = (advantage[rows] - advantage[rows].mean()) / advantage[rows].std(correction=0)
    surrogate = -torch.min(ratio * standard, ratio.clamp(1 - CLIP, 1 + CLIP) * standard).mean()
    new, old = (
        values(each, rollout.observation)[rows] for each in (value_network, old_value_network)
    )
    target, clipped = old + advantage[rows], old + (new - old).clamp(-CLIP, CLIP)
    return surrogate + 0.5 * torch.max((new - target) ** 2, (clipped - target) ** 2).mean()


def clipped_gradients(loss, parameters):
    gradients = torch.autograd.grad(loss, parameters)
    norm = torch.cat(gradients).norm()
    return [gradient * min(1, 0.5 / norm) for gradient in gradients]


def under_way(method, **settings):
    """A learner some updates into a rollout, so that ratios are clipped and Adam has moments."""
    spec = spec_of(method, hidden=[6, 5], rollout_steps=STEPS, batch_size=8, **settings)
    learner = make_learner(spec, [1], SPACES, dtype=torch.float64)
    for transition in transitions(STEPS, 1):
        learner.replay.add(transition)
    before = {name: tensor[0].clone() for name, tensor in learner.state().items() if tensor.ndim}
    with torch.no_grad():
        samples = learner.prepare(learner.replay.everything())
    for _ in range(8):
        learner.update(samples, INDICES)
    return learner, samples, before, Batch(*(part[0] for part in learner.replay.everything()))


def test_ppo_takes_the_clipped_gradient_of_the_clipped_losses():
    learner, samples, before, rollout = under_way("PPO", actor_lr=0.02, critic_lr=0.02)
    now = [each[0].detach().clone().requires_grad_() for each in (learner.policy, learner.value)]
    advantage = gae(rollout.reward[:, 0], before["critics"], rollout)
    loss = ppo_loss(*now, before["actor"], before["critics"], advantage, rollout)
    found = [gradient[0] for gradient in learner.gradients(samples.take(INDICES))[0]]
    torch.testing.assert_close(found, clipped_gradients(loss, now))


@pytest.mark.parametrize("extrinsic_weight", [0.0, 0.7])
def test_lirpgs_meta_gradient_equals_finite_differences(extrinsic_weight, monkeypatch):
    learner, samples, before, rollout = under_way(
        "PPO-LIRPG", actor_lr=0.01, extrinsic_weight=extrinsic_weight
    )
    now = {name: (t[0] if t.ndim else t).clone() for name, t in learner.state().items()}
    split = (OBSERVATIONS + ACTIONS + 1) * 6 + 7 * 5 + 6

    def policy_gradient(eta):
        pairs = torch.cat([rollout.observation, rollout.action], 1)
        intrinsic = network(eta, OBSERVATIONS + ACTIONS, 1, pairs)[:, 0].tanh()
        advantage = gae(
            extrinsic_weight * rollout.reward[:, 0] + intrinsic, before["critics"], rollout
        )
        own = [now[name].clone().requires_grad_() for name in ("actor", "critics")]
        loss = ppo_loss(*own, before["actor"], before["critics"], advantage, rollout)
        return clipped_gradients(loss, own)[0]

    t = now["actor.adam_steps"].item() + 1
    square = 0.999 * now["actor.adam_square"] + 0.001 * policy_gradient(now["intrinsic"]) ** 2

    def meta_loss(eta):
        mean = (0.9 * now["actor.adam_mean"] + 0.1 * policy_gradient(eta)) / (1 - 0.9**t)
        ahead = now["actor"] - 0.01 * mean / ((square / (1 - 0.999**t)).sqrt() + 1e-5)
        old_value = before["intrinsic"][split:]
        advantage = gae(rollout.reward[:, 0], old_value, rollout)
        return ppo_loss(ahead, eta[split:], before["actor"], old_value, advantage, rollout)

    nudges = 1e-6 * torch.eye(len(now["intrinsic"]), dtype=torch.float64)
    slopes = (
        torch.stack(
            [meta_loss(now["intrinsic"] + h) - meta_loss(now["intrinsic"] - h) for h in nudges]
        )
        / 2e-6
    )
    taken = []
    monkeypatch.setattr(learner.eta_optimiser, "step", taken.append)
    learner.update(samples, INDICES)
    assert slopes[:split].abs().max() > 1e-4
    torch.testing.assert_close(
        taken[0][0], slopes * min(1, 0.5 / slopes.norm()), rtol=1e-4, atol=1e-8
    )


@pytest.mark.parametrize(("continues", "target"), [(1.0, 10.9), (0.0, 1.0)])
def test_gae_is_cut_at_the_end_of_an_episode_either_way(continues, target):
    def column(*numbers):
        return torch.tensor(numbers).view(1, -1, 1)

    rollout = Batch(None, None, column(1.0, 500.0), column(continues, 1.0), column(1.0, 0.0), None)
    errors = losses.td_errors(rollout, rollout.reward, [column(0.0, 0.0), column(10.0, 0.0)], 0.99)
    assert losses.advantages(errors, rollout.ended, 0.94)[0, 0].item() == pytest.approx(target)
