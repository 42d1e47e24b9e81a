"""PPO's two losses on a minibatch, each with its gradient. Rows are [seeds, 1, batch]."""

from collections.abc import Sequence
from typing import Any

from critlab.agents.arrays import Values
from critlab.agents.layers import parameter_count
from critlab.agents.on_policy.networks import Library, Pass, dot


def log_probability(
    xp: Any, output: Values, log_std: Values, action: Values
) -> tuple[Values, Values, Values | None]:
    """log π(a|s) up to a constant, and its derivatives by the output and by the log std.

    With no log std the output holds the logits of a softmax, and the action is one-hot.
    """
    if not log_std.shape[1]:
        shifted = output - xp.amax(output, axis=1, keepdims=True)
        weights = xp.exp(shifted)
        total = weights.sum(1, keepdims=True)
        chosen = (shifted * action).sum(1, keepdims=True) - xp.log(total)
        return chosen, action - weights / total, None
    precision = xp.exp(-log_std)
    z = (action - output) * precision
    square = z * z
    return (-0.5 * square - log_std).sum(1, keepdims=True), z * precision, square - 1


class Surrogate:
    """The clipped objective, on advantages that are standardised over the minibatch.

    The policy's last parameters are its log stds, if it has any.
    """

    def __init__(
        self,
        library: Library,
        policy: Values,
        gradient: Values,
        sizes: Sequence[int],
        x: Values,
        clip: float,
    ) -> None:
        self._xp, self._count = library.xp, parameter_count(sizes)
        self._low, self._high = (library.ones(1, x.shape[2]) + each for each in (-clip, clip))
        self._pass = Pass(library, policy, gradient, sizes, x)
        self._log_std = policy[:, self._count :, None]
        self._log_std_gradient = gradient[:, self._count :, None]
        self._mean = library.ones(x.shape[2], 1) / x.shape[2]  # as a product, which is quicker

    def __call__(self, action: Values, old_log_probability: Values, advantage: Values) -> Values:
        """Write the gradient, and return each seed's loss."""
        xp, mean = self._xp, self._mean
        now, self._by_output, self._by_log_std = log_probability(
            xp, self._pass.forward(), self._log_std, action
        )
        centred = advantage - advantage @ mean
        self._spread = xp.sqrt((centred * centred) @ mean + 1e-16)
        self._standard = centred / self._spread
        ratio = xp.exp(now - old_log_probability)
        gain = ratio * self._standard
        bounded = xp.minimum(xp.maximum(ratio, self._low), self._high) * self._standard
        self._weight = ratio * (gain <= bounded) * (-1 / ratio.shape[2])
        by_log_probability = self._weight * self._standard
        self._pass.backward(by_log_probability * self._by_output)
        if self._by_log_std is not None:
            self._log_std_gradient[...] = self._by_log_std @ by_log_probability.mT
        return -(xp.minimum(gain, bounded) @ mean)[:, 0, 0]

    def by_advantage(self, direction: Values) -> Values:
        """The derivative of gradient · direction by each advantage, at the last call."""
        change = self._by_output * self._pass.tangent(direction)
        if self._by_log_std is not None:
            change = change + self._by_log_std * direction[:, self._count :, None]
        slope, standard = self._weight * change.sum(1, keepdims=True), self._standard
        centred = slope - slope @ self._mean - standard * ((slope * standard) @ self._mean)
        return centred / self._spread


class ValueLoss:
    """mean (V - V_old - advantage)², with no gain from moving V further than the clip."""

    def __init__(
        self,
        library: Library,
        network: Values,
        gradient: Values,
        sizes: Sequence[int],
        x: Values,
        clip: float,
        coefficient: float,
    ) -> None:
        self._xp, self._scale = library.xp, 2 * coefficient / x.shape[2]
        self._low, self._high = (library.ones(1, x.shape[2]) * each for each in (-clip, clip))
        self._pass = Pass(library, network, gradient, sizes, x)
        self._mean = library.ones(x.shape[2], 1) / x.shape[2]

    def __call__(self, old_value: Values, advantage: Values) -> Values:
        """Write the gradient of the loss times its coefficient, and return each seed's loss."""
        xp, change = self._xp, self._pass.forward() - old_value
        error = change - advantage
        bounded = xp.minimum(xp.maximum(change, self._low), self._high) - advantage
        square, bounded_square = error * error, bounded * bounded
        self._counts = square >= bounded_square
        self._pass.backward(error * self._counts * self._scale)
        return (xp.maximum(square, bounded_square) @ self._mean)[:, 0, 0]

    def by_advantage(self, direction: Values) -> Values:
        """The derivative of gradient · direction by each advantage, at the last call."""
        return self._pass.tangent(direction) * self._counts * -self._scale


def clip_norm(xp: Any, gradients: Sequence[Values], bound: float) -> Values:
    """Scale each seed's gradients so that their joint norm is within the bound. Gives that norm."""
    first, *others = (dot(each, each) for each in gradients)
    norm = xp.sqrt(sum(others, first))
    scale = bound / norm.clip(min=bound)
    for each in gradients:
        each *= scale
    return norm


def advantages(errors: list[float], ended: list[float], decay: float) -> list[float]:
    """GAE: the decayed sum of the TD errors up to the end of the episode or the rollout."""
    total, backwards = 0.0, []
    for error, end in zip(errors[::-1], ended[::-1], strict=True):
        backwards.append(total := error if end else error + decay * total)
    return backwards[::-1]
