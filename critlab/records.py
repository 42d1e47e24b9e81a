"""What passes between a worker and its trainer process: a job in, records out, as JSON lines."""

import functools
import platform
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from critlab.artifacts import Artifacts, File

# Raised when a stored spec or checkpoint gains something that older workers cannot honour.
RUN_FORMAT = 2
# How `critlab.agents.video` exits when the task is at fault, and no other backend would help.
CANNOT_RENDER = 3

Outcome = Literal["succeeded", "failed", "lost", "stopped", "waiting", "crashed"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Segment(Message):
    """Transitions `start` to `stop` of the replay buffer."""

    start: int
    stop: int
    file: File


class Checkpoint(Message):
    step: int
    state: File
    segments: list[Segment]
    policies: dict[str, File]


class Assignment(Message):
    run: str
    attempt: int
    spec: dict[str, Any]
    checkpoints: list[Checkpoint] = []  # oldest first
    step: int = 0  # how far earlier attempts came
    metrics: list[str] = []  # and what they logged

    @property
    def has_code(self) -> bool:
        return "agent" in self.spec or "command" in self.spec


class Job(Message):
    """Runs that differ only in seed, to be trained as one pack."""

    runs: list[Assignment]
    device: str = "cpu"
    threads: int = 1
    artifacts: str | None = None
    artifacts_marked: bool = False
    checkpoint_seconds: float = 300
    env_modules: list[str] = []
    # The rest is for submitted code.
    workspace: str | None = None  # a worker's folder for it, which lasts as long as the attempt
    python: str | None = None
    stall_seconds: float | None = None

    def store(self) -> Artifacts:
        assert self.artifacts
        return Artifacts(self.artifacts, self.artifacts_marked)


class Started(Message):
    """Training goes on from the checkpoint at `step`, or from nothing."""

    kind: Literal["started"] = "started"
    run: str
    step: int | None
    resolved: dict[str, Any]
    provenance: dict[str, Any]


class Progress(Message):
    kind: Literal["progress"] = "progress"
    run: str
    step: int
    steps_per_second: float
    points: list[tuple[str, int, float]]
    withdrawn: dict[str, int] = {}  # metrics that first lose their points after that step


class Saved(Message):
    """The files that the run now keeps. Every point up to them has been sent."""

    kind: Literal["saved"] = "saved"
    run: str
    checkpoints: list[Checkpoint]
    policies: dict[str, File]


class Notice(Message):
    kind: Literal["notice"] = "notice"
    run: str
    text: str


class Ended(Message):
    """`failed` is the method's doing, and `lost` the machinery's, such as a full disk.

    `waiting` hands the run back untouched, since the files that it needs cannot be reached.
    """

    kind: Literal["ended"] = "ended"
    run: str
    outcome: Outcome
    error: str | None = None
    out_of_memory: bool = False  # so that a pack is tried again as smaller ones


Record = Started | Progress | Saved | Notice | Ended
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])
Emit = Callable[[Record], None]


def files_of(checkpoints: Iterable[Checkpoint], policies: dict[str, File]) -> dict[str, File]:
    files = list(policies.values())
    for checkpoint in checkpoints:
        files += [checkpoint.state, *checkpoint.policies.values()]
        files += [segment.file for segment in checkpoint.segments]
    return {file["path"]: file for file in files}


def paths_of(checkpoints: Iterable[Checkpoint], policies: dict[str, File]) -> set[str]:
    return set(files_of(checkpoints, policies))


@functools.cache
def package_versions() -> dict[str, str]:
    """What a result depends on, besides its spec and its code."""
    packages = ("critlab", "torch", "numpy", "gymnasium", "mujoco")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
