"""DQN with n-step returns, written from nothing."""

import copy

import torch
from torch import nn


class DQN:
    def __init__(self, spec, observation_space, action_space):
        self.spec, self.choices, self.n = spec, action_space.n, spec.config.get("n", 3)
        layers = [nn.Linear(observation_space.shape[0], 128), nn.ReLU(), nn.Linear(128, 128)]
        self.q = nn.Sequential(*layers, nn.ReLU(), nn.Linear(128, self.choices)).to(spec.device)
        self.target = copy.deepcopy(self.q)
        self.optimiser = torch.optim.Adam(self.q.parameters(), 5e-4)
        self.steps = 0

    def act(self, observation, explore):
        if explore and torch.rand(()) < max(0.05, 1 - self.steps / 10_000):
            return torch.randint(self.choices, ())
        return self.q(observation).argmax()

    def learn(self, replay):
        self.steps = replay.steps
        if self.steps % 250 == 0:
            self.target.load_state_dict(self.q.state_dict())
        if self.steps < 1000 or self.steps % 2:
            return None
        first = torch.randint(replay.oldest, replay.steps - self.n + 1, (64, 1))
        steps = replay.at(first + torch.arange(self.n))  # [64, n, size]
        with torch.no_grad():
            values = self.target(steps.next_observation).amax(-1, keepdim=True)
            target = values[:, -1]
            for k in reversed(range(self.n)):  # the sum stops at an episode's end
                future = torch.where(steps.ended[:, k] > 0, values[:, k], target)
                target = steps.reward[:, k] + self.spec.gamma * steps.continues[:, k] * future
        predicted = self.q(steps.observation[:, 0]).gather(1, steps.action[:, 0])
        loss = nn.functional.smooth_l1_loss(predicted, target)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"loss/q": loss}

    def state_dict(self):
        parts = {name: getattr(self, name).state_dict() for name in ("q", "target", "optimiser")}
        return parts | {"steps": self.steps}

    def load_state_dict(self, state):
        for name in ("q", "target", "optimiser"):
            getattr(self, name).load_state_dict(state[name])
        self.steps = state["steps"]
