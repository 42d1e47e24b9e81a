"""Responses: JSON from arrays, downloads, and the one mapping from errors."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from critlab.artifacts import DamagedFile
from critlab.errors import CritlabError, InvalidInput, Unavailable
from critlab.spec.values import invalid_input
from critlab.store.database import reason_for

log = logging.getLogger(__name__)

JSON = "application/json"
DATABASE_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def encoded(content: Any) -> bytes:
    """Strict JSON, in which a value that is not finite is null."""
    return orjson.dumps(content, BaseModel.model_dump, orjson.OPT_SERIALIZE_NUMPY)


def attachment(name: str, suffix: str) -> dict[str, str]:
    stem = re.sub(r"[/\\]", "_", name)
    plain = re.sub(r"[^\w.+-]", "_", stem, flags=re.ASCII)
    names = f"filename=\"{plain}{suffix}\"; filename*=UTF-8''{quote(stem, safe='')}{suffix}"
    return {"Content-Disposition": f"attachment; {names}"}


def error_response(
    error: CritlabError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    body = {"message": str(error), "problems": [asdict(each) for each in error.problems]}
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else headers
    return Response(json.dumps(body), status or error.status, headers, JSON)


def map_errors(app: FastAPI) -> None:
    for kind in (
        CritlabError,
        RequestValidationError,
        HTTPException,
        DamagedFile,
        *DATABASE_ERRORS,
    ):
        app.add_exception_handler(kind, _handle)


async def _handle(_: Request, error: Exception) -> Response:
    match error:
        case CritlabError():
            return error_response(error)
        case RequestValidationError():
            return error_response(_invalid(error))
        case HTTPException(__cause__=CritlabError() as cause):
            return error_response(cause)
        case HTTPException():
            wrapped = CritlabError(f"{error.detail}.", "The API is described at /docs.")
            return error_response(wrapped, error.status_code, error.headers)
        case DamagedFile():
            fix = "Give the API the same CRITLAB_ARTIFACTS as the workers."
            return error_response(Unavailable(f"The artifact {error}.", fix))
    return error_response(unavailable(error))


def unavailable(error: Exception) -> Unavailable:
    reason = reason_for(error)
    log.warning("The database failed a request: %s", reason)
    return Unavailable(f"The database cannot be used: {reason}.", "Try again.")


def _invalid(error: RequestValidationError) -> InvalidInput:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        cause = f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][1]}."
        return InvalidInput(cause, "Check its quotes and commas.")
    if isinstance(error.body, bytes):
        return InvalidInput("The body is not marked as JSON.", f"Send Content-Type: {JSON}.")
    return invalid_input([{**each, "loc": each["loc"][1:]} for each in error.errors()])
