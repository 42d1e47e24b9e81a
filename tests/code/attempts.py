"""Runs a real command by the host's own code, in this process, and keeps what it reports."""

import tempfile
import textwrap
from dataclasses import dataclass, field

from critlab import RunSpec
from critlab.artifacts import Artifacts
from critlab.code import storage
from critlab.code.archive import Snapshot, SourceFile
from critlab.records import Assignment, Job
from critlab.worker.runners.host import host

START = "import critlab, json, os, signal, subprocess, sys, time\nfrom pathlib import Path\n"
SCORE = "critlab.log({'eval/return': 1}, 1)\n"


@dataclass
class Run:
    """One run, with its records kept as the database would keep them."""

    id: str
    spec: dict
    artifacts: Artifacts
    curves: dict = field(default_factory=dict)
    checkpoints: list = field(default_factory=list)
    stored: dict = field(default_factory=dict)
    notices: list = field(default_factory=list)
    building: list = field(default_factory=list)
    pins: dict = field(default_factory=dict)
    step: int = 0
    attempt: int = 0

    @property
    def files(self):
        return {name: self.artifacts.read(self.id, each.file) for name, each in self.stored.items()}

    def claim(self):
        self.attempt, self.notices, self.building, self.outcome = self.attempt + 1, [], [], None
        known = {"checkpoints": self.checkpoints, "step": self.step, "metrics": list(self.curves)}
        return Assignment(
            run=self.id, attempt=self.attempt, spec=self.spec, pins=self.pins, **known
        )

    def take(self, record):
        match record.kind:
            case "started":
                self.resolved, self.provenance = record.resolved, record.provenance
                for name in self.curves:
                    self._drop_after(name, -1 if record.step is None else record.step)
            case "described":
                self.resolved |= record.resolved
                self.provenance |= record.provenance
            case "progress":
                self.step = record.step
                for name, last in record.withdrawn.items():
                    self._drop_after(name, last)
                for name, step, value in record.points:
                    self.curves.setdefault(name, {})[step] = value
            case "saved":
                self.checkpoints = record.checkpoints
            case "kept":
                self.stored = {k: v for k, v in self.stored.items() if k not in record.removed}
                self.stored |= {each.name: each for each in record.files}
            case "building":
                self.building.append(record.text)
                self.pins |= {record.request: record.pins} if record.pins else {}
            case "notice" if record.withdrawn:
                self.notices.remove(record.text)
            case "notice":
                self.notices.append(record.text)
            case "ended":
                self.outcome, self.error = record.outcome, record.error

    def _drop_after(self, name, last):
        self.curves[name] = {k: v for k, v in self.curves.get(name, {}).items() if k <= last}


class Attempts:
    """The attempts of one command. It stands for its first run, and `runs` has each seed's."""

    def __init__(self, folder, source, arguments="", files=(), seeds=(), **fields):
        self.folder, self.store = folder, folder / "store"
        files = {"main.py": START + textwrap.dedent(source)} | dict(files)
        contents = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        artifacts = Artifacts(str(self.store))
        code = storage.store(artifacts, Snapshot({k: SourceFile(v) for k, v in contents.items()}))
        fields = {"command": f"python main.py {arguments}", "env": "Any task"} | fields
        spec = RunSpec(code=code, **{"total_steps": 100} | fields).model_dump()
        self.runs = [Run(f"run{seed}", spec | {"seed": seed}, artifacts) for seed in seeds]
        self.runs = self.runs or [Run("run", spec, artifacts)]

    def __getattr__(self, name):
        return getattr(self.runs[0], name)

    def job(self, **fields):
        self.stop = set()
        return Job(runs=[each.claim() for each in self.runs], **fields)

    def take(self, record):
        next(each for each in self.runs if each.id == record.run).take(record)

    def run(self, stop_when=lambda _: False, **fields):
        def emit(record):
            self.take(record)
            if stop_when(self):
                self.stop.update(each.id for each in self.runs)

        with tempfile.TemporaryDirectory(dir=self.folder) as workspace:
            fields = {"environments": str(self.folder / "environments")} | fields
            job = self.job(**{"artifacts": str(self.store), "workspace": workspace} | fields)
            host(job, emit, self.stop)
        return self
