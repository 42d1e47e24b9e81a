"""A server's own CPU time, which other work on the machine disturbs less than it does the clock."""

from collections.abc import Callable

import psutil

from tests.servers import Process

_LONG_ENOUGH = 0.3  # seconds; the kernel counts in hundredths


def cpu_seconds(server: Process, request: Callable[[], object]) -> float:
    """What one request costs the server and its children."""
    root = psutil.Process(server.popen.pid)
    processes = [root, *root.children(recursive=True)]

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before, requests = used(), 0
    while (spent := used() - before) < _LONG_ENOUGH:
        request()
        requests += 1
    return spent / requests
