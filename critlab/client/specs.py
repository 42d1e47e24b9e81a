"""From whatever the user gives as a spec to the body of a request, with its code sent first."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from critlab.client.base import Data, FilePath
from critlab.client.transport import Transport
from critlab.errors import InvalidInput
from critlab.importers.bundle import Bundle, is_bundle
from critlab.spec import RunSpec, StudySpec, own
from critlab.spec.files import parse_spec, read_mapping

AnySpec = RunSpec | StudySpec | Mapping[str, Any] | FilePath


def requests_for(api: Transport, spec: AnySpec) -> list[tuple[str, Data]]:
    """One, or for a bundle as many as it has specs."""
    if not isinstance(spec, str | os.PathLike) or not is_bundle(Path(spec)):
        return [_request_for(api, spec)]
    with contextlib.closing(Bundle(str(spec), Path(spec))) as bundle:
        if not (specs := bundle.specs()):
            fix = "`critlab import` shows its results."
            raise InvalidInput(f"The runs of {spec} were trained outside critlab.", fix)
        for snapshot in bundle.snapshots():
            api.send("POST", "code", content=snapshot.to_zip())
    return [("studies", each.model_dump(mode="json", exclude_none=True)) for each in specs]


def _request_for(api: Transport, spec: AnySpec) -> tuple[str, Data]:
    """Whether it goes to `runs` or to `studies`, and the body."""
    file = Path(spec) if isinstance(spec, str | os.PathLike) else None
    if isinstance(spec, str | os.PathLike):
        spec = read_mapping(Path(spec))
    if isinstance(spec, Mapping):
        spec = parse_spec(spec)
    body = spec.model_dump(mode="json", exclude_none=True)
    if isinstance(spec, RunSpec):
        return "runs", with_code_sent(api, [body], file)[0]
    return "studies", body | {"methods": with_code_sent(api, body["methods"], file, spec.code)}


def with_code_sent(
    api: Transport, methods: list[Any], spec_file: Path | None, shared_code: str | None = None
) -> list[Any]:
    """The methods, with a hash in place of each folder. One is relative to the spec file."""

    @functools.cache
    def send(code: str) -> str:
        from critlab.code.packing import pack

        folder = (spec_file.parent if spec_file else Path()) / Path(code).expanduser()
        if own.HASH.fullmatch(code) and not folder.is_dir():
            return code
        return str(api.send("POST", "code", content=pack(folder, spec_file)).json()["hash"])

    def sent(method: Any) -> Any:
        code = method.get("code", shared_code) if own.is_own(method) else None
        return method | {"code": send(str(code))} if code else method

    return list(map(sent, methods))
