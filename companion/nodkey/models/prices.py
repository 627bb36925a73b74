"""What tokens cost."""

from typing import NamedTuple

from pydantic import NonNegativeFloat

from nodkey.settings.config import LocalSettings, ModelSettings

CACHE_WRITE_FACTOR = 2  # Anthropic's one-hour cache.
CACHE_READ_FACTOR = 0.1  # Assumed where the model's own figure is not known.


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None

    def of(self, tokens: Tokens) -> float:
        cache_read = self.input * CACHE_READ_FACTOR if self.cache_read is None else self.cache_read
        fresh = tokens.input + tokens.cache_write * CACHE_WRITE_FACTOR
        return (fresh * self.input + tokens.cache_read * cache_read + tokens.output * self.output) / 1e6


# The providers' list prices in December 2026.
KNOWN = {
    "claude-opus-5-6": Price(4, 20, 0.2),
    "claude-opus-5-5": Price(4, 20),
    "claude-sonnet-5-6": Price(2, 10),
    "claude-sonnet-5-5": Price(2, 10),
    "claude-fable-5-2": Price(8, 40),
    "gpt-6.2-sol": Price(2, 10, 0.1),
    "gpt-6.1-terra": Price(1, 5, 0.05),
}


def price(settings: ModelSettings) -> Price | None:
    if settings.price:
        return Price(*settings.price)
    return Price(0, 0) if isinstance(settings, LocalSettings) else KNOWN.get(settings.model)
