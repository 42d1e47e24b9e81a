"""The Celery app, where `celery -A critlab.worker worker` looks for it."""

import logging
import os
import signal
import threading
import warnings
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning

from critlab.coordinator import DirectCoordinator
from critlab.dispatch import CPU_QUEUE, GPU_QUEUE, TASK, Broker
from critlab.settings import load_settings
from critlab.store.database import WORKER_CONNECTIONS, Database
from critlab.studies import reconciler
from critlab.worker.node import Limits, Node
from critlab.worker.resources import probe

log = logging.getLogger(__name__)

PRUNE_SECONDS = 600

settings = load_settings()
database = Database(settings, WORKER_CONNECTIONS)
broker = Broker(settings)
resources = probe(settings)
app = broker.app
app.conf.worker_concurrency = resources.slots_for(None)

_node: Node
_limits = Limits()


class NodeStep(bootsteps.StartStopStep):
    """Celery's concurrency gives the number of slots. Its own thread only passes wake-ups on."""

    def __init__(self, worker: Any, **options: Any) -> None:
        global _node
        super().__init__(worker, **options)
        coordinator = DirectCoordinator(database, settings)
        _node = Node(settings, coordinator, resources, worker.concurrency, _limits)
        worker.concurrency = worker.min_concurrency = 1
        app.amqp.queues.select([CPU_QUEUE, *([GPU_QUEUE] if resources.gpus else [])])

    def start(self, worker: Any) -> None:
        unset = "" if settings.database_url else ", since CRITLAB_DATABASE_URL is not set"
        log.info("This worker uses the database %s%s.", database, unset)
        _node.start()
        reconciler.repeat(_reconcile, reconciler.TICK_SECONDS, _node.shutdown.requested)
        reconciler.repeat(broker.prune, PRUNE_SECONDS, _node.shutdown.requested)
        threading.Thread(target=_end_with_node, daemon=True).start()

    def stop(self, worker: Any) -> None:
        _celery_is_stopping.set()
        _node.stop()
        _node.finished.wait()

    def terminate(self, worker: Any) -> None:
        self.stop(worker)


app.steps["worker"].add(NodeStep)
_celery_is_stopping = threading.Event()
_reconciler = reconciler.Reconciler(database, settings, in_worker=True)


def _reconcile() -> None:
    if _node.is_welcome:  # so the schema is this release's
        _reconciler.tick()


def _end_with_node() -> None:
    _node.finished.wait()
    if not _celery_is_stopping.is_set():
        os.kill(os.getpid(), signal.SIGTERM)


@signals.worker_shutting_down.connect
def _checkpoint_and_hand_back(**_: Any) -> None:
    _celery_is_stopping.set()
    _node.stop()


@app.task(name=TASK)
def train_next() -> None:
    _node.wake()


def run_worker(slots: int | None, limits: Limits | None = None) -> None:
    """`celery worker`, with critlab's own log in place of Celery's."""
    global _limits
    _limits = limits or _limits
    signals.setup_logging.connect(lambda **_: None, weak=False)
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    options.append(f"--concurrency={slots or resources.slots_for(_limits.max_runs)}")
    # Containers often run as root, and the risk that Celery warns of is pickle, which is refused.
    warnings.simplefilter("ignore", SecurityWarning)
    app.start(["--quiet", "worker", *options])
    if _node.error:
        raise _node.error
