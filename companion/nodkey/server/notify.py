"""Tells the owner's phone, through ntfy, that a run needs them. The message is only a link."""

import asyncio
import logging

import httpx2

from nodkey.gate.states import State
from nodkey.run.control import Control
from nodkey.settings.config import NotifySettings

QUIET_SECONDS = 30
NEEDS_A_PERSON = (State.AWAITING_ARM, State.AWAITING_APPROVAL, State.AWAITING_REVIEW, State.PAUSED)

log = logging.getLogger(__name__)


async def notify(control: Control, settings: NotifySettings, link: str) -> None:
    def need() -> object:
        run = control.run
        waiting = run and not run.ended and (run.state in NEEDS_A_PERSON or run.question)
        return (run.id, run.state, run.budget.steps, run.question) if run and waiting else None

    headers = {"Title": "Nodkey needs you", "Click": link}
    if settings.token:
        headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
    told: object = None
    async with await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=10) as client:
        while True:
            await control.parts.changed.until(lambda: need() not in (None, told))  # noqa: B023
            told = need()
            try:
                (await client.post(settings.ntfy_url, content=link)).raise_for_status()
            except httpx2.HTTPError as error:
                log.warning("The notification failed: %s", type(error).__name__)  # The topic in the URL is a secret.
            await asyncio.sleep(QUIET_SECONDS)
