"""What a spec names and only the service can look up: workers' tasks, and users' code."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.code.manifest import check_method
from critlab.code.secrets import check_spec
from critlab.errors import InvalidInput, suggestion
from critlab.spec import RunSpec, StudySpec, envs, tasks
from critlab.spec.expansion import ArmSpec, with_algo
from critlab.spec.own import is_own
from critlab.spec.run import ParseContext
from critlab.spec.values import parse
from critlab.store import snapshots, workers

_ADD_CODE = "Add `code: .`, for the folder of the spec file."


class Resolver:
    def __init__(self, connection: Connection, caller: Caller) -> None:
        self._connection, self._caller = connection, caller
        self._reported = workers.reported_envs(connection)
        self._envs: dict[str, str] = {}

    def env(self, name: str, command: bool) -> str:
        """In the spelling of the worker that has it. A command's task may be any name."""
        if command or tasks.is_reference(name):
            return name
        if name not in self._envs:
            self._envs[name] = envs.resolve(envs.spelled(name), self._reported)
        return self._envs[name]

    def spelled(self, entry: tasks.Entry, command: bool) -> tasks.Entry:
        return self.env(entry, command) if isinstance(entry, str) else entry

    def on_known_task(self, spec: RunSpec) -> RunSpec:
        if spec.task:  # which `entries` has looked up
            return spec
        return spec.model_copy(update={"env": self.env(spec.env, spec.kind == "command")})

    def arm(self, arm: ArmSpec) -> ArmSpec:
        return arm._replace(on_tasks=list(map(self.on_known_task, arm.on_tasks)))

    def run(self, spec: RunSpec) -> RunSpec:
        check_spec(given := spec.model_dump())
        if spec.kind != "built-in":
            given = with_algo(self._with_whole_hash(given), self.find_algo)
        entry = given.pop("task", {"env": spec.env}) | {"name": spec.env}
        (given["env"],) = self.entries([tasks.plain_entry(entry)], None, spec.kind == "command")
        return self.on_known_task(parse(RunSpec, given, ParseContext(code_is_read=True)))

    def study(self, spec: StudySpec) -> StudySpec:
        """With whole hashes for its code. A method that is added later gets the first."""
        check_spec(spec.model_dump(mode="json"))
        shared = {"code": spec.code} if spec.code else {}
        methods = [
            self._with_whole_hash(shared | each)
            if isinstance(each, dict) and is_own(each)
            else each
            for each in spec.methods
        ]
        commands = all(isinstance(each, dict) and "command" in each for each in methods)
        entries = self.entries(spec.envs, spec.code, commands)
        codes = [e["code"] for e in (*methods, *entries) if isinstance(e, dict) and "code" in e]
        update = {"methods": methods, "envs": entries, "code": next(iter(codes), None)}
        return spec.model_copy(update=update)

    def entries(
        self, entries: Sequence[tasks.Entry], code: str | None, commands: bool
    ) -> list[tasks.Entry]:
        """Each with the whole hash of the code that it lies in, if it lies in any.

        Where all methods are `commands`, a task that is just a name needs nothing.
        """
        return [
            entry
            if isinstance(entry, str) and (commands or not tasks.is_reference(entry))
            else self._task(tasks.parse_entry(entry), code, commands)
            for entry in entries
        ]

    def find_algo(self, method: Mapping[str, Any]) -> str | None:
        if "code" not in method:
            return None  # a command of an installed program
        return check_method(snapshots.get(self._connection, method["code"]).manifest, method)

    def _task(self, task: tasks.TaskEntry, code: str | None, commands: bool) -> tasks.Entry:
        check_spec(task.model_dump(), "envs")
        env = task.env if task.requirements else self.env(task.env, commands)
        if tasks.is_reference(env) and not commands:
            env = tasks.reference(env)
        name = None if task.name == task.env else task.name
        update = {"env": env, "name": name, "code": self._code_of(task, task.code or code)}
        return tasks.plain_entry(task.model_copy(update=update).model_dump())

    def _code_of(self, task: tasks.TaskEntry, code: str | None) -> str | None:
        """None for a task of an installed package, which no edit of the study's code changes."""
        if not task.is_submitted:
            return None
        self._caller.require_run_code()
        sources = [each.rpartition(":")[0].strip() for each in task.references]
        files = [posixpath.normpath(each) for each in sources if each.endswith(".py")]
        files += [task.requirements] if isinstance(task.requirements, str) else []
        if code is None:
            if files:
                cause = f"{task.label} needs the code that holds {files[0]}."
                raise InvalidInput(cause, _ADD_CODE, field="code")
            return None
        snapshot = snapshots.get(self._connection, code)
        held, unreadable = snapshot.manifest["files"], snapshot.manifest["unreadable"]
        for file in files:
            if file not in held:
                fix = "Paths start at the `code` folder, and what git ignores is left out."
                cause = f"The code has no file {file}, which the task {task.label} needs."
                raise InvalidInput(cause, suggestion(file, held, fix), field="envs")
            if reason := unreadable.get(file):
                cause = f"{file}, of the task {task.label}, is not valid Python: {reason}."
                raise InvalidInput(cause, "Mend it.", field="envs")
        python = (path.removeprefix("src/") for path in held if path.endswith(".py"))
        modules = {path.removesuffix(".py").partition("/")[0] for path in python}
        inside = files or modules & {each.partition(".")[0] for each in sources}
        return snapshot.hash if inside else None

    def _with_whole_hash(self, method: dict[str, Any]) -> dict[str, Any]:
        self._caller.require_run_code()
        if "code" in method:
            return method | {"code": snapshots.get(self._connection, str(method["code"])).hash}
        if "agent" in method:
            cause = f"{method['agent']} needs the code that holds it."
            raise InvalidInput(cause, _ADD_CODE, field="code")
        return method
