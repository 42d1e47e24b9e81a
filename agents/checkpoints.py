"""One run's checkpoints: safetensors files, with the replay buffer in append-only segments."""

import json
from collections import Counter
from typing import Any, NamedTuple

import safetensors.numpy

from critlab.agents.replay import Replay
from critlab.artifacts import Artifacts, DamagedFile, File
from critlab.errors import Conflict
from critlab.policy import Array, Policy, read_safetensors
from critlab.records import Assignment, Checkpoint, Segment

FORMAT = 1
KEPT = 2  # the newest, and one to fall back on
# These bound the memory that saving and loading take.
SEGMENT_ROWS, SEGMENT_BYTES = 100_000, 32 * 2**20


class State(NamedTuple):
    step: int
    arrays: dict[str, Array]
    values: dict[str, Any]
    policies: dict[str, Policy]


class Checkpoints:
    def __init__(self, artifacts: Artifacts, assignment: Assignment) -> None:
        self._artifacts = artifacts
        self._run, self._attempt = assignment.run, assignment.attempt
        self.kept = list(assignment.checkpoints)
        self._written: Counter[str] = Counter()

    def save(self, state: State, replay: Replay, member: int) -> None:
        """Write the state, and the transitions that no earlier segment holds."""
        oldest = state.step - len(replay)
        segments = [s for s in self.kept[-1].segments if s.stop > oldest] if self.kept else []
        rows = max(1, min(SEGMENT_ROWS, SEGMENT_BYTES // replay.bytes_each))
        for start in range(segments[-1].stop if segments else oldest, state.step, rows):
            stop = min(start + rows, state.step)
            data = safetensors.numpy.save(replay.read(member, start, stop))
            segments.append(Segment(start=start, stop=stop, file=self._write(stop, "replay", data)))
        header = {"critlab_checkpoint": json.dumps({"format": FORMAT, **state.values})}
        file = self._write(state.step, "state", safetensors.numpy.save(state.arrays, header))
        policies = self.save_policies(state.step, state.policies)
        checkpoint = Checkpoint(step=state.step, state=file, segments=segments, policies=policies)
        self.kept = [*self.kept, checkpoint][-KEPT:]

    def save_policies(self, step: int, policies: dict[str, Policy]) -> dict[str, File]:
        return {name: self._write(step, name, each.to_bytes()) for name, each in policies.items()}

    def load(self, replay: Replay, member: int) -> tuple[State | None, list[str]]:
        """The newest whole checkpoint, with its transitions put in place, and what was damaged."""
        damage: list[str] = []
        while self.kept:
            try:
                return self._load(self.kept[-1], replay, member), damage
            except DamagedFile as error:
                damage.append(f"The checkpoint at step {self.kept.pop().step:,} is lost: {error}.")
        return None, damage

    def _load(self, checkpoint: Checkpoint, replay: Replay, member: int) -> State:
        arrays, values = read_safetensors(self._read(checkpoint.state), "critlab_checkpoint")
        if values["format"] > FORMAT:
            raise Conflict(
                "A newer critlab wrote this checkpoint.", "Upgrade the worker and retry."
            )
        for segment in checkpoint.segments:
            replay.write(member, segment.start, safetensors.numpy.load(self._read(segment.file)))
        policies = {k: Policy.from_bytes(self._read(v)) for k, v in checkpoint.policies.items()}
        return State(checkpoint.step, arrays, values, policies)

    def _read(self, file: File) -> bytes:
        return self._artifacts.read(self._run, file)

    def _write(self, step: int, name: str, data: bytes) -> File:
        if self.kept:  # or the run's folder would be made afresh where the store was mounted
            self._artifacts.require(self._run)
        stem = f"{self._attempt}-{step}-{name}"
        self._written[stem] += 1  # a file is never rewritten, though a step may be saved twice
        again = f".{self._written[stem]}" if self._written[stem] > 1 else ""
        return self._artifacts.write(self._run, f"{stem}{again}.safetensors", data)
