"""What the owner has laid down for a run, as it stood when the run started."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from nodkey.policy.context import Teacher
from nodkey.policy.plan import Actions
from nodkey.policy.rules import Profile
from nodkey.policy.verdict import Opinion
from nodkey.record.preferences import Calibration
from nodkey.record.trusts import Trust
from nodkey.screen.frame import Frame
from nodkey.settings.redaction import Redactor


@dataclass(frozen=True)
class Terms:
    profile: Profile
    calibration: Calibration
    secrets: Redactor
    approval_seconds: float
    may_be_blind: bool
    lessons: Mapping[str, Teacher]
    review: Callable[[Frame, Actions, Sequence[str]], Awaitable[Opinion | None]] | None = None
    trust: Callable[[], Trust | None] = lambda: None  # In the routine that is replayed, for as long as that holds.
