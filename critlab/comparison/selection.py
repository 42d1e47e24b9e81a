"""The runs under comparison, be they a study or picked by hand, as the database has them."""

import functools
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, select, tuple_

from critlab.analysis.searches import Search
from critlab.analysis.sequential import Design
from critlab.analysis.settled import Settling
from critlab.errors import InvalidInput, NotFound
from critlab.schemas.history import Event
from critlab.schemas.runs import Run
from critlab.series import Series
from critlab.spec.objective import Objective
from critlab.spec.search import trial_budget
from critlab.store import arms, history, metrics, plans, runs, studies, workers
from critlab.store.database import Database
from critlab.store.studies import StudyRecord
from critlab.store.tables import run_files
from critlab.store.tables import runs as table
from critlab.store.tables import studies as study_table
from critlab.studies.events import event, past_seed, scored_metrics
from critlab.studies.objectives import stated
from critlab.studies.planners.tune import tried
from critlab.studies.views import run_views


class Selection:
    """Made for one request. Each part is read at most once, and only if it is needed."""

    def __init__(
        self,
        database: Database,
        which: str | Sequence[str],
        include: Sequence[str] = (),
        lenient: bool = False,
    ) -> None:
        """`which` is a study's name or id, or the ids of runs. `include` names more studies.

        With `lenient`, an included study or a picked run that is gone is done without.
        """
        if include and not isinstance(which, str):
            fix = "Open a study, and include the others there."
            raise InvalidInput("Picked runs cannot include a study.", fix, field="include")
        self._database, self._which = database, which
        self._include, self._lenient = include, lenient
        self._points: dict[str, dict[str, Series]] = {}
        self.is_study = isinstance(which, str)

    @functools.cached_property
    def missing(self) -> list[str]:
        """The studies or runs that were asked for, and are gone."""
        if not self.is_study:
            return sorted(set(self._which) - {run.id for run in self.runs})
        with self._database.read() as connection:
            finds = (studies.find, studies.once_named)
            return [key for key in self._include if not any(f(connection, key) for f in finds)]

    @functools.cached_property
    def _others(self) -> list["Selection"]:
        gone = self.missing if self._lenient and self._include else []
        return [Selection(self._database, study) for study in self._include if study not in gone]

    def state(self) -> object:
        """Cheap to read, and different whenever anything that is shown would be."""
        with self._database.read() as connection:
            alive = [(w.name, w.problem) for w in workers.known(connection) if w.alive]
            its_studies = self._studies(connection)
            revisions = runs.revisions(connection, self._condition(connection))
            events = [history.count(connection, each.id) for each in its_studies]
        return revisions, alive, events, its_studies, [other.state() for other in self._others]

    @functools.cached_property
    def included(self) -> list["Selection"]:
        """Each study once, be it named by its name or by its id."""
        by_name = {other.title: other for other in self._others}
        return [other for name, other in by_name.items() if name != self.title]

    @functools.cached_property
    def title(self) -> str:
        if not isinstance(self._which, str):
            return "comparison"
        with self._database.read() as connection:
            return studies.get(connection, self._which).name

    @functools.cached_property
    def runs(self) -> list[Run]:
        with self._database.read() as connection:
            found = run_views(connection, runs.find(connection, self._condition(connection)))
        gone = set() if self.is_study else set(self._which) - {run.id for run in found}
        if gone and not (self._lenient and found):
            raise NotFound(f"There is no run {min(gone)!r}.", "It may have been deleted.")
        return found

    @functools.cached_property
    def objective(self) -> Objective:
        """As it was stated. Runs that were picked have their studies', if those agree."""
        with self._database.read() as connection:
            found = {stated(study) for study in self._studies(connection)}
        return found.pop() if len(found) == 1 else Objective()

    @functools.cached_property
    def history(self) -> list[Event]:
        with self._database.read() as connection:
            its_studies = self._studies(connection)
            events = [
                past for each in its_studies for past in history.of_study(connection, each.id)
            ]
            return events if self.is_study else events + self._passed_over(connection)

    @functools.cached_property
    def searches(self) -> list[Search]:
        if not isinstance(self._which, str):
            return []
        with self._database.read() as connection:
            study = studies.get(connection, self._which).id
            stored = plans.trials_of(connection, study)
            return [
                Search(
                    arm.method, trial_budget(arm.search, tried(trials)), trials, arm.search["space"]
                )
                for arm in (arms.of_study(connection, study) if stored else ())
                if arm.search
                for trials in plans.searches_of(arm, stored)
            ]

    @functools.cached_property
    def settling(self) -> Settling | None:
        with self._database.read() as connection:
            if not (self.is_study and (study := self._studies(connection)[0]).settle):
                return None
            order = [arm.id for arm in arms.of_study(connection, study.id)]
            looks = plans.last_looks(connection, study.id)
        return Settling(Design(**study.settle or {}), order, looks, study.planning)

    def points(self, metric: str) -> dict[str, Series]:
        if metric not in self._points:
            ids = [run.id for run in self.runs if metric in run.metrics]
            with self._database.read() as connection:
                self._points[metric] = metrics.read(connection, ids, metric)
        return self._points[metric]

    def points_of_run(self, run: str, names: Sequence[str]) -> dict[str, Series]:
        """No connection is held between runs, while a download takes its time."""
        with self._database.read() as connection:
            return metrics.read_run(connection, run, names)

    def files(self, ids: Sequence[str], prefix: str) -> dict[str, list[tuple[str, int]]]:
        query = select(*run_files.c["run_id", "path", "bytes"]).where(run_files.c.run_id.in_(ids))
        found = defaultdict(list)
        with self._database.read() as connection:
            for run, path, size in connection.execute(
                query.where(run_files.c.path.startswith(prefix))
            ):
                found[run].append((path, size))
        return found

    def _studies(self, connection: Connection) -> list[StudyRecord]:
        if isinstance(self._which, str):
            return [studies.get(connection, self._which)]
        theirs = select(table.c.study_id).where(self._condition(connection))
        return studies.matching(connection, study_table.c.id.in_(theirs))

    def _passed_over(self, connection: Connection) -> list[Event]:
        """Picking some seeds of a group is as good as deleting the others."""
        groups = {(run.arm, run.env) for run in self.runs if run.arm and run.stage == "final"}
        others = tuple_(table.c.arm_id, table.c.env).in_(groups) & ~self._condition(connection)
        names = scored_metrics(self.objective)
        seeds = [
            past_seed(
                row,
                row.method,
                "not picked",
                metrics.read_run(connection, row.id, names),
                self.objective,
            )
            for row in runs.find(connection, others, table.c.stage == "final")
        ]
        return [event("deleted", "", seeds=seeds)] if seeds else []

    def _condition(self, connection: Connection) -> ColumnElement[bool]:
        if isinstance(self._which, str):
            return studies.members(studies.get(connection, self._which).id)
        return table.c.id.in_(self._which)
