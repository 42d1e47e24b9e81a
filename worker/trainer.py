"""The trainer process: `python -m critlab.worker.trainer RECORD_FD`.

Its input is a Job, and then the id of each run that should stop. Records leave on a descriptor
of their own, out of reach of whatever native code prints. When its input closes, it exits.
"""

import faulthandler
import logging
import os
import signal
import sys
import threading

from critlab.records import Job, Record


def main() -> None:
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # the supervisor asks where a hung trainer stands
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    records = os.fdopen(descriptor, "w")
    # Not sys.stdin, which a task may read, and which a new process of multiprocessing closes.
    commands = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    job = Job.model_validate_json(commands.readline())
    stop: set[str] = set()
    signal.signal(signal.SIGTERM, lambda *_: stop.update(each.run for each in job.runs))

    def listen() -> None:
        for line in commands:
            stop.add(line.strip())
        os._exit(1)

    def emit(record: Record) -> None:
        print(record.model_dump_json(), file=records, flush=True)

    threading.Thread(target=listen, daemon=True).start()
    from critlab.agents.training import train  # slow, so only once the signals are in hand

    train(job, emit, stop)


if __name__ == "__main__":
    main()
