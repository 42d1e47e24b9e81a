"""The built-in methods. Colours are from the colour-blind-safe sets of Okabe and Ito and of Tol."""

from dataclasses import replace
from typing import Any

from critlab.errors import InvalidInput, suggestion
from critlab.methods.declaration import LOOP, Method

SUFFIXES = {"mc": "-MC", "updates": "+updates", "params": "+params", "lirpg": "-LIRPG"}

_REPLAY = {
    "tau": 0.005,
    "buffer_size": 1_000_000,
    "warmup_steps": 10_000,
    "learning_starts": 1000,
    "updates_per_step": 1.0,
}
_META_CRITIC = {
    "meta_lr": 1e-3,
    "meta_input": "features",
    "meta_loss": "clip",
    "meta_weight_decay": 0.0,
}

DDPG = Method(
    label="DDPG",
    algo="ddpg",
    variant="vanilla",
    learner="critlab.agents.fused.td3:Ddpg",
    colour="#888888",
    arithmetic=2,
    settings={
        **LOOP,
        "hidden": [400, 300],
        "batch_size": 100,
        "actor_lr": 1e-3,
        "critic_lr": 1e-3,
        **_REPLAY,
        "exploration_noise": 0.1,
        "saturation_penalty": 0.0,
    },
    changes={2: {"saturation_penalty": 0.01}},
)
TD3 = replace(
    DDPG,
    label="TD3",
    algo="td3",
    learner="critlab.agents.fused.td3:Td3",
    colour="#0072B2",
    settings={**DDPG.settings, "target_noise": 0.2, "target_noise_clip": 0.5, "policy_delay": 2},
)
SAC = Method(
    label="SAC",
    algo="sac",
    variant="vanilla",
    learner="critlab.agents.fused.sac:Sac",
    colour="#56B4E9",
    arithmetic=2,
    settings={
        **LOOP,
        "hidden": [256, 256],
        "batch_size": 256,
        "actor_lr": 3e-4,
        "critic_lr": 3e-4,
        **_REPLAY,
        "alpha": "auto",
        "alpha_lr": 3e-4,
    },
)
PPO = Method(
    label="PPO",
    algo="ppo",
    variant="vanilla",
    learner="critlab.agents.on_policy.ppo:Ppo",
    colour="#117733",
    arithmetic=2,
    takes_discrete=True,
    settings={
        **LOOP,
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
)


def _variant(baseline: Method, variant: str, colour: str, **settings: Any) -> Method:
    return replace(
        baseline,
        label=baseline.label + SUFFIXES[variant],
        variant=variant,
        colour=colour,
        settings={**baseline.settings, **settings},
        baseline=baseline.label,
    )


def _with_meta_critic(baseline: Method, mc: str, updates: str, params: str) -> list[Method]:
    """The baseline, its Meta-Critic twin and the twin's two controls, in the given colours."""
    controls = [
        _variant(baseline, "updates", updates, updates_per_step="auto"),
        _variant(baseline, "params", params),
    ]
    twin = _variant(baseline, "mc", mc, **_META_CRITIC)
    return [baseline, replace(twin, controls=tuple(each.label for each in controls)), *controls]


_DECLARED = [
    *_with_meta_critic(DDPG, mc="#999933", updates="#66CCEE", params="#CC6677"),
    *_with_meta_critic(TD3, mc="#D55E00", updates="#009E73", params="#CC79A7"),
    *_with_meta_critic(SAC, mc="#E69F00", updates="#44AA99", params="#AA4499"),
    PPO,
    replace(
        _variant(PPO, "lirpg", "#EE6677", meta_lr=1e-4, extrinsic_weight=0.0, intrinsic_weight=1.0),
        learner="critlab.agents.on_policy.lirpg:Lirpg",
    ),
]

METHODS = {method.label: method for method in _DECLARED}
METHOD_LIST = f"The methods are {', '.join(METHODS)}."
VARIANTS = {  # by algorithm, then by variant
    algo: {method.variant: method for method in _DECLARED if method.algo == algo}
    for algo in dict.fromkeys(method.algo for method in _DECLARED)
}


def built_in(algo: str, variant: str) -> Method:
    if algo not in VARIANTS:
        fix = f"Use one of {', '.join(VARIANTS)}; `variant` picks mc or a control."
        raise InvalidInput(f"{algo!r} is not an algorithm.", fix, field="algo")
    if variant not in VARIANTS[algo]:
        fix = f"With {algo}, use one of {', '.join(VARIANTS[algo])}. {METHOD_LIST}"
        raise InvalidInput(f"{algo} has no variant {variant!r}.", fix, field="variant")
    return VARIANTS[algo][variant]


def parse_label(text: str) -> Method:
    """From a label as people type it, such as 'td3-mc' or 'TD3 + updates'."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, word.lower()))

    for method in METHODS.values():
        if letters(text) in (letters(method.label), letters(method.algo + method.variant)):
            return method
    fix = f"{suggestion(text, METHODS, '')} {METHOD_LIST} Your own needs `agent` or `command`."
    raise InvalidInput(f"{text[:40]!r} is not a method.", fix.strip())
