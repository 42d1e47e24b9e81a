"""The process between a worker and submitted code.

It holds the artifact store's settings, so that the code need not: it fetches the snapshot and the
checkpoints, starts the code without secrets, and stores what that leaves behind.
"""

from functools import partial
from pathlib import Path

from critlab.artifacts import DamagedFile
from critlab.code import storage
from critlab.errors import Unavailable
from critlab.records import Emit, Job
from critlab.spec import tasks
from critlab.worker.channel import connect
from critlab.worker.runners.agent import run_agent
from critlab.worker.runners.command import run_in_workspace
from critlab.worker.runners.pythons import with_pythons
from critlab.worker.runners.reporter import Reporter
from critlab.worker.runners.workspace import Workspace


def host(job: Job, emit: Emit, stop: set[str]) -> None:
    assert job.workspace
    root, reporter = Path(job.workspace).resolve(), Reporter(job, emit, stop)
    try:
        _run(job, reporter, Workspace(root, root / "code"))
    except Unavailable as error:
        reporter.end("waiting", str(error))
    except DamagedFile as error:
        text = f"The snapshot {error}. Submit the same code again, which mends it, and retry."
        reporter.end("lost", text)
    except OSError as error:
        text = (
            f"The worker cannot use its temporary folder: {error.strerror}. TMPDIR names another."
        )
        reporter.end("lost", f"{text}\n{error}")


def _run(job: Job, reporter: Reporter, workspace: Workspace) -> None:
    spec = job.runs[0].spec
    task_code = tasks.task_code(spec)
    workspace.folder.mkdir()
    if code := spec.get("code") or task_code:
        storage.restore(job.store(), code, workspace.folder)
    if task_code and task_code != code:
        (task_folder := workspace.root / "task").mkdir()
        storage.restore(job.store(), task_code, task_folder)
        job = job.model_copy(update={"task_folder": str(task_folder)})
    runner = run_in_workspace if "command" in spec else run_agent
    with_pythons(job, reporter, workspace.folder, partial(runner, job, reporter, workspace))


if __name__ == "__main__":
    host(*connect())
