"""The pipe to a simulator process."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from critlab.agents.envs.torcs import binding
from critlab.agents.envs.torcs.install import Installation


class SimulatorDied(RuntimeError):
    pass


class Car(NamedTuple):
    """In metres, radians and seconds."""

    x: float
    y: float
    yaw: float
    heading: float
    speed_x: float
    speed_y: float
    speed_z: float
    spin_0: float
    spin_1: float
    spin_2: float
    spin_3: float
    engine: float
    to_middle: float
    track_width: float
    distance: float
    damage: int


class Simulator:
    def __init__(self, torcs: Installation, track: Path) -> None:
        # libtxml exports an old expat. Unless it loads first, a Python that links its own crashes.
        environment = os.environ | {"LD_PRELOAD": str(torcs.libraries / "lib" / "libtxml.so")}
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", binding.__file__, torcs.libraries, torcs.data, track],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # a Ctrl-C is for the parent, whose end ends this too
        )
        assert self.process.stdin
        assert self.process.stdout
        self._commands, self._answers = self.process.stdin, self.process.stdout
        line = self._answers.readline()
        if not line.endswith(b"\n"):
            self.close()
            raise SimulatorDied(f"TORCS did not start (exit status {self.process.returncode}).")
        self.segments: list[dict[str, Any]] = json.loads(line)

    def send(self, command: bytes) -> Car:
        with contextlib.suppress(BrokenPipeError):
            self._commands.write(command)
            self._commands.flush()
        answer = self._answers.read(binding.STATE.size)
        if len(answer) < binding.STATE.size:
            raise SimulatorDied("The TORCS simulator died.")
        return Car(*binding.STATE.unpack(answer))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        with contextlib.suppress(BrokenPipeError):
            self._commands.close()
