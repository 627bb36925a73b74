"""Tells the owner's phone, through ntfy, that a run needs them. It sends only the box's name and link."""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import httpx2

from nodkey.config.tables import NotifySettings
from nodkey.core.client_tls import for_https
from nodkey.core.errors import Invalid, Unavailable
from nodkey.core.setting_names import page_of, setting
from nodkey.core.urls import malformed
from nodkey.gate.states import State
from nodkey.models.failures import certificate_fault
from nodkey.server.site import Site

QUIET_SECONDS = 30
NEEDS_A_PERSON = (State.AWAITING_ARM, State.AWAITING_APPROVAL, State.AWAITING_REVIEW, State.PAUSED)
_PAGE = f"under {page_of('notify')}"
_OVER_LIMIT = "This box or topic is over its limit of messages. Watch the page, or use an ntfy server of your own."


def owner_request(site: Site) -> object:
    """What a run wants of its owner, as a value that differs for each new want. None if nothing."""
    run = site.runs.current
    waiting = run and not run.ended and (run.state in NEEDS_A_PERSON or run.dialogue.question)
    return (run.id, run.state, run.budget.steps, run.dialogue.question) if run and waiting else None


async def notify(site: Site, settings: NotifySettings, link: str, sent: Callable[[], None] = lambda: None) -> None:
    """Ends only by an error. Its own errors never quote the URL, whose topic is a secret."""
    told: object = None
    async with await _client(settings) as client:
        while True:
            await site.changed.until(lambda: owner_request(site) not in (None, told))  # noqa: B023
            told = owner_request(site)
            await _post(client, settings, _message(site, link, "Nodkey needs you"))
            sent()
            await asyncio.sleep(min(QUIET_SECONDS, site.settings.limits.approval_seconds / 4))


async def notify_once(site: Site, settings: NotifySettings, link: str, words: str) -> None:
    async with await _client(settings) as client:
        await _post(client, settings, _message(site, link, words))


async def _client(settings: NotifySettings) -> httpx2.AsyncClient:
    if flaw := malformed(settings.ntfy_url, setting("notify", "ntfy_url")):
        raise Invalid(flaw)
    headers = {"Priority": "4"}  # Below this, a sleeping phone may hear of it only after the card has expired.
    token = settings.token.get_secret_value().strip() if settings.token else ""
    if token:
        if not (token.isascii() and token.isprintable()):
            raise Invalid(f"The token {_PAGE} holds a character that no token has. Copy it again.")
        headers["Authorization"] = f"Bearer {token}"
    return await asyncio.to_thread(lambda: httpx2.AsyncClient(headers=headers, timeout=10, verify=for_https()))


async def _post(client: httpx2.AsyncClient, settings: NotifySettings, message: dict[str, Any]) -> None:
    try:
        (await client.post(settings.ntfy_url, **message)).raise_for_status()
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        advice = _OVER_LIMIT if status == 429 else f"Check the address and the token {_PAGE}."
        raise Unavailable(f"ntfy answered HTTP {status}. {advice}") from None
    except httpx2.HTTPError as error:
        advice = certificate_fault(error) or f"Check the network, and the address {_PAGE}."
        raise Unavailable(f"No answer from ntfy. {advice}") from None


def _message(site: Site, link: str, words: str) -> dict[str, Any]:
    title = f"{site.settings.box.title}: {words}"
    if not title.isascii():
        title = f"=?UTF-8?B?{b64encode(title.encode()).decode()}?="  # RFC 2047, which ntfy reads.
    return {"content": link, "headers": {"Title": title, "Click": str(httpx2.URL(link))}}
