"""Routes for load balancers and Prometheus."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from critlab import migrations
from critlab.api.service import Service, ServiceDep
from critlab.schemas.catalogue import Health
from critlab.schemas.common import Status
from critlab.settings import VERSION
from critlab.store import runs, workers
from critlab.store.database import has_room

ROOM_SECONDS = 2

router = APIRouter(tags=["operations"])


@router.get("/healthz", responses={503: {"model": Health}})
def check_health(service: ServiceDep, response: Response) -> Health:
    """503 unless the database and the broker both answer, and the disks have room."""
    try:
        with service.database.read() as connection:
            database = migrations.mismatch(connection) is None
    except SQLAlchemyError:
        database = False
    # A Postgres that does not answer would only keep the probe waiting a second time.
    askable = database or service.database.is_sqlite
    disk = not askable or _disks_have_room(service, time.monotonic() // ROOM_SECONDS)
    broker = not service.broker.problem()
    response.status_code = 200 if database and broker and disk else 503
    return Health(database=database, broker=broker, disk=disk, version=VERSION)


@functools.lru_cache(maxsize=1)
def _disks_have_room(service: Service, period: float) -> bool:
    """Once in each period, since the check writes, and anyone may ask for it."""
    folder = Path(service.settings.artifact_root)
    return service.database.has_room() and (not folder.is_dir() or has_room(folder))


class _Gauges(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._service.database.read() as connection:
            counts = runs.census(connection)
            alive = [worker for worker in workers.known(connection) if worker.alive]
        states = GaugeMetricFamily("critlab_runs", "Runs in each state.", labels=["status"])
        for status in get_args(Status):
            states.add_metric([status], sum(n for (s, _), n in counts.items() if s == status))
        depth = GaugeMetricFamily("critlab_queue_depth", "Queued runs.", labels=["device"])
        for device in ("auto", "cpu", "cuda"):
            depth.add_metric([device], counts.get(("queued", device), 0))
        yield from (states, depth)
        yield GaugeMetricFamily("critlab_workers", "Live workers.", len(alive))
        yield GaugeMetricFamily("critlab_slots", "Their slots.", sum(each.slots for each in alive))


@router.get("/metrics", include_in_schema=False)
@router.get("/api/v1/metrics", response_class=Response)  # where a browser sends its cookie
def prometheus_metrics(service: ServiceDep) -> Response:
    """Also at /metrics, where Prometheus looks."""
    return Response(generate_latest(_Gauges(service)), media_type=CONTENT_TYPE_LATEST)
