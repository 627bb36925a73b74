"""The daily cap. A request is charged the most that it can cost before it is sent, so several cannot overrun it."""

import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from nodkey.errors import NodkeyError
from nodkey.models.dialect import CONTEXT_FULL, Dialect, Json
from nodkey.models.prices import Price, Tokens
from nodkey.proxy.ledger import Ledger

# Text is counted at a token a byte, which no tokeniser exceeds. These are for what bytes say nothing about.
HIDDEN_TOKENS = 8_000  # The provider's own description of its computer tool.
PICTURE_TOKENS = 10_000
FILE_TOKENS = 2_000_000  # No appliance sends one, and it can fill any context.
PICTURES = ("image", "input_image", "image_url", "computer_screenshot")
FILES = ("document", "file", "input_file", "item_reference")
# A provider does not bill what it refuses. After any other failure it may have, so the hold stands.
UNBILLED = ("provider_key", "provider_rate_limit", "provider_rejected", "provider_unavailable", CONTEXT_FULL)


def most_tokens(request: Json) -> tuple[int, int]:
    """In and out."""
    return HIDDEN_TOKENS + _size(request), request.get("max_tokens") or request["max_output_tokens"]


def _size(value: object, is_text: bool = False) -> int:
    if isinstance(value, list | tuple):
        return sum(1 + _size(each, is_text) for each in value)
    if not isinstance(value, dict):
        return 2 + len(str(value).encode(errors="replace"))
    kind = None if is_text else value.get("type")
    if kind in PICTURES or kind in FILES:
        return PICTURE_TOKENS if kind in PICTURES else FILE_TOKENS
    # The input of a call is read as text, whatever it looks like.
    return sum(2 + _size(key) + _size(each, is_text or bool(kind and key == "input")) for key, each in value.items())


class DailyCap:
    def __init__(self, ledger: Ledger, dollars: float, price: Price, dialect: Dialect, model: object) -> None:
        self._ledger, self._dollars, self._price, self._dialect, self._model = ledger, dollars, price, dialect, model

    def most(self, history: Sequence[Json]) -> int:
        """It walks all of the history, so call it in a thread."""
        tokens_in, tokens_out = most_tokens(self._dialect.request(self._model, history))
        return self._cost(Tokens(cache_write=tokens_in, output=tokens_out))

    @asynccontextmanager
    async def holding(self, host_id: str, most: int) -> AsyncIterator[Callable[[Tokens], None]]:
        """Yields a function to call with what was really used."""
        hold = await self._ledger.hold(host_id, most, round(self._dollars * 1e6))
        if not hold.granted:
            raise NodkeyError(
                f"This appliance has used ${hold.spent / 1e6:.2f} of its daily cap of ${self._dollars:g}, and this "
                f"request could cost ${most / 1e6:.2f}. Wait until 00:00 UTC, or raise dollars_a_day in proxy.toml.",
                code="daily_cap",
            )
        used: list[Tokens] = []
        try:
            yield used.append
        except NodkeyError as error:
            used += [Tokens()] * (error.code in UNBILLED)
            raise
        finally:
            if used:
                await self._ledger.correct(host_id, hold.day, self._cost(used[0]) - most)

    def _cost(self, tokens: Tokens) -> int:
        return math.ceil(round(self._price.of(tokens, self._dialect.CACHE_WRITE_FACTOR) * 1e6, 3))
