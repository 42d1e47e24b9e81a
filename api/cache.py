"""Answers that many dashboards ask for each second are computed once for all of them."""

import hashlib
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import anyio
from fastapi import Request, Response

from critlab.api.responses import JSON, encoded
from critlab.settings import VERSION

CACHE_BYTES = 32 * 2**20
ENTRIES = 256
COOLDOWN_FACTOR = 10  # times the CPU time that an answer took
MAX_COOLDOWN = 0.5  # seconds


@dataclass
class _Entry:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    checked_at: float = 0.0
    cooldown_until: float = 0.0
    tag: str = ""
    body: bytes = b""


class Cache:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    async def answer(
        self,
        request: Request,
        state: Callable[[], object],
        compute: Callable[[], Any],
        max_cooldown: float = MAX_COOLDOWN,
    ) -> Response:
        """`state` is cheap, and changes whenever the result of `compute` would.

        An answer is never stale: it rests on a look at the state that began after its request
        came in. Requests that wait together share one look.

        Where requests and points both keep coming, an answer would be computed without a pause,
        and leave no time to store the points. So one that others have queued for takes a rest.
        """
        arrived, key = time.monotonic(), f"{request.scope['path']}?{request.url.query}"
        entry = self._entries.setdefault(key, _Entry())
        self._entries.move_to_end(key)

        def refresh() -> float:
            began, spent = time.monotonic(), time.thread_time()
            digest = hashlib.sha256(ascii((VERSION, key, state())).encode()).hexdigest()
            if (tag := f'"{digest[:32]}"') != entry.tag:
                entry.body, entry.tag = encoded(compute()), tag
            entry.checked_at = began
            return time.thread_time() - spent

        async with entry.lock:
            if entry.checked_at < arrived:
                await anyio.sleep(max(0, entry.cooldown_until - time.monotonic()))
                cost = await anyio.to_thread.run_sync(refresh)
                if entry.lock.statistics().tasks_waiting:
                    entry.cooldown_until = time.monotonic() + min(
                        COOLDOWN_FACTOR * cost, max_cooldown
                    )
                self._trim()
            tag, body = entry.tag, entry.body
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers={"ETag": tag})
        return Response(body, headers={"ETag": tag}, media_type=JSON)

    def _trim(self) -> None:
        size = sum(len(entry.body) for entry in self._entries.values())
        while len(self._entries) > 1 and (size > CACHE_BYTES or len(self._entries) > ENTRIES):
            size -= len(self._entries.popitem(last=False)[1].body)
