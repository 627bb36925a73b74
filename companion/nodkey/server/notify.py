"""Tells the owner's phone, through ntfy, that a run needs them. The message is only a link."""

import asyncio
from collections.abc import Callable

import httpx2

from nodkey.errors import Invalid, Unavailable
from nodkey.gate.states import State
from nodkey.server.site import Site
from nodkey.settings.config import NotifySettings
from nodkey.urls import malformed

QUIET_SECONDS = 30
NEEDS_A_PERSON = (State.AWAITING_ARM, State.AWAITING_APPROVAL, State.AWAITING_REVIEW, State.PAUSED)
_TABLE = "under [notify] in settings.toml"


async def notify(site: Site, settings: NotifySettings, link: str, sent: Callable[[], None] = lambda: None) -> None:
    """Ends only by an error. Those that it raises itself never quote the URL, whose topic is a secret."""

    def need() -> object:
        run = site.runs.current
        waiting = run and not run.ended and (run.state in NEEDS_A_PERSON or run.dialogue.question)
        return (run.id, run.state, run.budget.steps, run.dialogue.question) if run and waiting else None

    if flaw := malformed(settings.ntfy_url, f"ntfy_url {_TABLE}"):
        raise Invalid(flaw)
    headers = {"Title": "Nodkey needs you", "Click": link}
    if token := settings.token and settings.token.get_secret_value().strip():
        if not (token.isascii() and token.isprintable()):
            raise Invalid(f"The token {_TABLE} holds a character that no token has. Copy it again.")
        headers["Authorization"] = f"Bearer {token}"
    told: object = None
    async with await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=10) as client:
        while True:
            await site.changed.until(lambda: need() not in (None, told))  # noqa: B023
            told = need()
            try:
                (await client.post(settings.ntfy_url, content=link)).raise_for_status()
            except httpx2.HTTPStatusError as error:
                status = error.response.status_code
                raise Unavailable(f"ntfy answered HTTP {status}. Check ntfy_url and token {_TABLE}.") from None
            except httpx2.HTTPError:
                raise Unavailable(f"No answer from ntfy. Check the network, and ntfy_url {_TABLE}.") from None
            sent()
            await asyncio.sleep(QUIET_SECONDS)
