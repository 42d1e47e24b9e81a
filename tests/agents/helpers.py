import contextlib
import time
from collections import defaultdict
from unittest import mock

import numpy as np
import torch

from critlab import RunSpec
from critlab.agents.registry import make_learner
from critlab.agents.replay import Transition
from critlab.agents.spaces import Spaces
from critlab.agents.training import EVALUATION_SECONDS, Training, train
from critlab.policy import Policy
from critlab.records import Assignment, Job

OBSERVATIONS, ACTIONS = 5, 2
SPACES = Spaces.of(OBSERVATIONS, ACTIONS)


def spec_of(method, **settings):
    return RunSpec(**{"method": method, "env": "Pendulum-v1", **settings})


def small_spec(method, **settings):
    """A few hundred steps that go through every phase of training."""
    small = {"total_steps": 300, "eval_every": 100, "eval_episodes": 1, "hidden": [16, 16]}
    small |= {"batch_size": 16, "env_kwargs": {"max_episode_steps": 70}}
    if method.endswith("+updates"):  # beside networks this small, a meta-critic is huge
        small["updates_per_step"] = 1.5
    if method.startswith("PPO"):
        return spec_of(method, **small | {"rollout_steps": 64, "epochs": 2} | settings)
    return spec_of(method, **small | {"warmup_steps": 80, "learning_starts": 50} | settings)


def transitions(count, seeds):
    generator = np.random.default_rng(0)
    for _ in range(count):
        ended = generator.random((seeds, 1)) < 0.2
        terminated = ended & (generator.random((seeds, 1)) < 0.5)
        sizes = (OBSERVATIONS, ACTIONS, 1, OBSERVATIONS)
        s, a, r, s2 = (generator.standard_normal((seeds, size)) for size in sizes)
        yield Transition(s, np.tanh(a), r, 1.0 - terminated, 1.0 * ended, s2)


def filled_learner(method, seeds=(3,), dtype=torch.float64, device="cpu", **settings):
    """An off-policy learner with a full buffer and no update yet."""
    spec = spec_of(method, **{"hidden": [12, 9], "batch_size": 16, "buffer_size": 64} | settings)
    learner = make_learner(spec, seeds, SPACES, device, dtype)
    for transition in transitions(64, len(seeds)):
        learner.replay.add(transition)
    return learner


class Result:
    """What a store would hold of one run, after the records that it has been given."""

    def __init__(self):
        self.points = defaultdict(dict)
        self.checkpoints, self.policies, self.notices = [], {}, []
        self.attempt = 0

    def take(self, record):
        match record.kind:
            case "started":
                self.started = record
                for points in self.points.values():
                    for step in [s for s in points if record.step is None or s > record.step]:
                        del points[step]
            case "progress":
                self.step = record.step
                for name, step, value in record.points:
                    self.points[name][step] = value
            case "saved":
                self.checkpoints, self.policies = record.checkpoints, record.policies
            case "notice":
                self.notices.append(record.text)
            case "ended":
                self.outcome, self.error = record.outcome, record.error
                self.out_of_memory = record.out_of_memory

    @property
    def curves(self):
        return {k: v for k, v in self.points.items() if v and not k.startswith("time/")}


def train_pack(specs, results=None, stop=None, watch=None, ids=None, **job):
    results = results or [Result() for _ in specs]
    runs, ids = [], ids or range(len(specs))
    for index, spec, result in zip(ids, specs, results, strict=True):
        result.attempt += 1
        stored = {"spec": spec.model_dump(), "checkpoints": result.checkpoints}
        runs.append(Assignment(run=str(index), attempt=result.attempt, **stored))

    def emit(record):
        results[ids.index(int(record.run))].take(record)
        if watch:
            watch(record)

    train(Job(runs=runs, env_modules=["tests.lab_envs"], **job), emit, stop)
    return results


def train_one(spec, result=None, **options):
    return train_pack([spec], result and [result], **options)[0]


@contextlib.contextmanager
def stopped_at(monkeypatch, step, *runs):
    """A stop set, which the runs (or else the first) join at that step."""
    stop, interact = set(), Training._interact

    def counting(self):
        interact(self)
        if self.step == step:
            stop.update(runs or ["0"])

    with monkeypatch.context() as patch:
        patch.setattr(Training, "_interact", counting)
        yield stop


@contextlib.contextmanager
def cancelled_while_evaluating(step, run="0"):
    """A stop set, which the run joins in the middle of a slow evaluation at that step."""
    stop, call = set(), Policy.on_batch

    def slow_once(policy, *arguments):
        if policy.info["step"] == step and not stop:
            stop.add(run)
            time.sleep(EVALUATION_SECONDS)
        return call(policy, *arguments)

    with mock.patch.object(Policy, "on_batch", slow_once):
        yield stop
