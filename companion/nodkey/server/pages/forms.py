"""What every page has in common."""

import asyncio
import re
from collections.abc import AsyncIterator
from itertools import count
from urllib.parse import unquote_to_bytes

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from nodkey.core.errors import Invalid
from nodkey.server.auth.costs import FORM, is_form
from nodkey.server.pages.templates import common, render, render_in_parts

MAX_FIELDS = 200
PART_CHARACTERS = 8_000


def page(request: Request, template: str, /, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **common(request), **values))


def long_page(request: Request, template: str, /, **values: object) -> StreamingResponse:
    """A page that grows with what is stored. It is rendered as it is sent, and other work goes on between parts."""

    async def parts() -> AsyncIterator[str]:
        part = ""
        for piece in render_in_parts(template, **common(request), **values):
            part = f"{part}{piece}"  # With +, a piece of Markup would escape all before it.
            if len(part) >= PART_CHARACTERS:
                yield part
                part = ""
        yield part

    return StreamingResponse(parts(), media_type="text/html")


def done(message: str = "") -> HTMLResponse:
    """The answer to a form. It goes into the notice, which an empty one clears."""
    return HTMLResponse(render("notice.html", message=message, good=True) if message else "")


def go_to(path: str) -> Response:
    return Response(headers={"HX-Redirect": path})


async def form(request: Request) -> dict[str, str]:
    """The fields as text, with a browser's line ends made plain. Starlette's parser would hold the loop."""
    body = await request.body()
    if body and not is_form(request):
        raise Invalid(f"Send a form as {FORM}.")
    if body.count(b"&") >= MAX_FIELDS:
        raise Invalid(f"A form may have at most {MAX_FIELDS} fields.")
    pairs = (field.partition(b"=") for field in body.replace(b"+", b" ").split(b"&") if field)
    return {await _unquote(name): (await _unquote(value)).replace("\r\n", "\n") for name, _, value in pairs}


def take_group(fields: dict[str, str], name: str) -> dict[str, str]:
    """Takes out the fields called NAME.KEY, by their keys."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): fields.pop(key) for key in [*fields] if key.startswith(prefix)}


def take_files(fields: dict[str, str], name: str) -> list[dict[str, str]]:
    """Takes out what `files.js` has put in, as the API would be given it."""
    files = []
    for index in count():
        if f"{name}.{index}.name" not in fields:
            break
        files.append({part: fields.pop(f"{name}.{index}.{part}", "") for part in ("name", "content")})
    return files


def whole_number(fields: dict[str, str], name: str) -> int:
    try:
        return int(fields.get(name, ""))
    except ValueError:
        raise Invalid(f"Give a whole number for {name.replace('_', ' ')}.") from None


async def _unquote(quoted: bytes) -> str:
    plain = bytearray()
    for piece in re.findall(rb"(?s).{1,4096}[^%]*", quoted):  # Each ends before an escape, never within one.
        if plain:
            await asyncio.sleep(0)
        plain += unquote_to_bytes(piece)
    return plain.decode(errors="replace")
