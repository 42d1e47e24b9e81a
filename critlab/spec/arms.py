"""What makes two runs the same method: their settings, apart from seed, task and filing."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from critlab.methods import FIRST_EDITION
from critlab.spec.applying import applies, method_of
from critlab.spec.expansion import overlaid
from critlab.spec.run import BOOKKEEPING, RunSpec

_NOT_SETTINGS = frozenset(
    {"method", "algo", "variant", "env", "task", "tasks", "seed", *BOOKKEEPING}
)
# In an outside run's config, `algo`, `variant` and `preset` mean whatever its script says.
_NOT_OUTSIDE_SETTINGS = frozenset({"env", "seed", "name", "tags", "device"})


def arm_settings(
    spec: Mapping[str, Any], external: bool, tuned: Sequence[str] = ()
) -> dict[str, Any]:
    """Of a stored spec. A field that is newer than the spec has the value that it then meant.

    The `tuned` fields differ from task to task, so they stand as that word.
    """
    if external:
        return {name: value for name, value in spec.items() if name not in _NOT_OUTSIDE_SETTINGS}
    method = method_of(spec, code_is_read=True)
    earlier = _plain_defaults(RunSpec) | method.defaults(FIRST_EDITION)
    lacking = {k: v for k, v in earlier.items() if k not in spec and applies(k, method, spec)}
    filled = (
        overlaid(spec, lacking, dict.fromkeys(tuned, "tuned")) if tuned else {**spec, **lacking}
    )
    ignored = _NOT_SETTINGS - {"algo", "variant"} if "agent" in spec else _NOT_SETTINGS
    if "command" in spec:  # only `critlab.evaluate` reads it, and most scripts never call that
        ignored |= {"eval_episodes"}
    return {k: v for k, v in filled.items() if k not in ignored and v is not None}


def arm_key(method: str, spec: Mapping[str, Any], external: bool = False) -> str:
    """Equal for two specs exactly when they differ in nothing but `total_steps`, which may grow."""
    settings = arm_settings(spec, external)
    if not external:
        del settings["total_steps"]
    return json.dumps([method, external, settings], sort_keys=True)


@functools.cache
def _plain_defaults(model: type[RunSpec]) -> dict[str, Any]:
    fields = model.model_fields.items()
    return {name: f.default for name, f in fields if not (f.is_required() or f.default_factory)}
