"""`critlab new`: a first file for a method of one's own, and a study that sets it to the test."""

import json
import keyword
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from critlab.cli.output import save
from critlab.errors import InvalidInput

BASES = ("DDPG", "TD3", "SAC", "PPO")

_AGENT = '''\
"""As it stands, this is {base}. Change a hook, and delete those that you do not need."""

from critlab.reference import {base}


class {name}({base}):
    # self.spec has {base}'s settings, and self.config the `config` of the study file.

    def make_actor(self, inputs, outputs):
        """Any torch.nn.Module, from observations to {outputs}."""
        return super().make_actor(inputs, outputs)

    def make_critic(self, inputs):
        """Any torch.nn.Module, from {critic_input} to one value."""
        return super().make_critic(inputs)

    def actor_loss(self, batch):
        """One number. Use {actor_parts}."""
        return super().actor_loss(batch)

    def critic_loss(self, batch):
        """One number. {critic_target} should predict."""
        return super().critic_loss(batch)
'''

_STUDY = """\
name: {study}
code: .
methods:
  - {base}
  - {{method: {name}, agent: {agent}, config: {{}}}}
"""
_OFF_POLICY_STUDY = """\
  # With Meta-Critic:
  # - {{method: {name}-MC, agent: {agent}, variant: mc}}
envs: [Pendulum-v1]
seeds: 5
base: {{total_steps: 10_000, warmup_steps: 1000, eval_every: 1000}}
"""
_PPO_STUDY = """\
envs: [CartPole-v1]
seeds: 5
base: {{total_steps: 50_000}}
"""

# What the hooks' docstrings say, where it differs among the algorithms.
_OFF_POLICY = {
    "outputs": "actions before their tanh",
    "critic_input": "an observation and an action, side by side,",
    "actor_parts": "self.actor(observation) and self.critics[i](observation, action)",
    "critic_target": "self.td_target(batch) is the value that the critics",
}
_WORDS = {
    "SAC": _OFF_POLICY | {"outputs": "the means and then the log stds"},
    "PPO": {
        "outputs": "the actions' means, or a logit for each choice",
        "critic_input": "an observation",
        "actor_parts": "self.distribution(batch.observation) and batch.advantage",
        "critic_target": "batch.value + batch.advantage is what self.critic",
    },
}


def new(
    file: Annotated[Path, typer.Argument(help="The Python file to write, such as my_td3.py.")],
    base: Annotated[str, typer.Option("--from", help=f"One of {', '.join(BASES)}.")] = "TD3",
) -> None:
    """Write an agent to edit, and a study of it against its baseline."""
    base = base.strip().upper()
    if base not in BASES:
        cause = f"{base!r:.40} is no reference algorithm."
        raise InvalidInput(cause, f"Use one of {', '.join(BASES)}.", field="--from")
    if not file.name or file.suffix not in ("", ".py"):
        raise InvalidInput(f"{file} is not a Python file.", "Name it like my_td3.py.")
    file, study = file.with_suffix(".py"), file.with_suffix(".yaml")
    for path in (file, study):
        if path.exists():
            raise InvalidInput(f"{path} exists already.", "Choose another name.")
    name = _class_name(file.stem, base)
    save(file, _AGENT.format(base=base, name=name, **_WORDS.get(base, _OFF_POLICY)).encode())
    texts = {"study": file.stem, "agent": f"{file.name}:{name}"}
    quoted = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    template = _STUDY + (_PPO_STUDY if base == "PPO" else _OFF_POLICY_STUDY)
    save(study, template.format(base=base, name=name, **quoted).encode())
    print(f"Try it here:      critlab train {shlex.quote(str(study))} --method {name}")
    print(f"Run the study:    critlab submit {shlex.quote(str(study))}")


def _class_name(stem: str, base: str) -> str:
    """my_td3 gives MyTD3. A name that Python or a built-in method has taken gets My before it."""
    words = re.findall("[A-Za-z0-9]+", stem)
    name = "".join(w.upper() if w.upper() in BASES else w[0].upper() + w[1:] for w in words)
    taken = name.upper().startswith(BASES) or keyword.iskeyword(name)
    return name if name.isidentifier() and not taken else f"My{name or base}"
