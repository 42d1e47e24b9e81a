"""The meta-critic: the meta-train, meta-test and meta-optimisation lines of Algorithms 1-3.

f_ω = softplus(z), z = MLP_ω(features), and L_aux = mean f_ω. docs/methods.md derives the
meta-gradient, which needs one tangent pass where autograd needs a second backward pass.

A vector as long as φ fills much of a core's cache, so each norm is taken as its vector is written.
"""

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn import functional

from critlab.agents.adam import Adam
from critlab.agents.fused.mlp import FeatureTangent, Gradient, Mlp, Pass
from critlab.agents.fused.objective import ActorPass, Objective
from critlab.agents.fused.products import Product, Products
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Diagnostics, Setup
from critlab.agents.replay import Batch
from critlab.spec.algorithms import MetaCriticSpec

HIDDEN = (100, 100)
_TINY = 1e-30


class MetaCritic:
    def __init__(self, setup: Setup, actor: Pass) -> None:
        """`actor` is the pass that holds the training batch's features whenever `update` runs."""
        self.spec = spec = setup.spec_as(MetaCriticSpec)
        self.phi, self._features = actor.network, actor.activations[-2]
        width = setup.hidden[-1]
        self._sees_more = spec.meta_input == "features_state_action"
        inputs = width + (setup.observation_size + setup.action_size if self._sees_more else 0)
        self.network = Mlp.initial(setup, "meta_critic", [inputs, *HIDDEN, 1], fan_in_uniform)
        self.gradient = self.network.zeros_like()
        self.optimiser = Adam(self.network.flat, spec.meta_lr, weight_decay=spec.meta_weight_decay)
        self.g_aux, self.look_ahead, self.v = (self.phi.zeros_like() for _ in range(3))

        seen = None if self._sees_more else self._features
        self._pass = Pass(self.network, spec.batch_size, x=seen)
        self._pass.deltas[-1].fill_(1)  # so that its deltas are the derivatives of z
        self._g_aux = Gradient(actor, self.g_aux, trunk=True)
        self._write_slope = self._pass.input_gradient(
            slice(width), self._g_aux.delta, self._features
        )
        self._ahead = ActorPass(self.look_ahead, spec.batch_size, self.v)

        # The derivative of each of the meta-critic's activations, as φ moves along v.
        activations = self._pass.activations
        self._tangents = tangents = [torch.zeros_like(each) for each in activations]
        self._feature_tangent = FeatureTangent(actor, self.v, tangents[0][:, :, :width])
        self._write_tangents = Products(
            Product(tangents[i], weight, tangents[i + 1], gate=gate)
            for i, (weight, gate) in enumerate(
                zip(self.network.weights, [*activations[1:-1], None], strict=True)
            )
        )
        self._mixed = [torch.zeros_like(each) for each in activations[:-1]]
        self._write_weight_gradients = Products(
            Product(mixed.mT, delta, out)
            for mixed, delta, out in zip(
                self._mixed, self._pass.deltas, self.gradient.weights, strict=True
            )
        )

    def update(self, batch: Batch, g_critic: Tensor, validation: Objective) -> Diagnostics:
        """Step ω, and add g_aux to `g_critic`, with which the caller then steps φ."""
        eta, count = self.spec.actor_lr, self.spec.batch_size
        g_aux, ahead, v = self.g_aux.flat, self.look_ahead.flat, self.v.flat
        critic_size = vector_norm(g_critic, dim=1)

        # meta-test, first half: φ_old = φ - η g_critic
        torch.add(self.phi.flat, g_critic, alpha=-eta, out=ahead)
        old_loss = None
        if self.spec.meta_loss == "clip":
            old_loss = validation.loss(self._ahead(validation.observation))

        # meta-train: g_aux = ∇φ L_aux
        if self._sees_more:
            torch.cat([self._features, batch.observation, batch.action], 2, out=self._pass.input)
        self._pass.forward()
        self._write_slope()
        z = self._pass.output
        sigma = torch.sigmoid(z)
        self._g_aux.delta.mul_(sigma / count)
        self._g_aux.write()
        aux_size = vector_norm(g_aux, dim=1)

        # meta-test, second half: φ_new = φ_old - η g_aux, and v = ∇φ L_critic(φ_new)
        ahead.add_(g_aux, alpha=-eta)
        new_loss = self._ahead.loss_and_gradient(validation)
        v_size = vector_norm(v, dim=1)

        # meta-optimisation: ∇ω L_meta = -η slope ∇ω mean(σ(z) ż), ż being z's derivative along v
        self._feature_tangent.write()
        overlap = v.mul_(g_aux).sum(1)
        g_critic += g_aux
        self._write_tangents()
        meta_loss = new_loss if old_loss is None else torch.tanh(new_loss - old_loss)
        slope = torch.ones_like(meta_loss) if old_loss is None else 1 - meta_loss.square()
        c_sigma = (slope * (-eta / count)).view(-1, 1, 1) * sigma
        self._step(c_sigma, c_sigma * (1 - sigma) * self._tangents[-1])
        return {
            "meta/influence": aux_size / (critic_size + _TINY),
            "meta/alignment": (overlap / (aux_size * v_size + _TINY)).clamp_(-1, 1),
            "meta/weight_norm": vector_norm(self.network.flat, dim=1),
            "meta/aux_loss": functional.softplus(z).mean((1, 2)),
            "meta/loss": meta_loss,
        }

    def _step(self, c_sigma: Tensor, c_curve: Tensor) -> None:
        """Step ω on the gradient of Σ c σ(z) ż, given c σ(z) and c σ'(z) ż."""
        for layer, mixed in enumerate(self._mixed):
            torch.mul(c_sigma, self._tangents[layer], out=mixed)
            mixed.addcmul_(c_curve, self._pass.activations[layer])
            by_bias = c_curve * self._pass.deltas[layer]
            torch.sum(by_bias, 1, keepdim=True, out=self.gradient.biases[layer])
        self._write_weight_gradients()
        self.optimiser.step(self.gradient.flat)
