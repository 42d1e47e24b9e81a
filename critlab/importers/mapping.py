"""The user's mapping while it is applied. It remembers which options have had an effect."""

from collections import defaultdict
from collections.abc import Iterable

from critlab.errors import InvalidInput, Problem, suggestion
from critlab.importers.account import listing
from critlab.spec.mapping import LogMapping
from critlab.spec.return_names import letters

COLUMN_OPTIONS = (
    *(name for name in LogMapping.model_fields if name.endswith("_column")),
    *("settings", "ignore"),
)
IGNORED = "--ignore names it."
OF_STEPS, OF_RETURNS = ("step_column", "length_column"), ("value_column", "train_column")
OF_LABELS = ("method_column", "env_column", "seed_column")

_WITHOUT_EFFECT = {
    "step_interval": (
        "the files have steps of their own",
        "Leave it out. To multiply their steps, give --step-scale.",
    ),
    "resumed": ("no steps go back, and no file goes on from another", "Leave it out."),
    "split_seeds": ("no steps go back", "Leave it out."),
    "decimal_mark": ("no file is a table of text", "Leave it out."),
}


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


class AppliedMapping:
    def __init__(self, given: LogMapping | None = None) -> None:
        self.given = given or LogMapping()
        said = ((option, getattr(self.given, option)) for option in COLUMN_OPTIONS)
        self._wanted = {o: [each] if isinstance(each, str) else each for o, each in said if each}
        self._used: set[str] = set()
        self._matched: set[tuple[str, str]] = set()
        self._offered: dict[str, dict[str, None]] = defaultdict(dict)

    def use(self, option: str) -> bool:
        """Whether the option was given. Ask only where it then has an effect."""
        self._used.add(option)
        return bool(getattr(self.given, option))

    def columns(self, option: str, names: Iterable[str]) -> list[str]:
        """Those among `names` that the option means, whatever their case and punctuation."""
        if option not in self._wanted:
            return []
        names = list(names)
        self._offered[option].update(dict.fromkeys(names))
        found = {each: name for each in self._wanted[option] if (name := _matching(each, names))}
        self._matched.update((option, each) for each in found)
        return list(dict.fromkeys(found.values()))

    def column(self, option: str, names: Iterable[str]) -> str | None:
        return next(iter(self.columns(option, names)), None)

    def named_among(
        self, names: Iterable[str], options: Iterable[str] = COLUMN_OPTIONS
    ) -> set[str]:
        """Those that an option means. No proposal may take them for something else."""
        if not self._wanted:
            return set()
        names = list(names)
        wanted = (each for option in options for each in self._wanted.get(option, ()))
        return {found for each in wanted if (found := _matching(each, names))}

    def unmatched(self) -> list[tuple[str, str]]:
        """Each name that no column has had so far, after its option."""
        said = ((option, name) for option, names in self._wanted.items() for name in names)
        return [each for each in said if each not in self._matched and each[0] not in self._used]

    def no_such_column(
        self, option: str, names: Iterable[str], wanted: str | None = None
    ) -> tuple[str, str]:
        """The cause and the fix."""
        wanted, names = wanted or getattr(self.given, option), list(dict.fromkeys(names))
        fix = f"There are: {listing(names, 40)}." if names else "Leave it out."
        cause = f"{flag(option)} is {wanted!r}, and no column has that name."
        return cause, suggestion(wanted, names, fix)

    def check_all_had_an_effect(self) -> None:
        problems = [
            Problem(None, *self.no_such_column(option, self._offered[option], name))
            for option, name in self.unmatched()
        ]
        for option, (why, fix) in _WITHOUT_EFFECT.items():
            if getattr(self.given, option) and option not in self._used:
                problems.append(Problem(None, f"{flag(option)} has no effect: {why}.", fix))
        if problems:
            raise InvalidInput.of(problems)


def _matching(wanted: str, names: list[str]) -> str | None:
    if wanted in names:
        return wanted
    key = letters(wanted)
    return next((name for name in names if key and letters(name) == key), None)
