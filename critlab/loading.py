"""How critlab's own processes load their libraries."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_gc() -> Iterator[None]:
    """For loading what a process keeps until it ends, which the collector then never searches.

    Its searches would take a fifth of the start, and recur for as long as the process lives.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
