"""What every route needs, and the types of the parameters that routes share."""

import functools
import logging
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Concatenate, ParamSpec, TypeVar, get_type_hints

from fastapi import Depends, Header, Path, Query, Request
from pydantic import BaseModel
from sqlalchemy import Connection

from critlab import limits
from critlab.api.cache import Cache
from critlab.artifacts import Artifacts
from critlab.caller import Caller
from critlab.schemas.common import TEXT as TEXT
from critlab.settings import Settings
from critlab.store import files, queue, requests, room, tokens
from critlab.store.database import Database
from critlab.studies.operations import code

if TYPE_CHECKING:
    from critlab.dispatch import Broker

log = logging.getLogger(__name__)

P = ParamSpec("P")
Result = TypeVar("Result")
Model = TypeVar("Model", bound=BaseModel)
Operation = Callable[Concatenate[Connection, P], Result]


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        known_folders = functools.partial(files.known_folders, self.database)
        self.artifacts = Artifacts(settings.artifact_root, known_folders=known_folders)
        self.cache = Cache()

    @functools.cached_property
    def broker(self) -> "Broker":
        from critlab.dispatch import Broker  # Celery is slow to load, and no first page needs it

        return Broker(self.settings)

    @functools.cached_property
    def cookie_name(self) -> str:
        """Its own, since a browser shares cookies among the ports of a host."""
        return f"critlab_session_{self.read(tokens.installation_id)}"

    def read(self, operation: Operation[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
        with self.database.read() as connection:
            return operation(connection, *args, **kwargs)

    def write(self, operation: Operation[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
        """In one transaction: all of it happens, or none."""
        with self.database.write() as connection:
            return operation(connection, *args, **kwargs)

    def free(self, operation: Operation[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
        """As `write`, for a transaction that frees room, and so must work on a full disk."""
        return room.freeing(self.database, lambda: self.write(operation, *args, **kwargs))

    def wake_workers(self) -> None:
        self.broker.wake_for(self.read(queue.newest_devices))

    def remove_files(self, runs: Iterable[str]) -> None:
        for run in runs:
            try:
                self.artifacts.remove_run(run)
            except Exception as error:  # each store has errors of its own
                log.warning("The files of deleted run %s stay: %s", run, error)
        try:
            code.delete_unused(self.database, self.artifacts)
        except Exception as error:  # the next deletion tries again
            log.warning("Snapshots that no run uses stay: %s", error)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


ServiceDep = Annotated[Service, Depends(_service)]
CallerDep = Annotated[Caller, Depends(_caller)]
RunId = Annotated[str, Path(pattern=TEXT, description="The run's id.")]
StudyKey = Annotated[str, Path(pattern=TEXT, description="The study's id or name.")]
Filter = Annotated[str | None, Query(pattern=TEXT, max_length=limits.NAME_LENGTH)]
Limit = Annotated[int, Query(ge=1, le=1000)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        pattern=TEXT,
        max_length=limits.NAME_LENGTH,
        description="A repeat of the request with the same key returns the first result.",
    ),
]


class IdempotentCall:
    """Does an operation for the caller. A repeat with the same key gets the first one's result."""

    def __init__(
        self, service: ServiceDep, caller: CallerDep, idempotency_key: IdempotencyKey = None
    ) -> None:
        self._service, self._caller = service, caller
        self._key = idempotency_key and f"{caller.name}\n{idempotency_key}"

    def __call__(
        self,
        operation: Callable[Concatenate[Connection, Caller, P], Model],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Model:
        request = operation.__module__, operation.__name__, args, kwargs
        kind: type[Model] = get_type_hints(operation)["return"]
        with self._service.database.write() as connection:
            work = functools.partial(operation, connection, self._caller, *args, **kwargs)
            return requests.idempotent(connection, self._key, request, kind, work)


IdempotentDep = Annotated[IdempotentCall, Depends()]
