"""What every page has in common."""

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from nodkey.server.auth.door import csrf_token
from nodkey.server.pages.templates import render


def page(request: Request, template: str, /, **values: object) -> HTMLResponse:
    common = {"csrf": csrf_token(request.state.token), "path": request.scope["path"]}
    return HTMLResponse(render(template, **common, **values))


def done(message: str = "") -> HTMLResponse:
    """The answer to a form. It goes into the notice, which an empty one clears."""
    return HTMLResponse(render("notice.html", message=message, good=True) if message else "")


def go_to(path: str) -> Response:
    return Response(headers={"HX-Redirect": path})


async def form(request: Request) -> dict[str, str]:
    """The fields as text, with a browser's line ends made plain."""
    return {name: str(value).replace("\r\n", "\n") for name, value in (await request.form(max_files=0)).items()}
