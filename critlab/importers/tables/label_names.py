"""Which column, tag or parameter is a run's seed, method or task."""

import re
from collections.abc import Iterable

from critlab.importers.mapping import AppliedMapping
from critlab.spec.return_names import letters

TOLD = ("method", "env", "seed")  # a mapping can name these

LABELS = {
    "run": re.compile(r"(run|trial)(id|name|number|index)?|rep|replicate|repeat|repetition"),
    "method": re.compile(r"(method|algo|algorithm)(name)?"),
    "env": re.compile(r"(env|environment|task|game)(id|name)?"),
    "seed": re.compile(r"(random|run)?seed"),
    "status": re.compile("status"),
    "settings": re.compile("settings"),
    "excluded": re.compile("excluded"),
    "metric": re.compile("metric(name)?|tag|key|variable"),
}
_ANY = re.compile("|".join(each.pattern for each in LABELS.values()))
_EXPERIMENT = re.compile("(exp|experiment|agent)(name)?")


def told(label: str, mapping: AppliedMapping, names: Iterable[str]) -> str | None:
    return mapping.column(f"{label}_column", names) if label in TOLD else None


def any_among(names: Iterable[str]) -> bool:
    return any(_ANY.fullmatch(letters(name)) for name in names)


def proposed(label: str, names: Iterable[str]) -> list[str]:
    """The best first: an id tells more runs apart than a name."""
    found = [name for name in names if LABELS[label].fullmatch(letters(name)) and "/" not in name]
    return sorted(found, key=lambda name: (letters(name) != label, "id" not in letters(name)))


def of_experiments(names: Iterable[str]) -> list[str]:
    """These may name the method, where nothing else does."""
    return [name for name in names if _EXPERIMENT.fullmatch(letters(name))]
