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

BASES = ("DDPG", "TD3", "SAC")

_AGENT = '''\
"""As it stands, this is {base}. Change a hook, and delete those that you do not need."""

from critlab.reference import {base}


class {name}({base}):
    # self.spec has {base}'s settings, and self.config the `config` of the study file.

    def make_actor(self, inputs, outputs):
        """Any torch.nn.Module, from observations to {outputs}."""
        return super().make_actor(inputs, outputs)

    def make_critic(self, inputs):
        """Any torch.nn.Module, from an observation and an action, side by side, to one value."""
        return super().make_critic(inputs)

    def actor_loss(self, batch):
        """One number. Use self.actor(observation) and self.critics[i](observation, action)."""
        return super().actor_loss(batch)

    def critic_loss(self, batch):
        """One number. self.td_target(batch) is the value that the critics should predict."""
        return super().critic_loss(batch)
'''

_STUDY = """\
name: {study}
code: .
methods:
  - {base}
  - {{method: {name}, agent: {agent}, config: {{}}}}
  # With Meta-Critic:
  # - {{method: {name}-MC, agent: {agent}, variant: mc}}
envs: [Pendulum-v1]
seeds: 5
base: {{total_steps: 10_000, warmup_steps: 1000, eval_every: 1000}}
"""


def new(
    file: Annotated[Path, typer.Argument(help="The Python file to write, such as my_td3.py.")],
    base: Annotated[str, typer.Option("--from", help=f"One of {', '.join(BASES)}.")] = "TD3",
) -> None:
    """Write a method of your own to edit, and a study of it against its baseline."""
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
    outputs = "the means and then the log stds" if base == "SAC" else "actions before their tanh"
    save(file, _AGENT.format(base=base, name=name, outputs=outputs).encode())
    texts = {"study": file.stem, "agent": f"{file.name}:{name}"}
    quoted = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    save(study, _STUDY.format(base=base, name=name, **quoted).encode())
    print(f"Try it here:      critlab train {shlex.quote(str(study))} --method {name}")
    print(f"Run the study:    critlab submit {shlex.quote(str(study))}")


def _class_name(stem: str, base: str) -> str:
    """my_td3 gives MyTD3. A name that Python or a built-in method has taken gets My before it."""
    words = re.findall("[A-Za-z0-9]+", stem)
    name = "".join(w.upper() if w.upper() in BASES else w[0].upper() + w[1:] for w in words)
    taken = name.upper().startswith((*BASES, "PPO")) or keyword.iskeyword(name)
    return name if name.isidentifier() and not taken else f"My{name or base}"
