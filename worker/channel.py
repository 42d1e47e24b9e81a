"""The other end of a `JobProcess`: `python -m MODULE RECORD_FD`, or a fork that is like it.

Its input is a Job, and then lines of runs that should stop. Records leave on a descriptor
of their own, out of reach of whatever native code prints. When its input closes, the worker is
dead, and so it ends too, with all that it has started.
"""

import faulthandler
import logging
import os
import shutil
import signal
import sys
import threading

from critlab.records import Emit, Job, Record
from critlab.worker.tree import ProcessTree

STAGE = "CRITLAB_STAGE"  # the folder that stands in for the artifact store, if one does


def connect() -> tuple[Job, Emit, set[str]]:
    """The job, where its records go, and the runs that have been told to stop."""
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # the supervisor asks where a hung trainer stands
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    records = os.fdopen(descriptor, "w", encoding="utf-8")
    # Not sys.stdin, which a task may read, and which a new process of multiprocessing closes.
    commands = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    job = Job.model_validate_json(commands.readline())
    stop: set[str] = set()
    signal.signal(signal.SIGTERM, lambda *_: stop.update(each.run for each in job.runs))

    def leave() -> None:
        ProcessTree(os.getpid(), job.workspace).kill()
        for folder in filter(None, [job.workspace, os.environ.get(STAGE)]):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    def listen() -> None:
        for line in commands:
            stop.update(line.split())
        leave()

    def emit(record: Record) -> None:
        try:
            print(record.model_dump_json(), file=records, flush=True)
        except BrokenPipeError:
            leave()

    threading.Thread(target=listen, daemon=True).start()
    return job, emit, stop
