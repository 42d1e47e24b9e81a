"""The meta-critic: the meta-train, meta-test and meta-optimisation lines of Algorithms 1-3.

f_ω = softplus(z), z = MLP_ω(features), and L_aux = mean f_ω. docs/methods.md derives the
meta-gradient, which needs one tangent pass where autograd needs a second backward pass.

A vector as long as φ fills much of a core's cache, so each norm is taken as its vector is written.
"""

import torch
from torch import Tensor

from critlab.agents.arrays import Values, library, mean, values
from critlab.agents.fused.mlp import Gradient, Mlp, Pass, feature_tangent
from critlab.agents.fused.objective import ActorPass, Objective
from critlab.agents.fused.optimiser import Optimiser
from critlab.agents.fused.products import Product, Products
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Setup
from critlab.agents.replay import Batch
from critlab.spec.algorithms import MetaCriticSpec

HIDDEN = (100, 100)
_TINY = 1e-30


def _size(vectors: Tensor) -> Values:
    rows = values(vectors)
    return library(rows).linalg.vecdot(rows, rows) ** 0.5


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
        self.optimiser = Optimiser(
            self.network.flat, self.gradient.flat, spec.meta_lr, weight_decay=spec.meta_weight_decay
        )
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
        of_features = feature_tangent(actor, self.v, tangents[0][:, :, :width])
        of_layers = [
            Product(tangents[i], weight, tangents[i + 1], gate=gate)
            for i, (weight, gate) in enumerate(
                zip(self.network.weights, [*activations[1:-1], None], strict=True)
            )
        ]
        self._write_tangents = Products(of_features + of_layers)
        self._mixed = [torch.zeros_like(each) for each in activations[:-1]]
        self._c_sigma, self._c_curve = (torch.zeros_like(self._pass.output) for _ in range(2))
        by_layer = zip(
            self._mixed, self._pass.deltas, self.gradient.weights, self.gradient.biases, strict=True
        )
        self._write_gradient = Products(
            product
            for mixed, delta, weight, bias in by_layer
            for product in (
                Product(mixed.mT, delta, weight),
                Product(self._c_curve.mT, delta, bias),
            )
        )

    def update(self, batch: Batch, g_critic: Tensor, validation: Objective) -> dict[str, Values]:
        """Step ω, and add g_aux to `g_critic`, with which the caller then steps φ."""
        eta, count = self.spec.actor_lr, self.spec.batch_size
        g_aux, ahead, v = self.g_aux.flat, self.look_ahead.flat, self.v.flat
        critic_size = _size(g_critic)

        # meta-test, first half: φ_old = φ - η g_critic
        torch.add(self.phi.flat, g_critic, alpha=-eta, out=ahead)
        old_loss = None
        if self.spec.meta_loss == "clip":
            old_loss = validation.loss(self._ahead(validation.observation))

        # meta-train: g_aux = ∇φ L_aux
        xp = library(critic_size)
        if self._sees_more:
            seen = [values(self._features), batch.observation, batch.action]
            xp.concatenate(seen, 2, out=values(self._pass.input))
        self._pass.forward()
        self._write_slope()
        z = self._pass.result
        sigma, by_features = 1 / (1 + xp.exp(-z)), values(self._g_aux.delta)
        by_features *= sigma / count
        self._g_aux.write()
        aux_size = _size(g_aux)

        # meta-test, second half: φ_new = φ_old - η g_aux, and v = ∇φ L_critic(φ_new)
        ahead.add_(g_aux, alpha=-eta)
        g_critic += g_aux
        new_loss = self._ahead.loss_and_gradient(validation)
        v_size = _size(v)

        # meta-optimisation: ∇ω L_meta = -η slope ∇ω mean(σ(z) ż), ż being z's derivative along v
        self._write_tangents()
        moved = sigma * values(self._tangents[-1])
        overlap = mean(moved)  # v · g_aux
        meta_loss = new_loss if old_loss is None else xp.tanh(new_loss - old_loss)
        slope = xp.ones_like(meta_loss) if old_loss is None else 1 - meta_loss * meta_loss
        c = slope[:, None, None] * (-eta / count)
        self._step(c * sigma, c * (1 - sigma) * moved)
        return {
            "meta/influence": aux_size / (critic_size + _TINY),
            "meta/alignment": (overlap / (aux_size * v_size + _TINY)).clip(-1, 1),
            "meta/weight_norm": _size(self.network.flat),
            "meta/aux_loss": mean(xp.logaddexp(z, xp.zeros_like(z))),
            "meta/loss": meta_loss,
        }

    def _step(self, c_sigma: Values, c_curve: Values) -> None:
        """Step ω on the gradient of Σ c σ(z) ż, given c σ(z) and c σ'(z) ż."""
        values(self._c_sigma)[...], values(self._c_curve)[...] = c_sigma, c_curve
        for layer, mixed in enumerate(self._mixed):
            torch.mul(self._c_sigma, self._tangents[layer], out=mixed)
            mixed.addcmul_(self._c_curve, self._pass.activations[layer])
        self._write_gradient()
        self.optimiser.descend()
