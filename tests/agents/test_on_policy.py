"""PPO and LIRPG against a plain transcription, one seed at a time, in float64."""

import pytest
import torch
from gymnasium.spaces import Discrete

from critlab.agents.registry import make_learner
from critlab.agents.replay import Batch
from critlab.agents.spaces import Spaces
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
    if rollout.action.shape[1] == 1:
        return torch.distributions.Categorical(logits=mean).log_prob(rollout.action[:, 0])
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


def clipped_gradients(loss, parameters, bound=0.5):
    gradients = torch.autograd.grad(loss, parameters)
    norm = torch.cat(gradients).norm()
    return [gradient * min(1, bound / norm) for gradient in gradients]


def update(learner):
    return learner._update_on({"batch": INDICES}, INDICES.shape[1])


def under_way(method, discrete, **settings):
    """A learner some updates into a rollout, so that ratios are clipped and Adam has moments."""
    spec = spec_of(method, hidden=[6, 5], rollout_steps=STEPS, batch_size=8, **settings)
    spaces = Spaces.of(OBSERVATIONS, Discrete(ACTIONS)) if discrete else SPACES
    learner = make_learner(spec, [1], spaces, dtype=torch.float64)
    for step in transitions(STEPS, 1):
        learner.replay.add(step._replace(action=step.action[:, :1] > 0) if discrete else step)
    before = {name: tensor[0].clone() for name, tensor in learner.state().items() if tensor.ndim}
    learner.prepare(learner.replay.everything())
    for _ in range(8):
        update(learner)
    return learner, before, Batch(*(part[0] for part in learner.replay.everything()))


@pytest.mark.parametrize("discrete", [False, True])
def test_ppo_takes_the_clipped_gradient_of_the_clipped_losses(discrete):
    learner, before, rollout = under_way("PPO", discrete, actor_lr=0.02, critic_lr=0.02)
    now = [each[0].clone().requires_grad_() for each in (learner.policy, learner.value)]
    advantage = gae(rollout.reward[:, 0], before["critics"], rollout)
    loss = ppo_loss(*now, before["actor"], before["critics"], advantage, rollout)
    update(learner)
    found = [torch.from_numpy(gradient[0]) for gradient in learner.gradients]
    torch.testing.assert_close(found, clipped_gradients(loss, now))


@pytest.mark.parametrize(
    ("discrete", "extrinsic_weight", "bound"), [(False, 0, 0.5), (False, 0.7, 99), (True, 0.7, 0.5)]
)
def test_lirpgs_meta_gradient_equals_finite_differences(discrete, extrinsic_weight, bound):
    settings = {"extrinsic_weight": extrinsic_weight, "max_grad_norm": bound}
    learner, before, rollout = under_way("PPO-LIRPG", discrete, actor_lr=0.01, **settings)
    action = torch.eye(ACTIONS)[rollout.action[:, 0].long()] if discrete else rollout.action
    now = {name: (t[0] if t.ndim else t).clone() for name, t in learner.state().items()}
    split = (OBSERVATIONS + ACTIONS + 1) * 6 + 7 * 5 + 6

    def policy_gradient(eta):
        pairs = torch.cat([rollout.observation, action], 1)
        intrinsic = network(eta, OBSERVATIONS + ACTIONS, 1, pairs)[:, 0].tanh()
        advantage = gae(
            extrinsic_weight * rollout.reward[:, 0] + intrinsic, before["critics"], rollout
        )
        own = [now[name].clone().requires_grad_() for name in ("actor", "critics")]
        loss = ppo_loss(*own, before["actor"], before["critics"], advantage, rollout)
        return clipped_gradients(loss, own, bound)[0]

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
    update(learner)
    assert slopes[:split].abs().max() > 1e-4
    expected = slopes * min(1, bound / slopes.norm())
    torch.testing.assert_close(learner.eta_gradient[0], expected, rtol=1e-4, atol=1e-8)
