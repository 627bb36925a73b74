"""Guides a phone to trust the box's own authority. That comes before pairing, so it shows nothing private."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from nodkey.core.errors import Conflict, NotFound
from nodkey.server.pages.forms import go_to, page
from nodkey.server.pages.templates import render
from nodkey.server.site import OPERATORS_ONLY, Operator, Site, TheSite
from nodkey.server.tls.authority import covers, scope
from nodkey.server.tls.certificate import (
    fingerprint,
    host_names,
    read_certificate,
    renew_certificate,
    trusted_file,
    why_replace,
)

router = APIRouter()


@dataclass(frozen=True)
class ConnectionSecurity:
    """What stands behind the connection on which a request came."""

    kind: Literal["plain", "proxy", "owner", "authority"]
    title: str = ""
    fingerprint: str = ""
    names: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)  # The box's names and addresses that it is not for.
    flaws: list[str] = field(default_factory=list)

    @property
    def replaceable(self) -> bool:
        return bool(self.lacking or self.flaws)


def security_of(request: Request, site: Site) -> ConnectionSecurity:
    """This reads the disk."""
    settings = site.settings.server
    path = trusted_file(site.data_dir)
    if request.state.proxied:
        return ConnectionSecurity("proxy")
    if request.scope["scheme"] == "http":
        return ConnectionSecurity("plain")
    if settings.certificate and site.data_dir / settings.certificate != path.with_name("server.pem"):
        return ConnectionSecurity("owner")
    trusted = read_certificate(path)
    return ConnectionSecurity(
        "authority",
        title=trusted.subject.rfc4514_string().removeprefix("CN="),
        fingerprint=fingerprint(path),
        names=[re.sub(r"/(32|128)$", "", str(each.value)) for each in scope(trusted)],
        lacking=[name for name in host_names(settings) if not covers(trusted, name)],
        flaws=why_replace(site.data_dir),
    )


# These two are not coroutines, so that strangers' requests read the disk in threads that no run waits for.
@router.get("/trust")
def guide(request: Request, site: TheSite) -> Response:
    agent = request.headers.get("user-agent", "")
    device = "android" if "Android" in agent else "apple" if "like Mac OS X" in agent else "computer"
    return HTMLResponse(render("trust.html", trust=security_of(request, site), device=device))


@router.get("/trust/nodkey.crt")
def download(request: Request, site: TheSite) -> Response:
    if security_of(request, site).kind != "authority":
        raise NotFound("This connection does not use an authority of the box's own. See /trust.")
    return Response(trusted_file(site.data_dir).read_bytes(), media_type="application/x-x509-ca-cert")


@router.get("/setup/connection", dependencies=OPERATORS_ONLY)
async def connection(request: Request, site: TheSite) -> Response:
    return page(request, "connection.html", trust=await asyncio.to_thread(security_of, request, site))


@router.post("/ui/connection/authority")
async def replace_authority(request: Request, site: TheSite, caller: Operator) -> Response:
    if site.runs.is_busy:
        raise Conflict("Finish or cancel the run first. A new certificate cuts this phone off until it is trusted.")
    if (await asyncio.to_thread(security_of, request, site)).replaceable:  # A second tap makes no other.
        await site.live.changes.add(str(caller), ["The box’s authority is made anew"], pressed=False)
        await asyncio.to_thread(renew_certificate, site.settings.server, site.data_dir, new_authority=True)
    return go_to("/trust")
