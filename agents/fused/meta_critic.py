"""The meta-critic: the meta-train, meta-test and meta-optimisation lines of Algorithms 1-3.

f_ω = softplus(z), z = MLP_ω(features), and L_aux = mean f_ω. docs/methods.md derives the
meta-gradient, which needs one tangent pass where autograd needs a second backward pass.
"""

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn import functional

from critlab.agents.adam import Adam
from critlab.agents.fused.mlp import Mlp
from critlab.agents.fused.objective import Objective, actor_gradient
from critlab.agents.fused.products import weight_gradient
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Diagnostics, Setup
from critlab.agents.replay import Batch

HIDDEN = (100, 100)
_TINY = 1e-30


class MetaCritic:
    def __init__(self, setup: Setup, actor: Mlp) -> None:
        self.spec = spec = setup.spec
        self.actor = actor
        self.features = setup.hidden[-1]
        sees_more = spec.meta_input == "features_state_action"
        self.extra_inputs = setup.observation_size + setup.action_size if sees_more else 0
        sizes = [self.features + self.extra_inputs, *HIDDEN, 1]
        self.network = Mlp.initial(setup, "meta_critic", sizes, fan_in_uniform)
        self.gradient = self.network.zeros_like()
        self.optimiser = Adam(self.network.flat, spec.meta_lr, weight_decay=spec.meta_weight_decay)
        self.g_aux = actor.zeros_like()
        self.look_ahead = actor.zeros_like()
        self.v = actor.zeros_like()

    def update(
        self, batch: Batch, actor_activations: list[Tensor], g_critic: Tensor, validation: Objective
    ) -> Diagnostics:
        """Step ω, and add g_aux to `g_critic`, with which the caller then steps φ."""
        eta = self.spec.actor_lr

        # meta-train: g_aux = ∇φ L_aux
        features = actor_activations[-2]
        seen = [features, batch.observation, batch.action]
        activations = self.network.forward(torch.cat(seen, 2) if self.extra_inputs else features)
        z = activations[-1]
        sigma = torch.sigmoid(z)
        u = self.network.backward(activations, torch.ones_like(z))
        delta = self.network.input_gradient(u, slice(self.features), gate=features)
        delta *= sigma / z.shape[1]
        trunk = actor_activations[:-1]
        self.g_aux.write_gradient(trunk, self.actor.backward(trunk, delta))

        # meta-test: φ_old = φ - η g_critic, φ_new = φ_old - η g_aux, v = ∇φ L_critic(φ_new)
        torch.add(self.actor.flat, g_critic, alpha=-eta, out=self.look_ahead.flat)
        old_loss = None
        if self.spec.meta_loss == "clip":
            old_loss = validation.loss(self.look_ahead.forward(validation.observation)[-1])
        self.look_ahead.flat.add_(self.g_aux.flat, alpha=-eta)
        new_loss = actor_gradient(self.look_ahead, validation, self.v).loss
        meta_loss = new_loss if old_loss is None else torch.tanh(new_loss - old_loss)
        slope = torch.ones_like(meta_loss) if old_loss is None else 1 - meta_loss.square()

        # meta-optimisation: ∇ω L_meta = -η slope ∇ω mean(σ(z) ż), ż being z's derivative along v
        tangent = self.actor.feature_tangent(actor_activations, self.v)
        if self.extra_inputs:
            tangent = functional.pad(tangent, (0, self.extra_inputs))
        tangents = self.network.input_tangents(activations, tangent)
        c_sigma = (slope * (-eta / z.shape[1]))[:, None, None] * sigma
        c_curve = c_sigma * (1 - sigma) * tangents[-1]  # c σ'(z) ż
        for layer, u_layer in enumerate(u):
            mixed = (c_sigma * tangents[layer]).addcmul_(c_curve, activations[layer])
            weight_gradient(mixed, u_layer, self.gradient.weights[layer])
            torch.sum(c_curve * u_layer, 1, keepdim=True, out=self.gradient.biases[layer])
        self.optimiser.step(self.gradient.flat)

        diagnostics = self._diagnostics(g_critic)
        g_critic += self.g_aux.flat
        aux_loss = functional.softplus(z).mean((1, 2))
        return diagnostics | {"meta/aux_loss": aux_loss, "meta/loss": meta_loss}

    def _diagnostics(self, g_critic: Tensor) -> Diagnostics:
        g_aux, v = self.g_aux.flat, self.v.flat
        size = vector_norm(g_aux, dim=1)
        overlap = torch.linalg.vecdot(g_aux, v)
        return {
            "meta/influence": size / (vector_norm(g_critic, dim=1) + _TINY),
            "meta/alignment": (overlap / (size * vector_norm(v, dim=1) + _TINY)).clamp_(-1, 1),
            "meta/weight_norm": vector_norm(self.network.flat, dim=1),
        }
