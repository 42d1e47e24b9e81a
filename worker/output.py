"""What a process prints, read as it comes, with secrets masked, and kept within a bound."""

import codecs
import os
import threading
from collections.abc import Callable
from typing import IO

from critlab.worker.masking import Mask, secret_values

KEPT_BYTES = 256_000  # more than a run's log holds


class Output:
    def __init__(self, stream: IO[bytes], listener: Callable[[bytes], None] | None = None) -> None:
        """The `listener` gets all of it, in another thread, and then an empty block."""
        self.total_bytes = 0
        self._listener = listener
        self._unread = bytearray()
        self._lock = threading.Lock()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._reader = threading.Thread(target=self._follow, args=[stream], daemon=True)
        self._reader.start()

    def take(self) -> str:
        """What came since the last call, or the end of that."""
        with self._lock:
            data, self._unread = self._unread, bytearray()
        return self._decoder.decode(data)

    def finish(self) -> None:
        """Wait for the rest, once the writers have ended."""
        self._reader.join(5)

    def _follow(self, stream: IO[bytes]) -> None:
        mask = Mask(secret_values(os.environ))
        with stream:
            while True:
                data = os.read(stream.fileno(), KEPT_BYTES)
                if self._listener:
                    self._listener(data)
                with self._lock:
                    self._unread += mask.feed(data)
                    del self._unread[:-KEPT_BYTES]
                    self.total_bytes += len(data)
                if not data:
                    return
