"""Named sets of values, which a spec's own override."""

from dataclasses import dataclass
from typing import Any

from critlab.errors import InvalidInput, suggestion
from critlab.methods.built_in import VARIANTS
from critlab.methods.declaration import Method


@dataclass(frozen=True)
class Preset:
    description: str
    shared: dict[str, Any]
    by_algo: dict[str, dict[str, Any]]

    def for_algo(self, algo: str) -> dict[str, Any]:
        return self.shared | self.by_algo.get(algo, {})

    def for_method(self, method: Method) -> dict[str, Any]:
        return {k: v for k, v in self.for_algo(method.algo).items() if k in method.settings}


_PROTOCOL = {"eval_every": 1000, "eval_episodes": 10}
_TORCS_RATES = {"actor_lr": 3e-4, "critic_lr": 1e-3, "meta_lr": 1e-4}
_AS_RELEASED = {"meta_weight_decay": 1e-4, "saturation_penalty": 0.0}

PRESETS = {
    "paper": Preset("The paper's evaluation: 10 episodes every 1,000 steps.", _PROTOCOL, {}),
    "authors": Preset(
        "The paper's evaluation, and its authors' code: weight decay on the meta-critic, and no "
        "penalty on a saturated actor.",
        _PROTOCOL,
        dict.fromkeys(VARIANTS, _AS_RELEASED),
    ),
    "torcs": Preset(
        "The supplement's learning rates for TORCS. It gives none for PPO, which keeps its own.",
        {},
        {
            "ddpg": _TORCS_RATES,
            "td3": _TORCS_RATES,
            "sac": {"actor_lr": 3e-4, "critic_lr": 3e-4, "meta_lr": 1e-3},
        },
    ),
}


def preset(name: str) -> Preset:
    if name not in PRESETS:
        fix = suggestion(name, PRESETS, f"Use one of {', '.join(PRESETS)}.")
        raise InvalidInput(f"{name!r} is not a preset.", fix, field="preset")
    return PRESETS[name]
