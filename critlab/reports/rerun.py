"""The study specs that train a bundle's arms again, with every setting written out."""

import io
import json
from collections import defaultdict
from typing import Any

from ruamel.yaml import YAML

from critlab import limits
from critlab.schemas.bundle import BundledArm, Manifest
from critlab.spec.run import BOOKKEEPING
from critlab.spec.shared import AXES

SUFFIX = "-rerun"
_LEFT_OUT = set(BOOKKEEPING) - {"ignores", "resources"} | {"tasks"}

Spec = dict[str, Any]


def specs(manifest: Manifest) -> list[Spec]:
    """Arms that share their tasks, seeds and tuning share a spec. Most studies need only one."""
    alike: dict[str, list[Spec]] = defaultdict(list)
    batch = manifest.settle.batch if manifest.settle else None  # settling adds the later ones
    for arm in (arm for arm in manifest.arms if not arm.external):
        entry, tuning = _entry(arm)
        for seeds, envs in _tasks_by_seeds(arm, batch).items():
            entries = [arm.spec.get("tasks", {}).get(env, env) for env in envs]
            alike[json.dumps({"envs": entries, "seeds": seeds} | tuning)].append(entry)
    name = manifest.name[: limits.NAME_LENGTH - len(SUFFIX)] + SUFFIX
    head = {"name": name, "objective": manifest.objective.model_dump(exclude_none=True)}
    found = [head | _spec(json.loads(key), entries) for key, entries in alike.items()]
    if found and manifest.settle:
        found[-1]["settle"] = manifest.settle.model_dump(exclude={"batch"}, exclude_none=True)
    return found


def as_yaml(spec: Spec) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = None, False
    with io.StringIO() as text:
        yaml.dump(json.loads(json.dumps(spec)), text)  # a copy, in which no list needs an anchor
        return text.getvalue()


def _entry(arm: BundledArm) -> tuple[Spec, Spec]:
    """Its place in `methods`, and what tunes it. A field that it names itself is not tuned."""
    entry = {name: value for name, value in arm.spec.items() if name not in _LEFT_OUT}
    if not arm.search:
        return entry, {}
    space = arm.search["space"]
    if "config" in entry:
        entry["config"] = {k: v for k, v in entry["config"].items() if f"config.{k}" not in space}
    first_trial = {name: entry.pop(name) for name in space if name in entry}
    return entry, {"base": first_trial | arm.search["defaults"], "tune": arm.tune().model_dump()}


def _tasks_by_seeds(arm: BundledArm, most: int | None) -> dict[tuple[int, ...], list[str]]:
    found = defaultdict(list)
    for env, seeds in arm.cells.items():
        gone = {*arm.deleted.get(env, ()), *arm.selection.get(env, ())}
        if counted := [seed for seed in seeds if seed not in gone]:
            found[tuple(counted[:most])].append(env)
    return found


def _spec(shared: Spec, entries: list[Spec]) -> Spec:
    base = {
        name: value
        for name, value in entries[0].items()
        if name not in AXES and all(name in each and each[name] == value for each in entries)
    }
    methods = [{k: v for k, v in each.items() if k not in base} for each in entries]
    return {"methods": methods} | shared | {"base": base | shared.get("base", {})}
