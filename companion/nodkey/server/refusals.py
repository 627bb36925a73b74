"""Turns a refusal into a response: JSON for programs, and plain words for the page."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from nodkey.core.errors import Conflict, Forbidden, Invalid, NodkeyError, NotFound, Unavailable
from nodkey.core.setting_names import label
from nodkey.server.pages.templates import common, render


class Unauthorized(NodkeyError):
    code = "unauthorized"


class TooLarge(NodkeyError):
    code = "too_large"


class TooMany(NodkeyError):
    code = "too_many"
    retryable = True


STATUSES = {Unauthorized: 401, Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, Invalid: 422, TooMany: 429,
            Unavailable: 503}  # fmt: skip
WORDS = {
    "missing": "This is missing",
    "extra_forbidden": "There is no such field",
    "string_pattern_mismatch": "This is not written as it must be. Follow the example, or the docs",
    "string_too_long": "This can have at most {max_length:,} characters",
    "int_parsing": "This must be a whole number",
    "float_parsing": "This must be a number",
    "greater_than": "This must be more than {gt}",
    "greater_than_equal": "This must be at least {ge}",
    "less_than_equal": "This can be at most {le}",
    "union_tag_invalid": "The type must be one of {expected_tags}",
    "union_tag_not_found": "The type is missing",
}


class Problem(BaseModel):
    code: str
    message: str
    retryable: bool


class Refusal(BaseModel):
    error: Problem


def respond(request: Request, error: NodkeyError, status: int | None = None) -> Response:
    status = status or next((number for kind, number in STATUSES.items() if isinstance(error, kind)), 409)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    refusal = Refusal.model_validate(error.as_json())
    if status == 401 and request.scope["path"] == "/" and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse("/pair", 303)
    if "hx-request" in request.headers:
        return HTMLResponse(render("notice.html", message=refusal.error.message), status, headers)
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/"):
        caller = getattr(request.state, "caller", None)
        values = common(request) if caller and caller.is_operator else {}
        page = render("refused.html", message=refusal.error.message, **values)
        return HTMLResponse(page, status, headers)
    return JSONResponse(refusal.model_dump(), status, headers)


def invalid(faults: Sequence[Mapping[str, Any]], in_a_form: bool = False) -> Invalid:
    parts = [str(part)[:64] for part in faults[0]["loc"] if part != "body"]
    names = [part for part in parts if not part.isdecimal()]
    where = f"“{label(names[-1])}”" if in_a_form and names else ".".join(parts)
    return Invalid(f"{where or 'The request'}: {_in_words(faults[0])[:500].rstrip('.')}.")


def _in_words(fault: Mapping[str, Any]) -> str:
    """The validator speaks of strings, inputs and patterns, to someone who has filled in a form."""
    limits = fault.get("ctx", {})
    if limits.get("pattern") == r"\S" or (fault["type"] == "string_too_short" and limits["min_length"] == 1):
        return "This cannot be empty"
    if words := WORDS.get(fault["type"]):
        return words.format_map(limits)
    return re.sub(r"^(Input|String) should", "This must", fault["msg"].removeprefix("Value error, "))


def _allowed_methods(app: FastAPI, request: Request) -> str:
    """Starlette would name those of the first route on this path only."""
    return ", ".join(
        method
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in app.routes)
    )


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        match error:
            case NodkeyError():
                return respond(request, error)
            case RequestValidationError() | ValidationError():
                return respond(request, invalid(error.errors(), in_a_form="hx-request" in request.headers))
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
