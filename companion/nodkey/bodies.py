"""Reads a request's body up to a limit, for the appliance and the proxy."""

from starlette.requests import Request

from nodkey.errors import NodkeyError


async def read_body(request: Request, limit: int, too_large: NodkeyError) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)
