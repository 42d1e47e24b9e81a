"""A training's method, task and seed. Those that may differ in more than the seed are refused."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import Account, listing
from critlab.importers.assembly import settings
from critlab.importers.assembly.tasks import spellings
from critlab.importers.assembly.trainings import Training
from critlab.schemas.filing import Reason
from critlab.schemas.outside import ExternalRun, Finish, ImportOptions
from critlab.spec.values import parse

_PLURALS = {"method": "methods", "env": "tasks", "task": "tasks"}
_ONE_AT_A_TIME = "Import each by itself, with its own --method and --env."


class _Exclusion(BaseModel):
    excluded: Reason | None


@dataclass
class Labelled:
    run: ExternalRun
    end: Finish
    has_seed: bool  # stated, and not only a number in its name
    excluded: str | None


def label(
    trainings: Sequence[Training],
    said: Sequence[settings.Said],
    options: ImportOptions,
    tasks: Sequence[str],
    account: Account,
) -> list[Labelled]:
    stated = _with_what_is_given(trainings, options)
    named = [each for each in stated if "env" in each]
    spelt = spellings((each["env"] for each in named), tasks, options.same_tasks, account)
    for each in named:
        each["env"] = spelt[each["env"]]
    methods = ((each.get("method"), each.get("env")) for each in stated)
    for each, own in zip(stated, settings.settings_of(said, methods, account), strict=True):
        each |= {"config": each.get("config", {}) | own} if own else {}
    found = [_labelled(*each) for each in zip(trainings, stated, strict=True)]
    arms = defaultdict(list)
    for index, one in enumerate(found):
        if not trainings[index].logs[0].exported:
            arms[one.run.method, one.run.env, repr(one.run.config)].append(index)
    for arm in arms.values():
        seeds = [trainings[index] for index in arm]
        _check_hints(seeds)
        settings.check_are_one_arm([said[index] for index in arm], account)
        _number_seeds([(trainings[index], found[index]) for index in arm])
        _check_families(seeds, account)
    return found


def _with_what_is_given(
    trainings: Sequence[Training], options: ImportOptions
) -> list[dict[str, Any]]:
    if options.seed is not None and len(trainings) > 1:
        cause = f"The files hold {len(trainings)} runs."
        raise InvalidInput(cause, "Leave out --seed.", field="seed")
    given = options.model_dump(include={"study", "method", "env", "seed"}, exclude_none=True)
    stated = [stated_labels(training) for training in trainings]
    for field in ("method", "env"):
        if field in given and len(values := {each[field] for each in stated if field in each}) > 1:
            cause = f"The files hold several {_PLURALS[field]}: {listing(sorted(values))}."
            fix = f"Leave out --{field}, which would pool them."
            fix += " If they are seeds, give --seed-column." if trainings[0].logs[0].part else ""
            raise InvalidInput(cause, fix, field=field)
    for each in stated:
        if (experiment := each.pop("experiment", None)) and "method" not in given:
            each.setdefault("method", experiment)
    return [each | given for each in stated]


def stated_labels(training: Training) -> dict[str, Any]:
    """What its files say goes before what their names say."""
    stated: dict[str, Any] = {}
    for log in sorted(training.logs, key=lambda log: -log.started):  # the last has its status
        for field, value in log.labels.items():
            if stated.setdefault(field, value) != value and field in ("method", "env", "seed"):
                files = listing(each.file for each in training.logs if field in each.labels)
                cause = (
                    f"{files} lie together, but differ in their {field}: {stated[field]}, {value}."
                )
                raise InvalidInput(cause, "Give each training a folder of its own.")
    named: dict[str, Any] = {}
    for name in training.names:
        named |= paths.labels_in(name)
    return named | stated


def hints_of(training: Training) -> dict[str, str]:
    hints: dict[str, str] = {}
    for name in training.names:
        hints |= paths.hints_in(name)
    return hints


def _shown(training: Training) -> str:
    labels = training.logs[0].labels
    return str(labels.get("run") or training.place.shown or training.logs[0].file)


def _labelled(training: Training, stated: dict[str, Any]) -> Labelled:
    name = _shown(training)
    for field in ("method", "env"):
        if field not in stated:
            fix = f"Give --{field}, or name the column that says it with --{field}-column."
            raise InvalidInput(f"{name} does not say which.", fix, field=field)
    stated.pop("run", None)
    if excluded := stated.pop("excluded", None):
        excluded = parse(_Exclusion, {"excluded": excluded}).excluded
    status = stated.pop("status", "succeeded").lower()
    run = parse(ExternalRun, stated | {"name": name[-limits.NAME_LENGTH :].strip(". ") or None})
    if status == "failed":
        end = Finish(status="failed", error="It had failed when it was exported.")
    else:
        unfinished = status in ("queued", "running", "cancelled")
        end = Finish(status="cancelled" if unfinished else "succeeded")
    return Labelled(run, end, "seed" in stated, excluded)


def _check_hints(trainings: Sequence[Training]) -> None:
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for training in trainings:
        for kind, value in hints_of(training).items():
            seen[kind].setdefault(value, _shown(training))
    for kind, values in seen.items():
        if len(values) > 1:
            cause = f"By their names, the runs are of several {_PLURALS[kind]} ({listing(values)})"
            raise InvalidInput(f"{cause}, as {listing(values.values(), 2)} show.", _ONE_AT_A_TIME)


def _check_families(trainings: Sequence[Training], account: Account) -> None:
    """As in ours/seed_0 and base/seed_5. A number counts only where runs share it, as in bs64."""
    numbered = [
        {w for name in each.names for w in paths.numbered_words(name)} for each in trainings
    ]
    runs_with = Counter(word for words in numbered for word in words)
    families: dict[str, list[Training]] = defaultdict(list)
    for training, own in zip(trainings, numbered, strict=True):
        names = training.names
        if any(paths.seed_in(name) is not None for name in names) or _number(names) is not None:
            words = (word for name in names for word in paths.identifying_words(name))
            shared = sorted(word for word in own if runs_with[word] > 1)
            families[" ".join([*filter(str.isalpha, words), *shared])].append(training)
    large = [family for family in families.values() if len(family) > 1]
    shown = large if len(large) > 1 else families.values()
    examples = listing((_shown(family[0]) for family in shown), 3)
    if len(large) > 1:
        cause = f"{examples} may be of different methods, settings or tasks."
        raise InvalidInput(cause, _ONE_AT_A_TIME)
    if len(families) > 1:
        account.note(f"Despite their names, {examples} are taken as seeds of one method and task.")


def _number_seeds(group: Sequence[tuple[Training, Labelled]]) -> None:
    """Runs with no stated seed take the number in their name. No seed or name may come twice."""
    names = [training.names for training, _ in group]
    while len(names) > 1 and all(len(n) > 1 and n[-1] == names[0][-1] for n in names):
        names = [each[:-1] for each in names]  # such as the PPO_1 inside each seed's folder
    seen: dict[object, Training] = {}
    for (training, each), own in zip(group, names, strict=True):
        identity: object = each.run.seed
        if not each.has_seed:
            identity = _number(own)
            if identity is not None:
                each.run = each.run.model_copy(update={"seed": identity})
            else:
                identity = own[-1] if own and not training.logs[0].part else id(training)
        if each.end.status != "succeeded" and training.logs[0].kind == "tracker":
            continue  # a tracker keeps the attempts that crashed beside the one that did not
        if (other := seen.setdefault(identity, training)) is not training:
            raise _duplicate_error(other, training, identity)


def _number(names: list[str]) -> int | None:
    for name in reversed(names):  # past any that is only a date or a time
        if (number := paths.number_in(name)) is not None or any(map(str.isalpha, name)):
            return number
    return None


def _duplicate_error(one: Training, other: Training, identity: object) -> InvalidInput:
    first, second = one.names, other.names
    apart = [n for n in first if n not in second] + [n for n in second if n not in first]
    what = f"seed {identity}" if isinstance(identity, int) else f"named {identity}"
    cause = f"{_shown(one)} and {_shown(other)} are both {what} of one method and task."
    cause += f" What tells them apart is {listing(apart)}." if apart else ""
    repeat = "If one repeats the other, leave it out; if it goes on from it, give --resumed."
    return InvalidInput(cause, f"{_ONE_AT_A_TIME} {repeat}")
