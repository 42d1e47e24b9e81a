"""What a spec names and only the service can look up: workers' tasks, and users' code."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.code.manifest import check_method
from critlab.errors import InvalidInput
from critlab.spec import RunSpec, StudySpec, envs
from critlab.spec.expansion import ArmSpec, with_algo
from critlab.spec.own import is_own
from critlab.spec.run import ParseContext
from critlab.spec.values import parse
from critlab.store import snapshots, workers


class Resolver:
    def __init__(self, connection: Connection, caller: Caller) -> None:
        self._connection, self._caller = connection, caller
        self._reported = workers.reported_envs(connection)
        self._envs: dict[str, str] = {}

    def env(self, name: str, command: bool) -> str:
        """In the spelling of the worker that has it. A command's task may be any name."""
        if command:
            return name
        if name not in self._envs:
            self._envs[name] = envs.resolve(envs.spelled(name), self._reported)
        return self._envs[name]

    def on_known_task(self, spec: RunSpec) -> RunSpec:
        return spec.model_copy(update={"env": self.env(spec.env, bool(spec.command))})

    def arm(self, arm: ArmSpec) -> ArmSpec:
        return arm._replace(on_tasks=list(map(self.on_known_task, arm.on_tasks)))

    def run(self, spec: RunSpec) -> RunSpec:
        if spec.agent or spec.command:
            given = with_algo(self._with_whole_hash(spec.model_dump()), self.find_algo)
            spec = parse(RunSpec, given, ParseContext(code_is_read=True))
        return self.on_known_task(spec)

    def study(self, spec: StudySpec) -> StudySpec:
        """With whole hashes for its code. A method that is added later gets the first."""
        shared = {"code": spec.code} if spec.code else {}
        methods = [
            self._with_whole_hash(shared | each)
            if isinstance(each, dict) and is_own(each)
            else each
            for each in spec.methods
        ]
        codes = [each["code"] for each in methods if isinstance(each, dict) and "code" in each]
        return spec.model_copy(update={"methods": methods, "code": next(iter(codes), None)})

    def find_algo(self, method: Mapping[str, Any]) -> str | None:
        if "code" not in method:
            return None  # a command of an installed program
        return check_method(snapshots.get(self._connection, method["code"]).manifest, method)

    def _with_whole_hash(self, method: dict[str, Any]) -> dict[str, Any]:
        self._caller.require_run_code()
        if "code" in method:
            return method | {"code": snapshots.get(self._connection, str(method["code"])).hash}
        if "agent" in method:
            fix = "Add `code: .`, for the folder of the spec file."
            raise InvalidInput(
                f"{method['agent']} needs the code that holds it.", fix, field="code"
            )
        return method
