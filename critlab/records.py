"""What passes between a worker and its trainer process: a job in, records out, as JSON lines."""

import functools
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from critlab import limits
from critlab.artifacts import Artifacts, File
from critlab.errors import InvalidInput
from critlab.spec.kinds import runs_code

# Raised when a stored spec or checkpoint gains something that older workers cannot honour.
RUN_FORMAT = 3
# How `critlab.agents.video` exits when the task is at fault, and no other backend would help.
CANNOT_RENDER = 3
# What {checkpoint_dir} is called, in a command's folder and among the run's files.
CHECKPOINT_FOLDER = "critlab-checkpoint"
# A worker adds these to every run, beyond the run's own limit of names.
MACHINE_METRICS = frozenset(
    f"system/{name}"
    for name in ("cpu_cores", "memory_gib", "steps_per_second", "gpu_percent", "gpu_memory_gib")
)
RECORDED_PACKAGES = ("torch", "numpy", "gymnasium", "mujoco")

Outcome = Literal["succeeded", "failed", "lost", "stopped", "waiting", "crashed"]


def checked_file_name(name: str) -> str:
    """The path of one of a run's files, which stays within any folder that it is saved to."""
    if {"", ".", ".."} & set(re.split(r"[/\\]", name)):
        raise InvalidInput(f"{name[:80]!r} is no path within a run.", "Write it like a/model.pt.")
    if re.search("[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise InvalidInput("The path holds a control character.", "Use plain text.")
    limits.check(len(name.encode()), limits.PATH_BYTES, "bytes in a path", "Shorten it.")
    return name


def some_of(names: Sequence[str], shown: int = 8) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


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
    # Of a command: its `state` without secrets, which is the same file if that holds none.
    public: File | None = None


class Pins(Message):
    """What a request for an environment resolved to."""

    python: str
    packages: list[str]  # as `pip freeze` writes them


class Assignment(Message):
    run: str
    attempt: int
    spec: dict[str, Any]
    checkpoints: list[Checkpoint] = []  # oldest first
    step: int = 0  # how far earlier attempts came
    metrics: list[str] = []  # and what they logged
    objective: str | None = None  # the metric that its study compares
    pins: dict[str, Pins] = {}  # by request: the versions that its arm has already trained with

    @property
    def has_code(self) -> bool:
        return runs_code(self.spec)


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
    task_folder: str | None = None  # the task's snapshot, if that is not the trainer's own folder
    python: str | None = None
    environments: str | None = None  # the worker's folder for those that it builds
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


class Described(Message):
    """What shows only once a script runs, to be added to what `Started` said."""

    kind: Literal["described"] = "described"
    run: str
    resolved: dict[str, Any] = {}
    provenance: dict[str, Any] = {}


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


class RunFile(Message):
    name: Annotated[str, AfterValidator(checked_file_name)]  # its path, as its user knows it
    bytes: int = Field(ge=0)
    file: File


class Kept(Message):
    """Files that the run has written or removed since the last of these.

    An empty one says that files are still being stored.
    """

    kind: Literal["kept"] = "kept"
    run: str
    files: list[RunFile] = []
    removed: list[str] = []
    resumed: bool = False  # so that an earlier attempt's file of the same name is not outdated


class Building(Message):
    """What is being done to make the run's environment. With `pins`, that is ready."""

    kind: Literal["building"] = "building"
    run: str
    text: str = ""
    request: str = ""
    pins: Pins | None = None


class Notice(Message):
    kind: Literal["notice"] = "notice"
    run: str
    text: str
    withdrawn: bool = False  # it was given earlier, and no longer holds


class Ended(Message):
    """`failed` is the method's doing, and `lost` the machinery's, such as a full disk.

    `waiting` hands the run back untouched, since the files that it needs cannot be reached.
    """

    kind: Literal["ended"] = "ended"
    run: str
    outcome: Outcome
    error: str | None = None
    out_of_memory: bool = False  # so that a pack is tried again as smaller ones


Record = Started | Described | Progress | Saved | Kept | Building | Notice | Ended
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])
Emit = Callable[[Record], None]


def files_of(checkpoints: Iterable[Checkpoint], policies: dict[str, File]) -> dict[str, File]:
    files = list(policies.values())
    for checkpoint in checkpoints:
        files += [checkpoint.state, *checkpoint.policies.values()]
        files += [segment.file for segment in checkpoint.segments]
        files += [checkpoint.public] if checkpoint.public else []
    return {file["path"]: file for file in files}


def paths_of(checkpoints: Iterable[Checkpoint], policies: dict[str, File]) -> set[str]:
    return set(files_of(checkpoints, policies))


@functools.cache
def package_versions() -> dict[str, str]:
    """What a result depends on, besides its spec and its code."""
    versions = {name: version(name) for name in ("critlab", *RECORDED_PACKAGES)}
    return {"python": platform.python_version()} | versions
