"""The process in which `critlab.evaluate` plays a task. Its script gives each action."""

import contextlib
import json
import os
import signal
from typing import Any

from critlab.agents.envs.task import load_modules
from critlab.agents.evaluation import Player
from critlab.errors import CritlabError
from critlab.spec import RunSpec
from critlab.tracking.channel import Channel
from critlab.tracking.variables import RUN


def serve(channel: Channel) -> None:
    """For each seed that it is sent, until its input closes."""
    run, episodes = json.loads(os.environ[RUN]), 0

    def act(observation: Any) -> Any:
        channel.send(("act", observation))
        return channel.receive()

    def reset() -> None:
        nonlocal episodes
        episodes += 1
        channel.send(("reset",))

    seed = channel.receive()
    try:
        load_modules(run["env_modules"])
        player = Player(RunSpec.stored(run["spec"]), run["task_folder"] or run["folder"])
        with contextlib.closing(player):
            while True:
                channel.send(("scores", player.play(seed, act, reset), episodes))
                seed, episodes = channel.receive(), 0
    except CritlabError as error:
        channel.send(("error", str(error)))


if __name__ == "__main__":
    # It ends with its script, which may still evaluate after it has been told to end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with open(os.dup(0), "rb") as incoming, open(os.dup(1), "wb") as outgoing:
        os.dup2(2, 1)  # what the task prints must stay out of the channel
        with contextlib.suppress(EOFError, BrokenPipeError):
            serve(Channel(incoming, outgoing))
