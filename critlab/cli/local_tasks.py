"""A user's task, for the commands that compute in this process."""

from pathlib import Path

from critlab.errors import InvalidInput
from critlab.spec import RunSpec, StudySpec, tasks


def on_task(study: StudySpec, env: str | None) -> StudySpec:
    """The study on just the task of that name, which need not be one of its own."""
    if env is None:
        return study
    by_name = {tasks.name_of(entry).lower(): entry for entry in study.envs}
    return study.model_copy(update={"envs": [by_name.get(env.strip().lower(), env)]})


def task_folder(spec: RunSpec, file: Path | None) -> str | None:
    """The folder that the spec gives for its task's code. It is relative to the spec's file."""
    if (code := spec.definition.code) is None:
        return None
    folder = (file.parent if file else Path()) / Path(code).expanduser()
    if not folder.is_dir():
        cause = f"The code of the task {spec.env}, {code}, is not a folder here."
        raise InvalidInput(cause, "Give its folder with --code.")
    return str(folder.resolve())


def require_consent(spec: RunSpec, code: Path | None) -> None:
    """A policy file may name any module as its task, so none is imported unasked."""
    if code is None and tasks.is_submitted(spec.model_dump()):
        names = ", ".join(spec.definition.references) or "its requirements"
        cause = f"This policy's task, {spec.env}, runs code: {names}."
        fix = "If you trust that, give its folder with --code, or any folder for a package."
        raise InvalidInput(cause, fix)
