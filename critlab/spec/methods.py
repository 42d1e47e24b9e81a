"""The fourteen methods: their labels, which settings each has, and the presets."""

from dataclasses import dataclass
from typing import Any

from critlab.errors import InvalidInput, suggestion

SUFFIXES = {
    "vanilla": "",
    "mc": "-MC",
    "updates": "+updates",
    "params": "+params",
    "lirpg": "-LIRPG",
}
_OFF_POLICY_VARIANTS = ("vanilla", "mc", "updates", "params")
VARIANTS = {
    "ddpg": _OFF_POLICY_VARIANTS,
    "td3": _OFF_POLICY_VARIANTS,
    "sac": _OFF_POLICY_VARIANTS,
    "ppo": ("vanilla", "lirpg"),
}


def label(algo: str, variant: str) -> str:
    return algo.upper() + SUFFIXES[variant]


METHODS = {label(algo, variant): (algo, variant) for algo in VARIANTS for variant in VARIANTS[algo]}
METHOD_LIST = f"The methods are {', '.join(METHODS)}."

_REPLAY = {
    "tau": 0.005,
    "buffer_size": 1_000_000,
    "warmup_steps": 10_000,
    "learning_starts": 1000,
    "updates_per_step": 1.0,
}
_DDPG = {
    "hidden": [400, 300],
    "batch_size": 100,
    "actor_lr": 1e-3,
    "critic_lr": 1e-3,
    **_REPLAY,
    "exploration_noise": 0.1,
}
_ALGO_DEFAULTS: dict[str, dict[str, Any]] = {
    "ddpg": _DDPG,
    "td3": {**_DDPG, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2},
    "sac": {
        "hidden": [256, 256],
        "batch_size": 256,
        "actor_lr": 3e-4,
        "critic_lr": 3e-4,
        **_REPLAY,
        "alpha": "auto",
        "alpha_lr": 3e-4,
    },
    "ppo": {
        "hidden": [64, 64],
        "batch_size": 64,
        "actor_lr": 3e-4,
        "critic_lr": 3e-4,
        "rollout_steps": 2048,
        "epochs": 10,
        "gae_lambda": 0.95,
        "clip_range": 0.2,
        "value_coef": 0.5,
        "max_grad_norm": 0.5,
    },
}
_VARIANT_DEFAULTS: dict[str, dict[str, Any]] = {
    "mc": {
        "meta_lr": 1e-3,
        "meta_input": "features",
        "meta_loss": "clip",
        "meta_weight_decay": 0.0,
    },
    "updates": {"updates_per_step": "auto"},
    "lirpg": {"meta_lr": 1e-4, "extrinsic_weight": 0.0, "intrinsic_weight": 1.0},
}


def defaults(algo: str, variant: str) -> dict[str, Any]:
    """The settings of a method, beyond those that every method shares."""
    return {**_ALGO_DEFAULTS[algo], **_VARIANT_DEFAULTS.get(variant, {})}


METHOD_FIELDS = frozenset(name for pair in METHODS.values() for name in defaults(*pair))


def applies(field: str, algo: str, variant: str, alpha: object = "auto") -> bool:
    if field == "alpha_lr" and alpha != "auto":
        return False
    return field not in METHOD_FIELDS or field in defaults(algo, variant)


def parse_label(text: str) -> tuple[str, str]:
    """The algo and variant of a label such as 'td3-mc' or 'TD3 + updates'."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, word.lower()))

    for name, pair in METHODS.items():
        if letters(text) in (letters(name), "".join(pair)):
            return pair
    fix = f"{suggestion(text, METHODS, '')} {METHOD_LIST}".strip()
    raise InvalidInput(f"{text[:40]!r} is not a method.", fix)


@dataclass(frozen=True)
class Preset:
    description: str
    by_algo: dict[str, dict[str, Any]]

    def for_method(self, algo: str, variant: str) -> dict[str, Any]:
        values = self.by_algo.get(algo, {})
        return {name: value for name, value in values.items() if applies(name, algo, variant)}


_PROTOCOL = {"eval_every": 1000, "eval_episodes": 10}
_TORCS_RATES = {"actor_lr": 3e-4, "critic_lr": 1e-3, "meta_lr": 1e-4}
PRESETS = {
    "paper": Preset(
        "The paper's evaluation: 10 episodes every 1,000 steps.", dict.fromkeys(VARIANTS, _PROTOCOL)
    ),
    "authors": Preset(
        "The paper's evaluation, and the weight decay of its authors' code on the meta-critic.",
        dict.fromkeys(VARIANTS, _PROTOCOL | {"meta_weight_decay": 1e-4}),
    ),
    "torcs": Preset(
        "The supplement's learning rates for TORCS. It gives none for PPO, which keeps its own.",
        {
            "ddpg": _TORCS_RATES,
            "td3": _TORCS_RATES,
            "sac": {"actor_lr": 3e-4, "critic_lr": 3e-4, "meta_lr": 1e-3},
        },
    ),
}
