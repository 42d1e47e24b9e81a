"""Loads the trainer's libraries once, and forks a trainer for each request on its input.

A request is a job's three pipes, and a line with its environment. The answers are the trainer's
process id and, when that has ended, its exit status.
"""

import contextlib
import json
import os
import signal
import socket
import sys

from critlab import loading
from critlab.records import package_versions
from critlab.worker import trainer


def serve(worker: socket.socket) -> bool:
    """Returns True in each child, and False in the parent once the worker has gone."""
    while pipes := socket.recv_fds(worker, 1, 3)[1]:
        with worker.makefile("rb") as lines:
            environment = json.loads(lines.readline())
        if not (child := os.fork()):
            worker.detach()
            _stand_alone(pipes, environment)
            return True
        for pipe in pipes:
            os.close(pipe)
        worker.sendall(b"%d\n" % child)
        worker.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    return False


def _stand_alone(pipes: list[int], environment: dict[str, str]) -> None:
    """Become what a trainer that was started by itself would be."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    commands, output, records = pipes
    for pipe, stream in ((commands, 0), (output, 1), (output, 2)):
        os.dup2(pipe, stream)
    os.close(commands)
    os.close(output)
    sys.argv[1:] = [str(records)]
    os.environ.clear()
    os.environ.update(environment)


def _load() -> None:
    import numpy as np
    import torch

    import critlab.agents.training  # noqa: F401

    package_versions()  # of what is now loaded, whatever is installed later
    # Or a task that draws from a global generator as it is made would draw alike in every run.
    os.register_at_fork(after_in_child=np.random.seed)
    os.register_at_fork(after_in_child=torch.default_generator.seed)


def main() -> None:
    # Slurm signals every process of a job, and this one must see its child checkpoint and end.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A child meets the same error again, and there it reaches the run's log.
    with loading.without_gc(), contextlib.suppress(Exception):
        _load()
    try:
        is_child = serve(socket.socket(fileno=0))
    except (ConnectionError, json.JSONDecodeError):  # the worker has died
        return
    if is_child:
        trainer.main()


if __name__ == "__main__":
    main()
