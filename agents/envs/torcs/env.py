"""`critlab/Torcs-v0`. docs/torcs.md describes the sensors, the reward and the options."""

import bisect
import logging
import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from critlab.agents.envs.torcs.binding import COMMAND, DRIVE, RESET
from critlab.agents.envs.torcs.edges import RANGE, Edges
from critlab.agents.envs.torcs.install import installation
from critlab.agents.envs.torcs.simulator import Car, Simulator, SimulatorDied
from critlab.policy import Array

log = logging.getLogger(__name__)

_RIGHT_RAYS = [0.5, 1, 1.7, 2.5, 4, 7, 12, 19, 45]
RAYS = np.radians([*(-ray for ray in reversed(_RIGHT_RAYS)), 0, *_RIGHT_RAYS])  # left to right
GEAR_SPEEDS = (50, 80, 110, 140, 170)
KMH = 3.6
GRACE_STEPS, STUCK_SPEED = 500, 5.0


class TorcsEnv(gymnasium.Env[Array, Array]):
    def __init__(
        self, track: str = "g-track-1", end_off_track: bool = True, end_when_stuck: bool = True
    ) -> None:
        self.observation_space = Box(-np.inf, np.inf, (29,), np.float32)
        self.action_space = Box(np.array([-1, 0, 0], np.float32), np.ones(3, np.float32))
        self.end_off_track, self.end_when_stuck = end_off_track, end_when_stuck
        self._torcs = installation()
        self._track = self._torcs.track(track)
        self.simulator = Simulator(self._torcs, self._track)
        self.edges = Edges(self.simulator.segments)
        self._commands: list[bytes] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        # The physics has no randomness of its own.
        offset, yaw = self.np_random.uniform(-1, 1), self.np_random.uniform(-0.05, 0.05)
        self._commands = []
        self.car = self._send(COMMAND.pack(RESET, offset, yaw, 0, 0))
        return self._observation(), self._info()

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        before = self.car
        gear = 1 + bisect.bisect(GEAR_SPEEDS, before.speed_x * KMH)
        try:
            self.car = car = self._send(COMMAND.pack(DRIVE, *action, gear))
        except SimulatorDied:
            log.warning("TORCS dies at this point of the episode every time; ending the episode.")
            return self._observation(), 0.0, False, True, self._info()
        speed, angle, position = car.speed_x * KMH, _angle(car), _position(car)
        progress = speed * math.cos(angle)
        reward = progress - abs(speed * math.sin(angle)) - speed * abs(position)
        stuck = len(self._commands) > GRACE_STEPS and progress < STUCK_SPEED
        failed = math.cos(angle) < 0 or (self.end_off_track and abs(position) > 1)
        # Being stuck depends on the clock, which the sensors do not show: that is a truncation.
        truncated = self.end_when_stuck and stuck
        reward = -1.0 if car.damage > before.damage else reward
        return self._observation(), reward, failed, truncated, self._info()

    def close(self) -> None:
        self.simulator.close()

    def _send(self, command: bytes) -> Car:
        self._commands.append(command)
        try:
            return self.simulator.send(command)
        except SimulatorDied:
            log.warning("The TORCS simulator died; replaying the episode in a new one.")
            self.simulator.close()
            self.simulator = Simulator(self._torcs, self._track)
            return [self.simulator.send(each) for each in self._commands][-1]

    def _observation(self) -> Array:
        car = self.car
        position = _position(car)
        observation = np.full(29, -1, np.float32)
        observation[0] = _angle(car) / math.pi
        if abs(position) <= 1:
            observation[1:20] = (
                self.edges.ranges(car.x, car.y, car.distance, car.yaw - RAYS) / RANGE
            )
        observation[20:] = (
            position,
            *(speed * KMH / 300 for speed in (car.speed_x, car.speed_y, car.speed_z)),
            *(spin / 100 for spin in (car.spin_0, car.spin_1, car.spin_2, car.spin_3)),
            car.engine / 1000,
        )
        return observation

    def _info(self) -> dict[str, Any]:
        return {"distance": self.car.distance, "damage": self.car.damage}


def _angle(car: Car) -> float:
    return math.remainder(car.heading - car.yaw, math.tau)


def _position(car: Car) -> float:
    return 2 * car.to_middle / car.track_width


def scripted_driver(observation: Array) -> Array:
    """A yardstick: steer for the middle of the track, and slow down as the road ahead shortens."""
    angle, ahead = observation[0] * math.pi, observation[10] * RANGE
    position, speed = observation[20], observation[21] * 300
    wanted = min(60 + 0.6 * max(ahead, 0), 150)
    steer = np.clip(3 * angle - 0.4 * position, -1, 1)
    throttle, brake = np.clip((wanted - speed) / 10, 0, 0.7), np.clip((speed - wanted) / 40, 0, 0.5)
    return np.array([steer, throttle, brake], np.float32)
