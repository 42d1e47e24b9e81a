"""The meta-critic: the meta-train, meta-test and meta-optimisation lines of Algorithms 1-3.

It asks nothing of the actor's shape or of its loss, so one serves every algorithm and subclass.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import softplus
from torch.optim import Adam

from critlab.agents.reference import networks
from critlab.agents.reference.agent import Metrics
from critlab.agents.reference.networks import forked_rng, gradient, optimiser_step, trainable
from critlab.agents.replay import Batch
from critlab.spec.algorithms import MetaCriticSpec

HIDDEN = (100, 100)
_TINY = 1e-30


class MetaCritic(nn.Module):
    def __init__(
        self, spec: MetaCriticSpec, actor: nn.Module, observation_size: int, action_size: int
    ) -> None:
        super().__init__()
        self.spec = spec
        with networks.eval_mode(actor):
            inputs = features(actor, torch.zeros(1, observation_size)).shape[1]
        if spec.meta_input == "features_state_action":
            inputs += observation_size + action_size
        self.network = networks.mlp([inputs, *HIDDEN, 1])
        self.optimiser = Adam(
            self.parameters(), spec.meta_lr, weight_decay=spec.meta_weight_decay, fused=True
        )

    def forward(self, actor: nn.Module, batch: Batch) -> Tensor:
        """L_mcritic = h_ω = mean f_ω(π̄(s|φ))."""
        seen = features(actor, batch.observation)
        if self.spec.meta_input == "features_state_action":
            seen = torch.cat([seen, batch.observation, batch.action], -1)
        return softplus(self.network(seen)).mean()

    def update(
        self,
        actor: nn.Module,
        batch: Batch,
        g_critic: Sequence[Tensor],
        validation_loss: Callable[[], Tensor],
    ) -> tuple[list[Tensor], Metrics]:
        """Given g_critic = ∇φ L_critic, step ω and return g_aux = ∇φ L_mcritic."""
        eta = self.spec.actor_lr
        phi, omega = list(trainable(actor).values()), list(self.parameters())
        l_critic = _LookAhead(actor, validation_loss).at

        # meta-train: φ_old = φ - η ∇φ L_critic, and φ_new = φ_old - η ∇φ L_mcritic
        l_aux = self(actor, batch)
        g_aux = gradient(l_aux, phi, create_graph=True)
        phi_old = [p - eta * g for p, g in zip(phi, g_critic, strict=True)]
        phi_new = [p - eta * g for p, g in zip(phi_old, g_aux, strict=True)]

        # meta-test: L_meta = tanh(L_critic(s_val|φ_new) - L_critic(s_val|φ_old))
        if self.spec.meta_loss == "clip":
            with forked_rng(batch.action):
                l_old = l_critic(phi_old).detach()
            l_meta = torch.tanh(l_critic(phi_new) - l_old)
        else:
            l_meta = l_critic(phi_new)

        # meta-optimisation: ω ← ω - η ∇ω L_meta
        gradients = gradient(l_meta, omega + phi_new)
        optimiser_step(self.optimiser, omega, gradients[: len(omega)])

        aux, uphill = _flat(g_aux), _flat(gradients[len(omega) :])
        return [g.detach() for g in g_aux], {
            "meta/aux_loss": l_aux.detach(),
            "meta/loss": l_meta.detach(),
            "meta/influence": aux.norm() / (_flat(g_critic).norm() + _TINY),
            "meta/alignment": (aux @ uphill / (aux.norm() * uphill.norm() + _TINY)).clamp(-1, 1),
            "meta/weight_norm": _flat(omega).norm(),
        }

    def get_extra_state(self) -> dict[str, object]:
        return self.optimiser.state_dict()

    def set_extra_state(self, state: dict[str, object]) -> None:
        self.optimiser.load_state_dict(state)


def features(actor: nn.Module, observation: Tensor) -> Tensor:
    """π̄(s|φ): what enters the actor's last linear layer or, with no hidden layer, its output."""
    layers = [module for module in actor.modules() if isinstance(module, nn.Linear)]
    # The faster kernels for attention have no second derivative.
    with networks.calls_of(*layers) as calls, sdpa_kernel(SDPBackend.MATH):
        output = actor(observation)
    hidden = [call.inputs[0] for call in calls if call.inputs[0].requires_grad]
    found: Tensor = hidden[-1] if hidden else output
    return found.reshape(len(observation), -1)


class _LookAhead(nn.Module):
    """A loss that calls the actor, as a function of the actor's parameters."""

    def __init__(self, actor: nn.Module, loss: Callable[[], Tensor]) -> None:
        super().__init__()
        self.actor, self.forward = actor, loss

    def at(self, phi: Sequence[Tensor]) -> Tensor:
        buffers = {name: each.clone() for name, each in self.named_buffers()}  # leave no trace
        loss: Tensor = functional_call(self, dict(zip(trainable(self), phi, strict=True)) | buffers)
        return loss


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])
