"""From whatever the user gives as a spec to the body of a request, with its code sent first.

The service validates a spec. Here it is only searched for keys, and for folders to send.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from critlab.client.base import Data, FilePath
from critlab.client.transport import Transport
from critlab.code.packing import pack
from critlab.code.secrets import check_spec
from critlab.errors import InvalidInput
from critlab.spec_text import is_study, listed, read_mapping

if TYPE_CHECKING:
    from critlab.spec import RunSpec, StudySpec

AnySpec = Union["RunSpec", "StudySpec", Mapping[str, Any], FilePath]

_HASH = re.compile("[0-9a-f]{6,64}")
_MAY_HAVE_CODE = ("methods", "envs", "env", "task")


def requests_for(api: Transport, spec: AnySpec) -> list[tuple[str, Data]]:
    """Where each goes, `runs` or `studies`, and its body. Only a bundle gives several."""
    file = None
    if isinstance(spec, (str, os.PathLike)):
        if (file := Path(spec)).suffix.lower() == ".zip":
            return _requests_of_bundle(api, file)
        spec = read_mapping(file)
    if not isinstance(spec, Mapping):
        spec = spec.model_dump(mode="json", exclude_none=True)
    return [("studies" if is_study(spec) else "runs", with_code_sent(api, spec, file))]


def _requests_of_bundle(api: Transport, file: Path) -> list[tuple[str, Data]]:
    from critlab.importers.bundle import Bundle

    with contextlib.closing(Bundle(str(file), file)) as bundle:
        if not (specs := bundle.specs()):
            fix = "`critlab import` shows its results."
            raise InvalidInput(f"The runs of {file} were trained outside critlab.", fix)
        for snapshot in bundle.snapshots():
            api.send("POST", "code", content=snapshot.to_zip())
    return [("studies", each.model_dump(mode="json", exclude_none=True)) for each in specs]


def with_code_sent(api: Transport, spec: Mapping[str, Any], spec_file: Path | None) -> Data:
    """The spec, with a hash in place of each folder. One is relative to the spec file."""
    check_spec(spec)
    exclude = next((listed(v) for k, v in spec.items() if _field(k) == "exclude"), None) or []
    if not isinstance(exclude, (list, tuple)):
        raise InvalidInput("This is not a list.", "Write [docs/, '*.mp4'].", field="exclude")

    @functools.cache
    def send(code: str) -> str:
        folder = (spec_file.parent if spec_file else Path()) / Path(code).expanduser()
        if _HASH.fullmatch(code) and not folder.is_dir():
            return code
        archive = pack(folder, spec_file, list(map(str, exclude)))
        return str(api.send("POST", "code", content=archive).json()["hash"])

    def sent(field: str, value: Any) -> Any:
        if field == "code" and isinstance(value, (str, int, os.PathLike)) and str(value).strip():
            return send(str(value).strip())
        if field in _MAY_HAVE_CODE and isinstance(value, (list, tuple)):
            return [sent(field, each) for each in value]
        if field in _MAY_HAVE_CODE and isinstance(value, Mapping):
            return {key: sent(_field(key), each) for key, each in value.items()}
        return value

    return {key: sent(_field(key), value) for key, value in spec.items()}


def _field(key: Any) -> str:
    return str(key).strip().lower()
