import pytest
import torch

from tests.agents.helpers import filled_learner


def with_outputs(method, outputs, **settings):
    """A learner whose actor gives these outputs, before tanh, in every state."""
    learner = filled_learner(method, dtype=torch.float32, **settings)
    learner.actor.weights[-1].zero_()
    learner.actor.biases[-1][:] = torch.tensor(outputs)
    return learner


@pytest.mark.parametrize("method", ["DDPG", "DDPG-MC", "TD3+params", "TD3+updates", "TD3-MC"])
def test_the_penalty_reaches_an_actor_that_the_critic_cannot(method):
    free, penalised = (
        with_outputs(method, [40, -13], **settings) for settings in ({"saturation_penalty": 0}, {})
    )
    losses = [each.update(each.draw(True), True)["loss/actor"].item() for each in (free, penalised)]
    assert losses[1] - losses[0] == pytest.approx(0.01 * (37**2 + 10**2))
    assert free.actor_gradient.biases[-1].flatten().tolist() == [0, 0]
    slopes = penalised.actor_gradient.biases[-1].flatten().tolist()
    assert slopes == pytest.approx([0.02 * 37, 0.02 * -10])


@pytest.mark.parametrize("method", ["DDPG", "TD3-MC"])
def test_an_actor_inside_the_free_range_learns_as_without_the_penalty(method):
    free, penalised = (with_outputs(method, [2.9, -2.9], saturation_penalty=x) for x in (0, 0.01))
    for learner in (free, penalised):
        learner.update(learner.draw(True), True)
    torch.testing.assert_close(penalised.state(), free.state(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("method", "outputs", "share"),
    [
        ("DDPG", [4.9, -4.9], 0),
        ("TD3-MC", [5.1, -5.1], 1),
        ("SAC", [0, -6, -9, -9], 0.5),  # the last two are log stds, which never meet tanh
    ],
)
def test_saturation_is_the_share_of_outputs_beyond_five(method, outputs, share):
    learner = with_outputs(method, outputs)
    assert learner.update(learner.draw(True), True)["actor/saturation"].item() == share
