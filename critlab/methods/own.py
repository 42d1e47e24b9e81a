"""The kinds of method that a user brings as code, and which settings each has."""

from dataclasses import replace

from critlab.errors import InvalidInput
from critlab.methods.built_in import VARIANTS, built_in
from critlab.methods.declaration import LOOP, Method

_CODE: dict[str, object] = {"code": None, "config": {}, "requirements": None, "keep": None}
_AGENT = {"agent": None, **_CODE}

# These apply to a command only if it has placeholders for them.
PASSED_ON = {name: LOOP[name] for name in ("env_kwargs", "reward_delay")}

_COMMAND = dict.fromkeys(["command", "score", "ignores", "python", "logs", "eval_episodes"])

COMMAND = Method("a command", "", "", {**_COMMAND, **_CODE, **PASSED_ON})
PLAIN_AGENT = Method(
    "a class that is not from critlab.reference",
    "",
    "",
    {**LOOP, **_AGENT},
    takes_discrete=True,
    takes_images=True,
)

REFERENCE_ALGOS = ("ddpg", "td3", "sac", "ppo")
_SUBCLASSES = {
    (algo, variant): replace(method, settings={**method.settings, **_AGENT}, takes_images=True)
    for algo in REFERENCE_ALGOS
    for variant, method in VARIANTS[algo].items()
    if variant in ("vanilla", "mc")
}
# Until its code has been read, an agent may turn out to have any of their settings.
UNREAD_AGENT = replace(
    PLAIN_AGENT,
    label="an agent",
    settings={name: None for each in _SUBCLASSES.values() for name in each.settings}
    | {"variant": None, **PLAIN_AGENT.settings},
)


def subclass_of(algo: str, variant: str) -> Method:
    if (algo, variant) not in _SUBCLASSES:
        if algo == "ppo" and variant == "mc":
            cause, fix = "The meta-critic is for DDPG, TD3 and SAC.", "Remove `variant`."
        else:
            cause = f"An agent cannot be {built_in(algo, variant).label}."
            fix = "It derives from DDPG, TD3, SAC or PPO, and its `variant` is vanilla or mc."
        raise InvalidInput(cause, fix, field="agent")
    return _SUBCLASSES[algo, variant]
