"""The user's mapping while it is applied. It remembers which options have had an effect."""

from collections import defaultdict
from collections.abc import Iterable

from critlab.errors import InvalidInput, Problem, suggestion
from critlab.importers.account import listing
from critlab.spec.mapping import LogMapping
from critlab.spec.return_names import letters

COLUMN_OPTIONS = tuple(name for name in LogMapping.model_fields if name.endswith("_column"))
OF_STEPS, OF_RETURNS = ("step_column",), ("value_column", "train_column")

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
        self._used: set[str] = set()
        self._offered: dict[str, dict[str, None]] = defaultdict(dict)

    def use(self, option: str) -> bool:
        """Whether the option was given. Ask only where it then has an effect."""
        self._used.add(option)
        return bool(getattr(self.given, option))

    def was_used(self, option: str) -> bool:
        return option in self._used

    def column(self, option: str, names: Iterable[str]) -> str | None:
        """The one among `names` that the option means, whatever its case and punctuation."""
        if not (wanted := getattr(self.given, option)):
            return None
        names = list(names)
        self._offered[option].update(dict.fromkeys(names))
        if found := _matching(wanted, names):
            self._used.add(option)
        return found

    def named_among(
        self, names: Iterable[str], options: Iterable[str] = COLUMN_OPTIONS
    ) -> set[str]:
        """Those that an option means. No proposal may take them for something else."""
        names = list(names)
        wanted = filter(None, (getattr(self.given, option) for option in options))
        return {found for each in wanted if (found := _matching(each, names))}

    def no_such_column(self, option: str, names: Iterable[str]) -> tuple[str, str]:
        """The cause and the fix."""
        wanted, names = getattr(self.given, option), list(dict.fromkeys(names))
        fix = f"There are: {listing(names, 40)}." if names else "Leave it out."
        cause = f"{flag(option)} is {wanted!r}, and no column has that name."
        return cause, suggestion(wanted, names, fix)

    def check_all_had_an_effect(self) -> None:
        problems = []
        for option in LogMapping.model_fields:
            if option in self._used or not getattr(self.given, option):
                continue
            if option in COLUMN_OPTIONS:
                problems.append(Problem(None, *self.no_such_column(option, self._offered[option])))
            else:
                why, fix = _WITHOUT_EFFECT.get(option, ("no file needs it", "Leave it out."))
                problems.append(Problem(None, f"{flag(option)} has no effect: {why}.", fix))
        if problems:
            raise InvalidInput.of(problems)


def _matching(wanted: str, names: list[str]) -> str | None:
    if wanted in names:
        return wanted
    key = letters(wanted)
    return next((name for name in names if key and letters(name) == key), None)
