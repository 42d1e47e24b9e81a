"""The two controls, as changes of settings: what the MC twin has in arithmetic and parameters."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from critlab.agents.fused.meta_critic import HIDDEN
from critlab.agents.layers import parameter_count
from critlab.spec.algorithms import OffPolicySpec, Td3Spec


@dataclass(frozen=True)
class Shapes:
    spec: OffPolicySpec
    observation_size: int
    action_size: int
    hidden: Sequence[int]

    @property
    def actor(self) -> list[int]:
        outputs = self.action_size * (2 if self.spec.algo == "sac" else 1)
        return [self.observation_size, *self.hidden, outputs]

    @property
    def critic(self) -> list[int]:
        return [self.observation_size + self.action_size, *self.hidden, 1]

    @property
    def critics(self) -> int:
        return 1 if self.spec.algo == "ddpg" else 2

    @property
    def meta_critic(self) -> list[int]:
        return [self.hidden[-1], *HIDDEN, 1]

    @property
    def parameters(self) -> int:
        return parameter_count(self.actor) + self.critics * parameter_count(self.critic)


def policy_delay(spec: OffPolicySpec) -> int:
    """Critic updates for each of the actor's."""
    return spec.policy_delay if isinstance(spec, Td3Spec) else 1


def matching_hidden(shapes: Shapes) -> list[int]:
    """The narrowest even widening that holds as many parameters as the MC twin."""
    wanted = shapes.parameters + parameter_count(shapes.meta_critic)
    widest = max(shapes.hidden)
    widenings = ([round(h * w / widest) for h in shapes.hidden] for w in itertools.count(widest))
    return next(each for each in widenings if replace(shapes, hidden=each).parameters >= wanted)


def matching_updates(shapes: Shapes) -> float:
    """The MC twin's multiply-adds per update, over the baseline's."""
    actor, trunk, critic, meta = shapes.actor, shapes.actor[:-1], shapes.critic, shapes.meta_critic
    judges = 2 if shapes.spec.algo == "sac" else 1  # the critics in the actor's loss

    critic_step = _pass(actor) + shapes.critics * (2 * _pass(critic) + _gradient(critic))
    loss = _pass(actor) + judges * _pass(critic)
    slope = _pass(critic[1:]) + shapes.action_size * critic[1]
    actor_step = loss + judges * slope + _gradient(actor)

    meta_train = 2 * _pass(meta) + _gradient(trunk)
    meta_test = loss + actor_step
    meta_step = _gradient(trunk) + 2 * _pass(meta)  # a tangent pass costs as much as a gradient

    baseline = critic_step * policy_delay(shapes.spec) + actor_step
    return round(1 + (meta_train + meta_test + meta_step) / baseline, 3)


def _pass(sizes: Sequence[int]) -> int:
    return sum(inputs * outputs for inputs, outputs in itertools.pairwise(sizes))


def _gradient(sizes: Sequence[int]) -> int:
    """Back through all layers but the first, and then each layer's weight gradient."""
    return _pass(sizes[1:]) + _pass(sizes)
