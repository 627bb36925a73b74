"""An owner who keeps each card's first screenful, with the card as the API gives it, for a reader to be tried on."""

import json

from playwright.async_api import TimeoutError as NotShown

from tests.browser.phone import phone, settled
from tests.tasks.owner import Owner

SHOWN_MS = 10_000


class OwnerWithAPhone(Owner):
    async def attend(self, run_id):
        async with phone(extra_http_headers={"Authorization": self._http.headers["Authorization"]}) as self._page:
            await self._page.goto(str(self._http.base_url))
            await super().attend(run_id)

    async def _keep_frame(self, number, card):
        path = self._frames / f"{self._score.task.name}-{number:02}"
        try:
            await self._page.locator(f"[value='{card['nonce']}']").wait_for(state="attached", timeout=SHOWN_MS)
        except NotShown:  # It was withdrawn.
            return
        await settled(self._page)
        await self._page.screenshot(path=path.with_suffix(".png"))
        path.with_suffix(".json").write_text(json.dumps(card, indent=1))
