"""A user's class in the training loop, from a file in the working directory."""

import json
import subprocess
import sys
import textwrap
from collections import deque

import numpy as np
import pytest
import torch
from torch import nn

from critlab import InvalidInput, RunSpec, load_policy
from critlab.agents import training, video
from critlab.agents.evaluation import Evaluator
from critlab.agents.own import state
from critlab.agents.own.loading import load_class
from critlab.agents.own.policies import AgentCaller, own_policy
from critlab.agents.spaces import Spaces
from critlab.artifacts import Artifacts
from critlab.cli import foreground, starter
from critlab.policy import Policy
from critlab.spec.files import parse_spec
from critlab.spec_text import read_mapping
from tests.agents.helpers import Result, cancelled_while_evaluating, stopped_at, train_one
from tests.agents.test_reference import ACTORS, with_hidden
from tests.test_docs import blocks

SUBCLASSES = """
import random

import numpy as np
import torch
from torch import nn

from critlab import reference
from beside import network


class Hooks:
    def __init__(self, *args):
        super().__init__(*args)
        self.weight = self.config.get("weight", 1.0)
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.critic_optimiser, 0.99)

    def make_actor(self, inputs, outputs):
        return network(inputs, outputs)

    def critic_loss(self, batch):
        self.weight *= 0.99
        shake = (random.random() + np.random.rand()) * torch.randn_like(batch.reward)
        return super().critic_loss(batch._replace(reward=batch.reward + self.weight * shake))

    def update(self, replay):
        metrics = super().update(replay)
        self.schedule.step()
        return metrics | {"own/weight": self.weight}


class OwnTD3(Hooks, reference.TD3): ...


class OwnSAC(Hooks, reference.SAC): ...


class Unchanged(reference.TD3): ...


class Untraceable(reference.TD3):
    def make_actor(self, inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 8), nn.GroupNorm(2, 8), nn.Linear(8, outputs))
"""
BESIDE = """
from torch import nn


def network(n, m):
    hidden = [nn.Linear(n, 8), nn.BatchNorm1d(8), nn.Dropout(0.1), nn.LayerNorm(8), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(8, m))
"""
PLAIN = """
import numpy as np


class Search:
    def __init__(self, spec, observation_size, action_size):
        self.gain = np.random.randn(observation_size, action_size)

    def act(self, observation, explore):
        action = observation.numpy() @ self.gain
        return np.tanh(action + explore * np.random.randn())

    def learn(self, replay):
        newest, any_one = replay.latest(1), replay.sample(1)
        self.gain += 0.01 * np.random.randn() * float(newest.reward - any_one.reward)
        return {"gain": self.gain.sum(), "seen": replay.steps}

    def state_dict(self):
        return {"gain": self.gain}

    def load_state_dict(self, state):
        self.gain = state["gain"]
"""
LOOP = {"env": "Pendulum-v1", "total_steps": 120, "eval_every": 60, "eval_episodes": 2}
LOOP |= {"env_kwargs": {"max_episode_steps": 25}}
SMALL = {"hidden": [8], "batch_size": 8, "warmup_steps": 40, "learning_starts": 30}
AGENTS = {
    "TD3-MC": {"agent": "own.py:OwnTD3", "algo": "td3", "variant": "mc", **SMALL},
    "SAC": {"agent": "own.py:OwnSAC", "algo": "sac", "config": {"weight": 2}, **SMALL},
    "plain": {"agent": "plain.py:Search"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name, text in {"own": SUBCLASSES, "beside": BESIDE, "plain": PLAIN}.items():
        (tmp_path / f"{name}.py").write_text(text)
    yield tmp_path
    for name in ("own", "beside", "plain", "broken", "manual", "lab", "lab.agent", "lab.parts"):
        sys.modules.pop(name, None)


def spec_of(kind, **settings):
    return RunSpec.stored(LOOP | AGENTS[kind] | settings)


def policy_file(result, folder):
    path = folder / "final.safetensors"
    path.write_bytes(Artifacts(str(folder)).read("0", result.policies["final"]))
    return path


@pytest.mark.parametrize("kind", AGENTS)
def test_it_resumes_exactly_and_evaluation_leaves_it_alone(kind, folder, monkeypatch):
    spec, result = spec_of(kind), Result()
    with stopped_at(monkeypatch, 47) as stop:
        train_one(spec, result, stop=stop, artifacts=str(folder))
    with cancelled_while_evaluating(60) as stop:
        train_one(spec, result, stop=stop, artifacts=str(folder))
    train_one(spec, result, artifacts=str(folder))
    assert (result.outcome, result.started.step) == ("succeeded", 60), result.error
    undisturbed = train_one(spec_of(kind, eval_every=20)).curves
    undisturbed["eval/return"] = {step: undisturbed["eval/return"][step] for step in (0, 60, 120)}
    assert result.curves | {"eval/length": 0} == undisturbed | {"eval/length": 0}
    assert result.curves["train/return"] != train_one(spec_of(kind, seed=1)).curves["train/return"]


def test_a_subclass_gets_its_settings_and_config_and_logs_its_metrics(monkeypatch):
    monkeypatch.setattr(training, "LOG_EVERY", 30)
    result = train_one(spec_of("SAC", variant="mc"))
    assert result.points["own/weight"][30] == pytest.approx(2 * 0.99)
    assert result.points["time/updates"][120] == 91
    assert {"meta/influence", "actor/saturation", "sac/alpha"} < result.points.keys()
    assert result.started.resolved["parameters"]["critics"] == 2 * (5 * 8 + 9)


@pytest.mark.slow
def test_a_subclass_learns_a_toy_task():
    settings = {"env": "lab/Echo-v0", "env_kwargs": {}, "total_steps": 400, "eval_every": 400}
    settings |= {"hidden": [32, 32], "batch_size": 64, "gamma": 0, "warmup_steps": 100}
    settings |= {"actor_lr": 3e-3, "critic_lr": 1e-2, "eval_episodes": 10}
    result = train_one(spec_of("TD3-MC", agent="own.py:Unchanged", **settings))
    first, last = result.points["eval/return"].values()
    assert first < -0.8
    assert last > -0.3


@pytest.mark.slow
def test_a_traced_policy_runs_without_its_code_or_torch(folder):
    spec = spec_of("SAC")
    result = train_one(spec, artifacts=str(folder))
    policy = load_policy(policy_file(result, folder))
    assert Evaluator(spec).evaluate(policy, 0)[0] == result.points["eval/return"][120]
    script = "import sys, critlab; sys.modules['torch'] = sys.modules['own'] = None;"
    script += "print(critlab.load_policy('final.safetensors')([0.1, 0.2, 0.3]).item())"
    printed = subprocess.check_output([sys.executable, "-c", script])
    assert float(printed) == policy([0.1, 0.2, 0.3]).item()


def test_an_untraceable_policy_asks_for_its_class_and_its_video_needs_none(folder, monkeypatch):
    spec = spec_of("plain")
    result = train_one(spec, artifacts=str(folder))
    assert "needs your class, since act computes outside torch" in result.notices[0]
    path, kind = policy_file(result, folder), load_class(spec.agent, folder)
    with pytest.raises(InvalidInput, match=r"needs its class, plain\.py:Search"):
        load_policy(path)
    policy = load_policy(path, agent=kind)
    assert Evaluator(spec).evaluate(policy, 0)[0] == result.points["eval/return"][120]

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    without_class = Policy.from_bytes(path.read_bytes())
    video.record(without_class, "episode.mp4")
    assert (folder / "episode.mp4").stat().st_size > 2000
    without_class.arrays["episode_rewards"][3] += 1
    with pytest.raises(InvalidInput, match="does not repeat the evaluated episode here"):
        video.record(without_class, "episode.mp4")


def test_a_subclass_with_a_layer_that_no_graph_has_runs_by_its_class(folder):
    spec = spec_of("TD3-MC", agent="own.py:Untraceable", total_steps=40)
    result = train_one(spec, artifacts=str(folder))
    assert "uses torch's native_group_norm" in result.notices[0]
    policy = load_policy(policy_file(result, folder), agent=load_class(spec.agent, folder))
    assert Evaluator(spec).evaluate(policy, 0)[0] == result.points["eval/return"][40]


class Acts:
    def __init__(self, function):
        self.function = function

    def act(self, observation, explore):
        return self.function(observation)

    def state_dict(self):
        return {}


def policy_of(function):
    probes = np.random.default_rng(0).standard_normal((8, 4), np.float32)
    policy = own_policy(
        AgentCaller(Acts(function), Spaces.of(4, 2), "cpu"), 0, probes, {"observation_size": 4}
    )
    policy.arrays.update(action_low=np.float32([-1, -1]), action_high=np.float32([1, 1]))
    return Policy.from_bytes(policy.to_bytes())


LAYERS = [nn.GELU, nn.SiLU, nn.Mish, nn.ELU, nn.SELU, nn.LeakyReLU, nn.Softplus, nn.Sigmoid]
NETWORKS = ACTORS | {layer.__name__: with_hidden(layer) for layer in LAYERS}
NETWORKS |= {
    "in place": with_hidden(lambda: nn.ReLU(inplace=True)),
    "RMS norm": with_hidden(lambda: nn.RMSNorm(8)),
    "softmax": with_hidden(lambda: nn.Softmax(-1)),
    "spectral": with_hidden(lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))),
}


def assert_traced(function):
    policy, observation = policy_of(function), torch.randn(4)
    assert policy.graph, policy.agent["reason"]
    with torch.no_grad():
        expected = np.clip(np.array(function(observation.clone()).tolist()), -1, 1)
    assert policy(observation.numpy()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_traced_network_gives_its_own_actions(name):
    torch.manual_seed(0)
    network = NETWORKS[name](4, 2).eval()
    assert_traced(lambda x: network(x[None])[0].tanh())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nn.functional.linear(x, torch.ones(2, 4), torch.ones(2)).detach().cpu().numpy(),
        lambda x: torch.cat([x[1:2].sin(), 1 - x.mean(0, keepdim=True).double().float()]),
        lambda x: nn.functional.normalize(x, dim=0).chunk(2)[1] / 2,
        lambda x: torch.stack([x[0].abs().sqrt(), x.exp().sum().log()]).clamp(max=0.9),
        lambda x: [x[:2].clamp_(-0.5, 0.5), x][1].split([2, 2])[0],
    ],
)
def test_traced_arithmetic_gives_its_own_actions(function):
    assert_traced(function)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x[:2] if x[0].item() < 99 else x[2:], "outside torch"),  # too rare to probe
        (lambda x: x[:2] if x.tolist()[0] < 99 else x[2:], "outside torch"),
        (lambda x: x[:2] + torch.rand(2), "other actions"),
        (lambda x: x.cumsum(0)[:2], "torch's cumsum"),
        (lambda x: torch.zeros(2), "from the observation"),
    ],
)
def test_what_a_graph_could_get_wrong_is_not_traced(function, reason):
    policy = policy_of(function)
    assert policy.graph is None
    assert reason in policy.agent["reason"]


def test_a_graph_can_name_nothing_but_an_array_operation():
    policy = policy_of(lambda x: x[:2])
    policy.graph["steps"][0]["operation"] = "load"
    with pytest.raises(InvalidInput, match="'load', which critlab does not know"):
        policy(np.zeros(4))


def test_a_state_dict_comes_back_as_it_was():
    tensors = {1: torch.tensor(0.5), (2, "b"): torch.ones(2, 3).T.bfloat16(), "e": torch.ones(0)}
    values = [None, True, 2**100, -np.inf, "text", (np.float32(2), deque([1], 5)), {"array": 1}]
    tree, arrays = state.pack([tensors, values])
    found = state.unpack(json.loads(json.dumps(tree)), arrays, "cpu")
    torch.testing.assert_close(found[0], tensors, rtol=0, atol=0)
    assert repr(found[1]) == repr(values)


def broken(folder, body):
    source = "from plain import Search\nclass Broken(Search):\n" + textwrap.indent(body, "    ")
    (folder / "broken.py").write_text(source)
    return train_one(spec_of("plain", agent="broken.py:Broken"), artifacts=str(folder))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def act(self, x, explore): return x[None, :1]", "an action of shape (1, 1)"),
        ("def act(self, x, explore): return x[:1], x", "no array of numbers"),
        ("def act(self, x, explore): pass", "no array of numbers"),
        ("def act(self, x, explore): return x[:1] * float('nan')", "the policy is not finite"),
        ("def learn(self, replay): return 1.5", "learn returned float"),
        ("def learn(self, replay): return {'q': [1, 2]}", "a q that is not one number"),
        ("def learn(self, replay): return {'eval/return': 1}", "critlab logs itself"),
        ("def learn(self, replay): return {3: 1}", "a metric named 3"),
        ("def state_dict(self): return {'a': [print]}", "state_dict()['a'][0] is of type"),
        ("learn = None", "Broken has no learn(self, replay)"),
        ("def act(self, x): ...", "Broken has no act(self, observation, explore)"),
        ("__init__ = object.__init__", "no __init__(self, spec, observation_space, action_space)"),
        ("def act(self, x, explore): self.gain += 1; return self.gain[0]", "must remember nothing"),
        ("raise SystemExit(2)", 'File "broken.py", line 3'),
        ("def", "SyntaxError"),
    ],
)
def test_a_mistake_fails_the_run_and_is_named(body, message, folder):
    result = broken(folder, body)
    assert result.outcome == "failed"
    assert message in result.error


def test_an_exception_gives_its_traceback_and_the_run_keeps_its_curve_and_policy(folder):
    result = broken(folder, "def learn(self, replay): return {'x': 1 / (replay.steps - 70)}")
    assert result.error.startswith("ZeroDivisionError: division by zero\n\nTraceback")
    assert result.error.count("File ") == 1
    assert 'File "broken.py", line 3, in learn' in result.error
    assert (list(result.points["eval/return"]), "best" in result.policies) == ([0, 60], True)


def test_a_missing_module_names_the_python(folder):
    result = broken(folder, "import not_installed")
    assert result.outcome == "lost"
    assert "No module named 'not_installed'" in result.error
    assert sys.executable in result.error


def test_a_class_in_a_package_or_in_a_file_named_like_a_module_is_found(folder):
    (folder / "lab").mkdir()
    (folder / "lab/__init__.py").write_text("from .agent import Mine")
    (folder / "lab/parts.py").write_text(PLAIN)
    (folder / "lab/agent.py").write_text("from .parts import Search\nclass Mine(Search): ...")
    (folder / "json.py").write_text(PLAIN)
    assert load_class("lab/agent.py:Mine", folder).__name__ == "Mine"
    assert load_class("json.py:Search", folder).__name__ == "Search"
    assert sys.modules["json"] is json


def test_the_examples_of_the_manual_train(folder):
    (folder / "manual.py").write_text("".join(blocks("own-agent.md", "python")[:-1]))
    ppo = {"algo": "ppo", "rollout_steps": 20, "batch_size": 20}
    for kind, name, more in [
        ("TD3-MC", "HuberTD3", {}),
        ("plain", "EntropyPPO", ppo),
        ("plain", "HillClimber", {}),
    ]:
        result = train_one(spec_of(kind, agent=f"manual.py:{name}", total_steps=60, **more))
        assert (result.outcome, result.notices) == ("succeeded", []), result.error


def train_command(*arguments, typed):
    command = [sys.executable, "-m", "critlab", "train", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True)


@pytest.mark.slow
def test_a_command_trains_in_the_foreground(folder):
    (folder / "idea").mkdir()
    (folder / "idea/run.yaml").write_text("command: python run.py {config.gain}\nenv: Mine")
    (folder / "idea/run.py").write_text(
        "import sys, critlab\nbreakpoint()\ncritlab.log({'eval/return': float(sys.argv[1])}, 5)"
    )
    done = train_command("idea/run.yaml", "--config={gain: 7}", typed="p 6 * 7\ncontinue\n")
    assert "(Pdb) 42" in done.stdout, done.stderr
    assert "run on Mine succeeded at step 5, with a return of 7.0" in done.stdout


@pytest.mark.parametrize(
    ("file", "base", "name"),
    [("my_td3.py", "td3", "MyTD3"), ("sac", "SAC", "MySAC"), ("2nd try.py", "DDPG", "My2ndTry")],
)
def test_a_starter_comes_with_a_study_that_names_it(file, base, name, folder):
    starter.new(folder / file, base)
    study = (folder / file).with_suffix(".yaml")
    assert {each.method for each in parse_spec(read_mapping(study)).runs()} == {base.upper(), name}
    spec, code = foreground.read_spec(study, {"method": name, "seed": "7"})
    assert (spec.algo, spec.seed, spec.warmup_steps, code) == (base.lower(), 7, 1000, folder)
    with pytest.raises(InvalidInput, match="exists already"):
        starter.new(folder / file, base)


@pytest.mark.slow
def test_a_starter_trains_in_the_foreground_under_a_debugger(folder):
    (folder / "idea").mkdir()
    starter.new(source := folder / "idea" / "my_td3.py", "TD3")
    hook = "        return super().critic_loss"
    source.write_text(source.read_text().replace(hook, f"        breakpoint()\n{hook}"))
    flags = ["--method=MyTD3", "--total-steps=9", "--learning-starts=9", "--eval-episodes=1"]
    done = train_command(
        "idea/my_td3.yaml", *flags, "-o", "best", typed="p batch.reward.shape\ncontinue\n"
    )
    assert "(Pdb) torch.Size([100, 1])" in done.stdout, done.stderr
    assert "MyTD3 on Pendulum-v1 succeeded at step 9" in done.stdout
    assert load_policy(folder / "best")(np.zeros(3)).shape == (1,)
