import itertools
import json
import time

import anyio
from fastapi import Request

from critlab.api import cache

REQUEST = Request({"type": "http", "path": "/p", "query_string": b"", "headers": []})


def test_only_an_answer_that_others_queue_for_rests_and_none_is_stale(monkeypatch):
    rests, clock, answers = [], itertools.count(), cache.Cache()

    async def rest(seconds):
        rests.append(seconds)

    monkeypatch.setattr(cache.anyio, "sleep", rest)
    monkeypatch.setattr(time, "thread_time", itertools.count().__next__)  # each takes a second

    async def ask():
        before = next(clock)
        response = await answers.answer(REQUEST, clock.__next__, clock.__next__, max_cooldown=1e6)
        assert json.loads(response.body) > before

    async def crowd():
        async with anyio.create_task_group() as group:
            for _ in range(20):
                group.start_soon(ask)

    for _ in range(3):
        anyio.run(ask)
    assert rests == [0, 0, 0]
    anyio.run(crowd)
    anyio.run(ask)
    assert 0 < rests[-1] <= cache.COOLDOWN_FACTOR
    assert len(rests) <= 6  # the crowd shared its answers
