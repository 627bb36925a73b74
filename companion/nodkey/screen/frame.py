"""One captured picture."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class Frame:
    jpeg: bytes = field(repr=False)
    width: int
    height: int
    grabbed_at: float  # On the clock of time.monotonic().

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.jpeg).hexdigest()
