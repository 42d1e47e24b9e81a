"""How a study's arms gain and lose cells. A cell is one seed of one task. All of it is pure."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from critlab.spec.expansion import ArmSpec
from critlab.spec.tasks import Entry
from critlab.store import arms as arm_store
from critlab.store.arms import ArmRecord, Cells, joined, without
from critlab.studies import tasks


def tasks_of(arms: Iterable[ArmRecord]) -> list[str]:
    return list(dict.fromkeys(env for arm in arms for env in arm.final_cells()))


def seeds_of(arms: Iterable[ArmRecord]) -> list[int]:
    """A deleted run's seed is still one of them."""
    by_task = (seeds for arm in arms for seeds in arm.final_cells().values())
    return list(dict.fromkeys(itertools.chain(*by_task)))


def unused_seeds(arms: Iterable[ArmRecord], count: int) -> list[int]:
    taken = {seed for arm in arms for seeds in arm.cells.values() for seed in seeds}
    return list(itertools.islice((seed for seed in itertools.count() if seed not in taken), count))


class Draft:
    """A study's arms, while a request adds to them."""

    def __init__(self, study: str, arms: Sequence[ArmRecord]) -> None:
        self._study = study
        self._arms = {arm.id: arm for arm in arms}
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for arm in arms:
            self._by_key[arm.key].append(arm.id)
        self._earlier_code = {_key_of_any_code(a): a for a in arms if not a.external and a.wanted()}
        self.longer: dict[tuple[str, str], int] = {}  # the new total of runs, by arm and task
        self.notices: list[str] = []

    @property
    def arms(self) -> list[ArmRecord]:
        return list(self._arms.values())

    def named_apart(self, entries: Sequence[Entry]) -> list[Entry]:
        """A task that has changed since the study last had it gets a name of its own."""
        named, notices = tasks.named_apart(entries, self.arms)
        for notice in notices:
            self._add_notice(notice)
        return named

    def include(self, wanted: ArmSpec, seeds: list[int], restore: bool) -> None:
        """`restore` brings back what was deleted."""
        specs, spec = wanted.on_tasks, wanted.spec
        new = arm_store.new(self._study, specs[0].method, spec, search=wanted.search)
        arm = self._find(new) or self._start(new)
        if arm.cells and not arm.wanted() and not restore:
            return self._add_notice(
                f"{arm.method} was removed. Submit a spec with it to bring it back."
            )
        cells = {each.env: seeds for each in specs}
        spec = tasks.merged(arm.spec, spec, arm.cells, cells)
        for env in arm.cells:
            if (total := tasks.length_on(spec, env)) > tasks.length_on(arm.spec, env):
                self.longer[arm.id, env] = total
        self._arms[arm.id] = arm._replace(
            spec=spec,
            cells=joined(arm.cells, cells),
            deleted=without(arm.deleted, cells) if restore else arm.deleted,
        )
        return None

    def widen(self, arm: ArmRecord, cells: Cells, named: bool = False) -> None:
        """What was deleted stays so, which is said if the request `named` those seeds."""
        if gone := without(cells, without(cells, arm.deleted)) if named else {}:
            seeds = ", ".join(map(str, sorted({s for each in gone.values() for s in each})[:20]))
            self._add_notice(
                f"Seed {seeds} of {arm.method} was deleted. Submit a spec with it to bring it back."
            )
        self._arms[arm.id] = arm._replace(cells=joined(arm.cells, cells))

    def add_seeds(self, seeds: int | list[int]) -> None:
        """These seeds, or as many as make this count, for every arm on each of its tasks."""
        if isinstance(seeds, int):
            self.top_up({(arm.id, env): seeds for arm in self.arms for env in arm.final_cells()})
            return
        for arm in self.arms:
            self.widen(arm, dict.fromkeys(arm.final_cells(), seeds), named=True)

    def top_up(self, counts: Mapping[tuple[str, str], int]) -> None:
        """By arm and task. Seeds that other arms have come first, then the lowest unused ones."""
        pool = seeds_of(self.arms) + unused_seeds(self.arms, max(counts.values(), default=0))
        for (key, env), count in counts.items():
            arm = self._arms[key]
            taken, lacking = set(arm.cells[env]), count - len(arm.final_cells()[env])
            more = itertools.islice((seed for seed in pool if seed not in taken), max(lacking, 0))
            self.widen(arm, {env: list(more)})

    def _find(self, new: ArmRecord) -> ArmRecord | None:
        total, alike = new.lengths[0], [self._arms[arm] for arm in self._by_key[new.key]]
        fitting = [arm for arm in alike if total in arm.lengths]
        return min(fitting, key=lambda arm: arm.lengths.index(total), default=None)

    def _start(self, arm: ArmRecord) -> ArmRecord:
        self._by_key[arm.key].append(arm.id)
        earlier = self._earlier_code.get(_key_of_any_code(arm))
        if earlier and earlier.spec.get("code") != arm.spec.get("code"):
            self._add_notice(
                f"The code of {arm.method} has changed, so it starts a new arm. To add seeds to "
                f"the earlier one instead, give `code: {earlier.spec.get('code')}`."
            )
        return arm

    def _add_notice(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def _key_of_any_code(arm: ArmRecord) -> str:
    return arm._replace(spec=arm.spec | {"code": None}).key
