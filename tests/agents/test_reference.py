"""The fused learners against the reference, and the reference's meta-critic on any subclass."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from critlab import InvalidInput, reference
from critlab.agents.fused.controls import policy_delay
from critlab.agents.replay import Batch
from tests.agents.helpers import ACTIONS, OBSERVATIONS, filled_learner, spec_of, transitions

ALGOS = ["DDPG", "TD3", "SAC"]
SIX = [algo + suffix for algo in ALGOS for suffix in ("", "-MC")]
ABLATIONS = [
    {"meta_input": "features_state_action"},
    {"meta_loss": "plain"},
    {"meta_weight_decay": 1e-4},
    {"meta_lr": 0},
    {"hidden": [7]},
    {"hidden": [7, 8, 9]},
    {"actor_lr": 0.05},
]
CASES = [
    *((algo + suffix, {}) for algo in ALGOS for suffix in ("", "-MC", "+updates", "+params")),
    *((f"{algo}-MC", settings) for algo in ALGOS for settings in ABLATIONS),
    ("SAC-MC", {"alpha": 0.2}),
    ("TD3", {"policy_delay": 3, "target_noise": 1.0}),
]


def in_fused_order(network):
    """Views of a module's parameters, shaped and ordered as in a fused learner's flat buffer."""
    return [each.T if each.ndim == 2 else each for each in network]


def flat(tensors):
    return torch.cat([each.detach().flatten() for each in in_fused_order(tensors)])


def counterparts(agent):
    """The agent's parameters, under the names of the fused learner's state."""
    networks = {"actor": "actor", "critics": "critics", "meta_critic": "meta_critic"}
    networks |= {"actor.target": "target_actor", "critics.target": "target_critics"}
    modules = {name: getattr(agent, each, None) for name, each in networks.items()}
    found = {name: list(each.parameters()) for name, each in modules.items() if each is not None}
    return found | ({"log_alpha": [agent.log_alpha]} if hasattr(agent, "log_alpha") else {})


def twin_of(learner, member):
    """The reference agent, with the weights of one seed of a fused learner."""
    spec = learner.spec.model_copy(update={"hidden": list(learner.setup.hidden)})
    agent = getattr(reference, spec.algo.upper())(spec, OBSERVATIONS, ACTIONS).double()
    for name, parameters in counterparts(agent).items():
        row = learner.state()[name].view(len(learner.setup.seeds), -1)[member]
        values = row.split([each.numel() for each in parameters])
        for view, value in zip(in_fused_order(parameters), values, strict=True):
            view.detach().copy_(value.view(view.shape))
    return agent


def replay_of(batches):
    batches = iter(batches)
    return SimpleNamespace(sample=lambda _: next(batches))


def assert_close(actual, expected):
    assert (actual - expected).abs().max() <= 1e-8 * expected.abs().max() + 1e-15


def follow_the_reference(learner, updates=6):
    """Compare every gradient, metric and weight after each update. Returns the last metrics."""
    seeds = len(learner.setup.seeds)
    agents = [twin_of(learner, member) for member in range(seeds)]
    for update in range(1, updates + 1):
        actor_turn = update % policy_delay(learner.spec) == 0
        draws = learner.draw(actor_turn)
        for member in range(seeds):  # the noise that the reference will draw, in its order
            torch.manual_seed(update * seeds + member)
            for name in ("target_noise", "actor_noise", "validation_noise"):
                if name in draws:
                    draws[name][member] = torch.randn(draws[name].shape[1:], dtype=torch.float64)
        indices = [draws[name] for name in ("batch", "validation") if name in draws]
        batches = [list(map(torch.tensor, learner.replay.batch(each))) for each in indices]
        diagnostics = learner.update(draws, actor_turn)
        gradients = {"critics": learner.critics.gradient}
        if actor_turn:
            gradients["actor"] = learner.actor_gradient
            if learner.meta_critic:
                gradients["meta_critic"] = learner.meta_critic.gradient
        for member, agent in enumerate(agents):
            torch.manual_seed(update * seeds + member)
            agent.updates = update
            metrics = agent.update(replay_of(Batch(*(x[member] for x in b)) for b in batches))
            found = {name: value[member].item() for name, value in diagnostics.items()}
            assert found == pytest.approx({k: float(v) for k, v in metrics.items()}, 1e-8, 1e-9)
            parameters = counterparts(agent)
            for name, gradient in gradients.items():
                expected = flat(each.grad for each in parameters[name])
                assert expected.abs().max() > 0
                assert_close(gradient.flat.view(seeds, -1)[member], expected)
            state = {name: x for name, x in learner.state().items() if "adam" not in name}
            assert state.keys() == parameters.keys()
            for name, tensor in state.items():
                assert_close(tensor.view(seeds, -1)[member], flat(parameters[name]))
    return metrics


@pytest.mark.parametrize(("method", "settings"), CASES, ids=str)
def test_a_fused_learner_equals_the_reference_update_by_update(method, settings):
    follow_the_reference(filled_learner(method, seeds=(3, 4), **settings))


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((method, {}) for method in SIX),
        ("DDPG-MC", {"saturation_penalty": 0}),
        ("TD3-MC", {"saturation_penalty": 1, "meta_loss": "plain"}),
    ],
    ids=str,
)
def test_they_are_equal_with_a_saturated_actor_too(method, settings):
    learner = filled_learner(method, seeds=(3, 4), **settings)
    learner.actor.weights[-1][:, :, :ACTIONS] *= 10
    learner.actor.biases[-1][:, :, :ACTIONS] = torch.tensor([5.0, -4.0])
    assert 0 < follow_the_reference(learner)["actor/saturation"] < 1


def test_a_log_std_past_its_bound_gets_no_gradient():
    learner = filled_learner("SAC-MC")
    learner.actor.biases[-1][:, :, -1] = 2.2
    follow_the_reference(learner)


def batches(count, dtype=torch.float64):
    return [Batch(*(torch.tensor(x, dtype=dtype) for x in each)) for each in transitions(count, 16)]


class Attention(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.tokens, self.head = nn.Linear(inputs, 16), nn.Linear(16, outputs)
        self.block = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        self.unused = nn.Parameter(torch.ones(1))

    def forward(self, x):
        return self.head(self.block(self.tokens(x).view(-1, 2, 8)).flatten(1))


def with_hidden(layer):
    return lambda n, m: nn.Sequential(nn.Linear(n, 8), layer(), nn.Tanh(), nn.Linear(8, m))


ACTORS = {
    "layer norm": with_hidden(lambda: nn.LayerNorm(8)),
    "batch norm": with_hidden(lambda: nn.BatchNorm1d(8)),
    "dropout": with_hidden(lambda: nn.Dropout(0.3)),
    "partly frozen": with_hidden(lambda: nn.Linear(8, 8).requires_grad_(False)),
    "linear": nn.Linear,
    "attention": Attention,
}


@pytest.mark.parametrize("algo", ["DDPG", "SAC"])
@pytest.mark.parametrize("actor", ACTORS)
def test_the_meta_gradient_of_any_actor_and_loss_equals_a_finite_difference(algo, actor):
    class Own(getattr(reference, algo)):
        def make_actor(self, inputs, outputs):
            return ACTORS[actor](inputs, outputs)

        def actor_loss(self, batch):
            shaken = batch.observation + 0.1 * torch.randn_like(batch.observation)
            cloning = (self.actor(shaken)[:, :ACTIONS].tanh() - batch.action).square().mean()
            return super().actor_loss(batch) + cloning

    def updated(nudge):
        torch.manual_seed(0)
        spec = spec_of(f"{algo}-MC", hidden=[8], actor_lr=0.1)
        agent = Own(spec, OBSERVATIONS, ACTIONS).double()
        omega = agent.meta_critic.network[-1].weight
        omega.detach().add_(nudge)
        return agent.update(replay_of(batches(2)))["meta/loss"], omega.grad.sum()

    slope = (updated(1e-4)[0] - updated(-1e-4)[0]) / 2e-4
    assert abs(slope) > 1e-9
    assert updated(0)[1].item() == pytest.approx(slope.item(), rel=1e-4)


def test_a_loss_written_afresh_keeps_the_saturation_penalty():
    class Flat(reference.DDPG):
        def actor_loss(self, batch):
            return 0 * self.actor(batch.observation).sum()

    agent = Flat(spec_of("DDPG", hidden=[8], saturation_penalty=0.5), OBSERVATIONS, ACTIONS)
    nn.init.zeros_(agent.actor[-1].weight), nn.init.constant_(agent.actor[-1].bias, -6)
    metrics = agent.update(replay_of(batches(1, torch.float32)))
    assert (metrics["loss/actor"], metrics["actor/saturation"]) == (0.5 * ACTIONS * 3**2, 1)


@pytest.mark.parametrize(
    ("hook", "override", "message"),
    [
        ("make_actor", lambda _, n, m: nn.Sequential(nn.Linear(n, m), nn.Tanh()), "ends in tanh"),
        ("make_actor", lambda _, n, m: nn.Linear(n, m + 1), r"into \(3, 3\).*shape \(3, 2\)"),
        ("make_actor", lambda *_: None, "make_actor returned NoneType"),
        ("make_critic", lambda _, n: nn.Sequential(nn.Linear(n, 1), nn.Flatten(0)), r"into \(3,\)"),
        ("critic_loss", lambda _, batch: batch.reward, r"critic_loss returned shape \(16, 1\)"),
        ("actor_loss", lambda *_: None, "actor_loss returned NoneType"),
    ],
)
def test_a_hook_that_breaks_its_contract_is_named(hook, override, message):
    kind, spec = type("Own", (reference.DDPG,), {hook: override}), spec_of("DDPG", hidden=[8])
    with pytest.raises(InvalidInput, match=message):
        kind(spec, OBSERVATIONS, ACTIONS).update(replay_of(batches(1, torch.float32)))
