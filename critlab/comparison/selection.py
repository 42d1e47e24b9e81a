"""The runs under comparison, be they a study or picked by hand, as the database has them."""

import functools
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection

from critlab.analysis.searches import Search
from critlab.analysis.settled import Settling
from critlab.errors import InvalidInput, NotFound
from critlab.schemas.runs import Run
from critlab.series import Series
from critlab.store import metrics, runs, studies, workers
from critlab.store.database import Database
from critlab.store.tables import runs as table
from critlab.studies.progress import searches_of, settling_of
from critlab.studies.views import run_views


class Selection:
    """Made for one request. Each part is read at most once, and only if it is needed."""

    def __init__(
        self, database: Database, which: str | Sequence[str], include: Sequence[str] = ()
    ) -> None:
        """`which` is a study's name or id, or the ids of runs. `include` names more studies."""
        if include and not isinstance(which, str):
            fix = "Open a study, and include the others there."
            raise InvalidInput("Picked runs cannot include a study.", fix, field="include")
        self._database, self._which = database, which
        self._others = [Selection(database, study) for study in include]
        self._points: dict[str, dict[str, Series]] = {}
        self.is_study = isinstance(which, str)

    def state(self) -> object:
        """Cheap to read, and different whenever anything that is shown would be."""
        with self._database.read() as connection:
            alive = [(w.name, w.problem) for w in workers.known(connection) if w.alive]
            study = studies.get(connection, self._which) if isinstance(self._which, str) else None
            revisions = runs.revisions(connection, self._condition(connection))
        return revisions, alive, study, [other.state() for other in self._others]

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
        if not self.is_study and (gone := set(self._which) - {run.id for run in found}):
            raise NotFound(f"There is no run {min(gone)!r}.", "It may have been deleted.")
        return found

    @functools.cached_property
    def searches(self) -> list[Search]:
        with self._database.read() as connection:
            return searches_of(connection, self._which) if isinstance(self._which, str) else []

    @functools.cached_property
    def settling(self) -> Settling | None:
        with self._database.read() as connection:
            return settling_of(connection, self._which) if isinstance(self._which, str) else None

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

    def _condition(self, connection: Connection) -> ColumnElement[bool]:
        if isinstance(self._which, str):
            return studies.members(studies.get(connection, self._which).id)
        return table.c.id.in_(self._which)
