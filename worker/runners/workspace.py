"""The folders of one attempt, and the variables that tell submitted code about them."""

import itertools
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import critlab
from critlab.records import Job
from critlab.spec.own import is_isolated
from critlab.tracking import variables
from critlab.worker.runners.environment import WORKSPACE, joined_path, without_secrets

SNAPSHOT = "CRITLAB_SNAPSHOT"  # read by startup/sitecustomize.py
_STARTUP = Path(__file__).with_name("startup")
_PACKAGE_DEPTH, _PACKAGES = 3, 200


@dataclass(frozen=True)
class Workspace:
    root: Path  # which lasts as long as the attempt
    folder: Path  # where the code runs

    @property
    def points_file(self) -> Path:
        return self.root / "points"

    @property
    def files_dir(self) -> Path:
        return self.root / "files"

    def prepare(self, job: Job, task_python: str = sys.executable) -> dict[str, str]:
        """Gives the variables to start the code with, under which any Python has `critlab.log`."""
        self.points_file.touch()
        (path := self.root / "path").mkdir()
        (path / "critlab").symlink_to(Path(critlab.__file__).parent)
        spec = job.runs[0].spec
        run: dict[str, object] = {"spec": spec, "seeds": [each.spec["seed"] for each in job.runs]}
        # The worker may have found its modules of tasks in its own folder.
        own_folder = os.getcwd() if job.env_modules else None
        workers_path = joined_path(os.environ.get("PYTHONPATH"), own_folder)
        run |= {"python": task_python, "python_path": workers_path, "env_modules": job.env_modules}
        run |= {"folder": str(self.folder), "task_folder": job.task_folder}
        stand_ins = str(variables.STAND_INS) if "command" in spec else None
        inherited = None if is_isolated(spec) else workers_path
        environment = without_secrets(os.environ) | {
            "PYTHONPATH": joined_path(str(_STARTUP), str(path), stand_ins, inherited),
            WORKSPACE: str(self.root),
            SNAPSHOT: json.dumps(self._snapshot()),
            variables.POINTS_FILE: str(self.points_file),
            variables.RUN: json.dumps(run),
        }
        if job.workspace:
            self.files_dir.mkdir()
            environment[variables.FILES_DIR] = str(self.files_dir)
        return environment

    def _snapshot(self) -> dict[str, object]:
        roots = [each for each in (self.folder, self.folder / "src") if each.is_dir()]
        deeper: dict[str, str] = {}
        patterns = ("*/" * depth + "__init__.py" for depth in range(2, _PACKAGE_DEPTH + 2))
        for marker in itertools.chain(*map(self.folder.glob, patterns)):
            if not (marker.parents[1] / "__init__.py").exists() and len(deeper) < _PACKAGES:
                deeper.setdefault(marker.parent.name, str(marker.parents[1]))
        return {"folder": str(self.folder), "roots": list(map(str, roots)), "deeper": deeper}
