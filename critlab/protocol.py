"""The one interface between a worker and the service, and what passes through it.

`critlab.coordinator` answers it from the database and the artifact store. `critlab.worker.remote`
makes the same calls over HTTP, and the API hands them to that same coordinator.
"""

# ruff: noqa: RUF012 (it cannot see that these are pydantic models, which copy their defaults)

import functools
from collections.abc import Iterator, Mapping
from typing import IO, Annotated, Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from critlab.artifacts import File
from critlab.records import Assignment, Message, Record
from critlab.spec.resources import Needs

Key = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]+$")]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Device = Literal["auto", "cpu", "cuda"]


class Capacity(Message):
    """The most that one job can have. None is no limit."""

    cpus: Number | None = None
    gpus: Number | None = None
    mebibytes: Number | None = None
    seconds: Number | None = None
    takes_runs: bool = True  # false once it has had all that --max-runs allows

    def lacks(self, needs: Needs) -> list[str]:
        """The fields of `needs` that are too much."""
        limits = {name: getattr(self, name) for name in Needs._fields[1:]}
        return [k for k, most in limits.items() if most is not None and getattr(needs, k) > most]


class Launcher(Message):
    """What `critlab slurm` says of waiting runs: of some by name, or by their needs, or of all."""

    runs: dict[str, str] = {}
    needs: list[tuple[Needs, str]] = []
    otherwise: str


class Description(Message):
    """A worker, as it announces itself. `store.workers.WorkerRecord` explains the fields."""

    name: Key
    host: Key
    version: Key
    versions: dict[str, str]
    format: Number
    slots: Number
    envs: list[str]
    missing: dict[str, str] = {}
    gpus: list[str] = []
    idle_gpus: Number = 0
    gpu_problem: str | None = None
    runs_code: bool = False
    capacity: Capacity = Capacity()
    job: Key | None = None
    launcher: Launcher | None = None
    stopped: bool = False


class Welcome(Message):
    lease_seconds: float
    problem: str | None  # why the worker will be given no run
    videos_wait: bool = False  # so that a crowd of workers need not keep asking


class PackLimits(Message):
    size: Annotated[int, Field(ge=1, le=64)] = 1
    memory_bytes: int | None = None
    halved: dict[str, int] = {}  # by pack key: the size that is left after running out of memory


class Offer(Message):
    """Free slots of one kind. A repeat with the same key gets the same runs."""

    worker: Key
    key: Key
    devices: tuple[Device, ...]
    yields_to_gpus: bool = False
    total: Capacity = Capacity()
    free: Capacity = Capacity()
    only: Needs | None = None  # a Slurm job takes the kind of run that it was asked for
    packs: PackLimits = PackLimits()


class Lease(Message):
    run: Key
    attempt: Number


class Report(Lease):
    """Numbered within its attempt, so that one which arrives twice is stored once."""

    number: Number
    total_steps: int  # that the attempt set out to reach
    records: list[Annotated[Record, Field(discriminator="kind")]] = []
    output: str = ""
    is_sending: bool = False  # files, for which a cancel waits


class Receipt(Message):
    stop: bool  # the trainer should: the run is cancelled, or is no longer this attempt's
    over: bool  # nothing more is taken from this attempt


class VideoRequest(Message):
    run: Key
    lease: float
    run_step: int
    policy_step: int = 0  # which the worker reads from the policy
    task: dict[str, Any] = {}  # its definition


class Inquiry(Message):
    """From `critlab slurm`: which jobs the queue has work for."""

    worker: Key
    most_packs: Annotated[int, Field(ge=1, le=10_000)]
    pack_sizes: dict[Device, Annotated[int, Field(ge=1, le=64)]]


class Pack(Message):
    runs: list[str]
    needs: Needs


class Demand(Message):
    site: str  # tells this service and token from any other
    packs: list[Pack]  # in the queue's order
    claimed_jobs: list[str]  # that have taken their runs, at the same instant
    live_jobs: int  # it falls when one ends, which is the time to ask Slurm for the next


class Coordinator(Protocol):
    """Any call may raise `Unavailable`, and may then be made again."""

    shared_store: str | None  # the artifact store, if runners can reach it themselves

    def check(self, version: str) -> Welcome:
        """What a worker of that release would be told. It leaves no trace."""

    def announce(self, description: Description) -> Welcome: ...

    def claim(self, offer: Offer) -> list[Assignment]: ...

    def report(self, reports: list[Report]) -> list[Receipt]:
        """Store the records, and renew the leases."""

    def download(self, lease: Lease, file: File) -> Iterator[bytes]:
        """A file of the run. If it is missing or damaged, what comes fails its checksum."""

    def code(self, lease: Lease, code: str) -> bytes:
        """A snapshot that the run's spec names."""

    def upload(self, lease: Lease, file: File, source: IO[bytes]) -> None: ...

    def sweep(self, lease: Lease) -> None:
        """Delete what a runner that has ended wrote to the shared store, and never published."""

    def claim_video(self, worker: str) -> VideoRequest | None: ...

    def video_policy(self, request: VideoRequest) -> bytes: ...

    def video_code(self, request: VideoRequest, code: str) -> bytes: ...

    def finish_video(self, request: VideoRequest, video: bytes | str) -> None:
        """With the MP4, or with why there is none."""

    def demand(self, inquiry: Inquiry) -> Demand: ...


# The calls that go as JSON, each with the types of its argument and of its answer.
CALLS: dict[str, tuple[Any, Any]] = {
    "check": (Key, Welcome),
    "announce": (Description, Welcome),
    "claim": (Offer, list[Assignment]),
    "report": (list[Report], list[Receipt]),
    "claim_video": (Key, VideoRequest | None),
    "demand": (Inquiry, Demand),
}
_NAMES_NO_FILE = ("spec", "resolved", "provenance", "points")  # and may hold anything of a user's


@functools.cache
def codec(kind: Any) -> TypeAdapter[Any]:
    """A point that is not finite stays so."""
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    return TypeAdapter(kind, config=None if is_model else ConfigDict(ser_json_inf_nan="constants"))


def files_in(value: object) -> Iterator[File]:
    """The stored files that an assignment or a record names, at any depth."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Mapping):
        if isinstance(value.get("path"), str) and isinstance(value.get("crc32"), int):
            yield File(path=value["path"], crc32=value["crc32"])
            return
        value = [each for name, each in value.items() if name not in _NAMES_NO_FILE]
    if isinstance(value, list | tuple):
        for each in value:
            yield from files_in(each)


def snapshots_in(spec: Mapping[str, Any]) -> set[str]:
    return set(filter(None, [spec.get("code"), (spec.get("task") or {}).get("code")]))
