"""Turns a refusal into a response: JSON for programs, and plain words for the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from nodkey.errors import Conflict, Forbidden, Invalid, NodkeyError, NotFound, Unavailable
from nodkey.server.pages.templates import render


class Unauthorized(NodkeyError):
    code = "unauthorized"


class TooLarge(NodkeyError):
    code = "too_large"


class TooMany(NodkeyError):
    code = "too_many"
    retryable = True


STATUSES = {Unauthorized: 401, Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, Invalid: 422, TooMany: 429,
            Unavailable: 503}  # fmt: skip


class Problem(BaseModel):
    code: str
    message: str
    retryable: bool


class Refusal(BaseModel):
    error: Problem


def respond(request: Request, error: NodkeyError, status: int | None = None) -> Response:
    status = status or next((number for kind, number in STATUSES.items() if isinstance(error, kind)), 409)
    headers, refusal = {"WWW-Authenticate": "Bearer"} if status == 401 else {}, Refusal.model_validate(error.as_json())
    if "hx-request" in request.headers:
        return HTMLResponse(render("notice.html", message=refusal.error.message), status, headers)
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/"):
        return HTMLResponse(render("refused.html", message=refusal.error.message), status, headers)
    return JSONResponse(refusal.model_dump(), status, headers)


def invalid(faults: Sequence[Mapping[str, Any]]) -> Invalid:
    where = ".".join(str(part)[:64] for part in faults[0]["loc"] if part != "body")
    return Invalid(f"{where or 'The request'}: {faults[0]['msg'][:500]}.")


def _allowed_methods(app: FastAPI, request: Request) -> str:
    """Starlette would name those of the first route on this path only."""
    return ", ".join(
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in app.routes)
    )


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        match error:
            case NodkeyError():
                return respond(request, error)
            case RequestValidationError() | ValidationError():
                return respond(request, invalid(error.errors()))
            case HTTPException(status_code=400):
                return respond(request, Invalid("The body cannot be read: it is malformed, or nested too deeply."))
            case HTTPException():
                code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "invalid")
                response = respond(request, NodkeyError(f"{error.detail}.", code=code), error.status_code)
                if error.status_code == 405:
                    response.headers["Allow"] = _allowed_methods(app, request)
                return response
        return respond(request, NodkeyError("Nodkey met an error of its own; see the log.", code="internal_error"), 500)

    for kind in (NodkeyError, RequestValidationError, ValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
