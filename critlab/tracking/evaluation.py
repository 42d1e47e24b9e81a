"""`critlab.evaluate`.

The task runs in a process of the worker's Python, so it is the very simulator that the built-in
methods meet, whatever versions the script pins. Only the script's function runs here.
"""

from __future__ import annotations

import functools
import json
import math
import os
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from critlab.errors import InvalidInput
from critlab.tracking import points
from critlab.tracking.channel import Channel
from critlab.tracking.variables import RUN

_PLAYER = "critlab.agents.player_process"


def evaluate(
    act: Callable[[Any], Any],
    step: int,
    *,
    reset: Callable[[], Any] | None = None,
    seed: int | None = None,
) -> float:
    """Play the run's evaluation episodes, log their scores at `step`, and give the mean return.

    `act` takes one observation, as the task gives it, and gives one action. `reset` is called
    before each episode. Outside a run nothing is played, and the result is NaN.
    """
    if not (points.is_in_a_run() and RUN in os.environ):
        points.notify("critlab.evaluate does nothing outside a run.", about="evaluate")
        return math.nan
    seeds = json.loads(os.environ[RUN])["seeds"]
    if len(seeds) > 1 and seed not in seeds:
        raise InvalidInput(f"This process trains the seeds {seeds}.", "Say which, with `seed=`.")
    channel = _player(os.getpid())
    try:
        channel.send(int(seed) if seed is not None and seed in seeds else seeds[0])
        while (message := channel.receive())[0] in ("act", "reset"):
            if message[0] == "act":
                channel.send(act(message[1]))
            elif reset:
                reset()
        if message[0] == "error":
            raise InvalidInput(f"critlab.evaluate cannot play the task: {message[1]}")
    except BaseException:
        _player.cache_clear()
        channel.close()
        raise
    _, scores, episodes = message
    points.record(scores, step, seed, eval_episodes=episodes)
    return float(scores["eval/return"])


@functools.cache
def _player(_process: int) -> Channel:
    """Each process has its own. It ends when its input closes."""
    run = json.loads(os.environ[RUN])
    # The script's own modules must not hide the worker's packages from it.
    environment = {k: v for k, v in os.environ.items() if k != "CRITLAB_SNAPSHOT"}
    if "python_path" in run:
        environment["PYTHONPATH"] = run["python_path"]
    pipe = subprocess.PIPE
    command = [run["python"], "-P", "-m", _PLAYER]
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
    assert process.stdin
    assert process.stdout
    threading.Thread(target=process.wait, daemon=True).start()
    return Channel(process.stdout, process.stdin)
