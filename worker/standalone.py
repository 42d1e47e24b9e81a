"""A worker with no database and no broker: `critlab worker --url`."""

import logging
import os
import signal

from critlab.settings import Settings
from critlab.worker.node import Limits, Node
from critlab.worker.remote import HttpCoordinator, take_token
from critlab.worker.resources import probe

log = logging.getLogger(__name__)


def run_worker(url: str, settings: Settings, slots: int | None, limits: Limits) -> None:
    coordinator = HttpCoordinator(url, take_token())
    was_given_gpus = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_GPUS_ON_NODE")
    if limits.only and limits.only.device != "cuda" and not was_given_gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # not every cluster hides other jobs' cards
    node = Node(settings, coordinator, probe(settings), slots, limits)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: node.stop())
    log.info("Worker %s works for %s.", node.name, coordinator.url)
    node.start()
    while not node.finished.wait(1):  # a signal that reaches another thread wakes nobody
        pass
    if node.error:
        raise node.error
