"""The Celery app, where `celery -A critlab.worker worker` looks for it."""

import warnings
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning

from critlab.dispatch import TASK, Broker
from critlab.settings import load_settings
from critlab.worker.node import Node
from critlab.worker.resources import probe

settings = load_settings()
broker = Broker(settings)
resources = probe(settings)
app = broker.app
app.conf.worker_concurrency = resources.default_slots

_node: Node


class NodeStep(bootsteps.StartStopStep):
    """Celery's concurrency gives the number of slots, and each slot gets one of its threads."""

    def __init__(self, worker: Any, **options: Any) -> None:
        global _node
        super().__init__(worker, **options)
        _node = Node(settings, broker, resources, worker.concurrency)
        worker.concurrency = worker.min_concurrency = _node.threads
        app.amqp.queues.select(_node.queues)

    def start(self, worker: Any) -> None:
        _node.start()

    def stop(self, worker: Any) -> None:
        _node.stop()

    def terminate(self, worker: Any) -> None:
        _node.stop()


app.steps["worker"].add(NodeStep)


@signals.worker_shutting_down.connect
def _checkpoint_and_hand_back(**_: Any) -> None:
    _node.stopping.set()


@app.task(name=TASK)
def train_next() -> None:
    _node.train_next()


def run_worker(slots: int | None) -> None:
    """`celery worker`, with critlab's own log in place of Celery's."""
    signals.setup_logging.connect(lambda **_: None, weak=False)
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    # Containers often run as root, and the risk that Celery warns of is pickle, which is refused.
    warnings.simplefilter("ignore", SecurityWarning)
    app.start(["--quiet", "worker", *options, *([f"--concurrency={slots}"] if slots else [])])
