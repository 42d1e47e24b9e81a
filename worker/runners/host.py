"""The process between a worker and submitted code.

It holds the artifact store's settings, so that the code need not: it fetches the snapshot and the
checkpoints, starts the code without secrets, and stores what that leaves behind.
"""

from pathlib import Path

from critlab.artifacts import DamagedFile
from critlab.code import storage
from critlab.errors import Unavailable
from critlab.records import Emit, Ended, Job
from critlab.worker.channel import connect
from critlab.worker.runners.agent import run_agent
from critlab.worker.runners.command import CommandRun


def host(job: Job, emit: Emit, stop: set[str]) -> None:
    assert job.workspace
    (assignment,), workspace = job.runs, Path(job.workspace)
    run, folder = assignment.run, workspace / "code"
    try:
        folder.mkdir()
        if code := assignment.spec.get("code"):
            storage.restore(job.store(), code, folder)
        if "command" in assignment.spec:
            CommandRun(job, emit, stop, folder, workspace).run()
        else:
            run_agent(job, emit, stop, folder, workspace / "artifacts")
    except Unavailable as error:
        emit(Ended(run=run, outcome="waiting", error=str(error)))
    except DamagedFile as error:
        text = f"The snapshot {error}. Submit the same code again, which mends it, and retry."
        emit(Ended(run=run, outcome="lost", error=text))
    except OSError as error:
        text = f"The worker cannot use its folder {workspace}: {error}. TMPDIR names another."
        emit(Ended(run=run, outcome="lost", error=text))


if __name__ == "__main__":
    host(*connect())
