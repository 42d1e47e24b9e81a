"""What the names of files and folders say: a seed, a method, a task, training or evaluation."""

import re
from typing import NamedTuple

from critlab.importers.log import Role

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("eval", "evals", "evaluation", "evaluations", "test", "testing"), "eval"),
    **dict.fromkeys(("val", "valid", "validation"), "eval"),
}
# Words for a part of a training's output, which do not tell one training from another.
_PART = re.compile(
    r"(log|monitor|result|metric|scalar|score|return|reward|curve|episode|event|output|stat)s?"
    r"|rew|progress|history|loss(es)?|tb|tensorboard|summaries|csv|data|envs?"
)
_SEED = re.compile(r"(?:seed[ _=:-]{0,2}|(?<![a-z])s)(\d{1,10})(?![a-z\d])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?:^|run|trial|_)[ _-]?(?<!\d\d_\d\d_)(\d{1,9})$", re.IGNORECASE)
_TASK = re.compile(r"[A-Za-z][A-Za-z\d]*-v\d+")
_TOOLS_FOLDERS = (
    re.compile(r"(?P<env>.+?)__(?P<method>.+)__(?P<seed>\d+)__\d{9,}"),  # CleanRL
    re.compile(r"(?:(?P<env>.+(-v\d+|Env))|.+)_(?P<seed>\d+)_\d{4}(_\d\d){5}"),  # Meta-Critic
)
_ALGORITHM = re.compile(
    r"(?<![a-z\d])(a[23]c|a?ppo|crossq|d4pg|ddpg|dqn|dreamer|dr[oq]q?|impala|mpo|redq|sac|td[37]"
    r"|tqc|trpo|vpg)([_-]?(mc(_sa)?|lirpg))?(?![a-z])",
    re.IGNORECASE,
)
_SETTING = re.compile(r"(?:^|(?<=[,_]))([A-Za-z][\w.]*?)=([^,/]+?)(?=,|_\d{4}-\d\d-|_[a-z]+=|$)")
_FRACTION = re.compile(  # as in lr0.001 and lr_3e-4
    r"(?<![a-z\d])([a-z]+)[_-]?(\d\d?(?:\.\d+)?e-\d\d?|\d\d?\.\d+)(?![a-z\d]|\.\d)", re.IGNORECASE
)
_NUMBERED = re.compile(r"(?<![a-z\d])(?!gpu|cuda|node|host|job)[a-z]+_?\d{1,5}(?![a-z\d]|[._:-]\d)")
_SUFFIX = re.compile(r"\.(csv|tsv|txt|np[yz]|jsonl?|ndjson|parquet|ya?ml)$", re.IGNORECASE)
_EVENTS = re.compile(r"(events\.)?(out\.)?tfevents.*?(?=seed[_=-]?\d|$)", re.IGNORECASE)
# The number of a parallel environment. In seed0.monitor.csv it is the seed's.
_MONITOR = re.compile(r"(^|\.|(env|rank|worker|monitor)[_-]?)\d+(?=\.monitor$|$)", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(r"loss(es)?|lengths?|lens?|entropy|(time)?steps|times?")
_SPREAD = re.compile(r"std(dev)?|stdev|stderr|sem|var(iance)?|min(imum)?|max(imum)?|shaded")
_CENTRE = re.compile(r"mean|avg|averaged?|median|iqm|summary|aggregated?|merged|\d*seeds")


class Place(NamedTuple):
    """A path, cut down to the names that tell one training from another."""

    key: tuple[str, ...]
    names: tuple[str, ...]  # the same, as they are written
    shown: str  # the path as far as the last of them


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def role_of(word: str) -> Role | None:
    return _ROLES.get(word.lower())


def stem_of(path: str) -> str:
    stem = _EVENTS.sub("", _SUFFIX.sub("", path.rpartition("/")[2]))
    return _MONITOR.sub("", stem) if "monitor" in stem.lower() else stem


def _parts(path: str) -> list[str]:
    return [*path.split("/")[:-1], stem_of(path)]


def place_of(path: str) -> Place:
    parts = _parts(path)
    kept = [
        (index, key)
        for index, part in enumerate(parts)
        if (key := " ".join(identifying_words(part)))
    ]
    seeds = [seed_in(parts[index]) for index, _ in kept]
    if named := [seed for seed in seeds if seed is not None]:
        # All that lies in a seed's folder is that seed's, unless it names another arm.
        last = seeds.index(named[-1])
        kept[last + 1 :] = [each for each in kept[last + 1 :] if names_an_arm(parts[each[0]])]
    names = tuple(_without_parts(parts[index]) for index, _ in kept)
    shown = parts[: kept[-1][0] + 1] if kept else parts[:-1] or parts
    return Place(tuple(key for _, key in kept), names, "/".join(shown))


def _is_part(word: str) -> bool:
    return word in _ROLES or bool(_PART.fullmatch(word))


def identifying_words(name: str) -> list[str]:
    return [
        word
        for word in words(_SEED.sub(lambda seed: f" seed{seed[1]} ", name))
        if not _is_part(word)
    ]


def _without_parts(name: str) -> str:
    """TD3_3 for TD3_3_eval."""
    while (last := re.search(r"[\W_]+([^\W_]+)$", name)) and _is_part(last[1].lower()):
        name = name[: last.start()]
    return name


def role_in(path: str) -> Role | None:
    parts = _parts(path)
    if roles := {_ROLES[word] for word in words(parts[-1]) if word in _ROLES}:
        return roles.pop() if len(roles) == 1 else None
    # The outermost folder holds the whole experiment, and may well be called `training` or `test`.
    folders = parts[1:-1] or [part for part in parts[:-1] if not part.lower().startswith("test")]
    for folder in reversed(folders):
        said = words(folder)
        for word in said if all(map(_is_part, said)) else said[-1:]:
            if word in _ROLES:
                return _ROLES[word]
    return None


def labels_in(name: str) -> dict[str, str]:
    """The seed, and the method and task where a tool's own naming gives them."""
    for pattern in _TOOLS_FOLDERS:
        if match := pattern.fullmatch(name):
            return {label: value for label, value in match.groupdict().items() if value}
    return {"seed": found[-1]} if (found := _SEED.findall(name)) else {}


def seed_in(name: str) -> int | None:
    return int(seed) if (seed := labels_in(name).get("seed")) else None


def number_in(name: str) -> int | None:
    """As in HalfCheetah_3, where it is likely to be the seed, though it may only count runs."""
    return int(match[1]) if (match := _LAST_NUMBER.search(name)) else None


def settings_in(name: str) -> dict[str, str]:
    found = _FRACTION.findall(name) + _SETTING.findall(name)
    return {re.sub(r".*\d_", "", key): value for key, value in found if "seed" not in key.lower()}


def hints_in(name: str) -> dict[str, str]:
    """What looks like a method or a task. Seeds of one method agree on these."""
    hints = {}
    if algorithms := [match[0] for match in _ALGORITHM.finditer(name)]:
        hints["method"] = re.sub("[_-]?(MC|LIRPG)", r"-\1", algorithms[0].upper())
    if task := _TASK.search(name):
        hints["task"] = task[0]
    return hints


def numbered_words(name: str) -> list[str]:
    """Such as bs64 and width_256, but no date, time or machine."""
    return _NUMBERED.findall(name.lower())


def names_an_arm(name: str) -> bool:
    return bool(hints_in(name) or settings_in(name))


def is_loose_text(path: str) -> bool:
    """A .txt file may be a table, but is more often a script's output, or its requirements."""
    return path.lower().endswith(".txt") and not path.lower().endswith("progress.txt")


def names_a_return(path: str) -> bool:
    return any(word.startswith(("rew", "return")) for word in words(stem_of(path)))


def names_another_quantity(path: str) -> bool:
    """As actor_loss.npy does."""
    said = words(stem_of(path)) or [""]
    if names_a_return(path) or said[-1][-1:].isdigit():
        return False
    return said[0] == "loss" or bool(_OTHER_QUANTITY.fullmatch(said[-1]))


def is_spread(word: str) -> bool:
    return bool(_SPREAD.fullmatch(word))


def is_statistic(name: str) -> bool:
    """Whether the name ends like `td3_mean`, `std_return` or `5seeds`."""
    last = "".join(identifying_words(name)[-1:])
    return is_spread(last) or bool(_CENTRE.fullmatch(last))
