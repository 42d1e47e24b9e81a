"""How a study's arms gain and lose cells. A cell is one seed of one task. All of it is pure."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from critlab.spec import RunSpec
from critlab.spec.arms import arm_key
from critlab.store import arms as arm_store
from critlab.store.arms import ArmRecord, Cells, joined, without


def tasks_of(arms: Iterable[ArmRecord]) -> list[str]:
    return list(dict.fromkeys(env for arm in arms for env in arm.wanted()))


def seeds_of(arms: Iterable[ArmRecord]) -> list[int]:
    """A deleted run's seed is still one of them."""
    return list(dict.fromkeys(s for arm in arms for env in arm.wanted() for s in arm.cells[env]))


def unused_seeds(used: Iterable[int], count: int) -> list[int]:
    taken = set(used)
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
        self.longer: dict[str, int] = {}  # arms whose runs are to be extended, with the new total
        self.notices: list[str] = []

    @property
    def arms(self) -> list[ArmRecord]:
        return list(self._arms.values())

    def include(self, specs: Sequence[RunSpec], seeds: list[int], restore: bool) -> None:
        """One arm, given as its spec on each task. `restore` brings back what was deleted."""
        spec = specs[0].model_dump(exclude={"env", "seed"})
        arm = self._find(specs[0].method, spec) or self._start(specs[0].method, spec)
        if arm.cells and not arm.wanted() and not restore:
            return self._tell(f"{arm.method} was removed. Submit a spec with it to bring it back.")
        total = max(spec["total_steps"], arm.spec["total_steps"])
        if total > arm.spec["total_steps"]:  # some of its runs have been extended that far
            self.longer[arm.id] = total
        cells = {each.env: seeds for each in specs}
        self._arms[arm.id] = arm._replace(
            spec=spec | {"total_steps": total},
            cells=joined(arm.cells, cells),
            deleted=without(arm.deleted, cells) if restore else arm.deleted,
        )
        return None

    def widen(self, arm: ArmRecord, cells: Cells) -> None:
        """What was deleted stays so."""
        self._arms[arm.id] = arm._replace(cells=joined(arm.cells, cells))

    def add_seeds(self, seeds: int | list[int]) -> None:
        """These seeds, or as many as make this count, for every arm on each of its tasks."""
        known = seeds_of(self.arms)
        pool = seeds if isinstance(seeds, list) else known + unused_seeds(known, seeds)
        for arm in self.arms:
            cells = joined(arm.cells, dict.fromkeys(arm.wanted(), pool))
            if isinstance(seeds, int):
                cells = {env: found[:seeds] for env, found in cells.items()}
            self.widen(arm, cells)

    def _find(self, method: str, spec: dict[str, Any]) -> ArmRecord | None:
        total = spec["total_steps"]
        alike = [self._arms[arm] for arm in self._by_key[arm_key(method, spec)]]
        fitting = [arm for arm in alike if total in arm.lengths]
        return min(fitting, key=lambda arm: arm.lengths.index(total), default=None)

    def _start(self, method: str, spec: dict[str, Any]) -> ArmRecord:
        arm = arm_store.new(self._study, method, spec)
        self._by_key[arm.key].append(arm.id)
        earlier = self._earlier_code.get(_key_of_any_code(arm))
        if earlier and earlier.spec.get("code") != spec.get("code"):
            self._tell(
                f"The code of {method} has changed, so it starts a new arm. To add seeds to the "
                f"earlier one instead, give `code: {earlier.spec.get('code')}`."
            )
        return arm

    def _tell(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def _key_of_any_code(arm: ArmRecord) -> str:
    return arm_key(arm.method, arm.spec | {"code": None})
