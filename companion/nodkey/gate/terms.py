"""What the owner has laid down for a run, as it stood when the run started."""

from collections.abc import Container
from dataclasses import dataclass

from nodkey.policy.rules import Profile
from nodkey.record.preferences import Calibration
from nodkey.settings.redaction import Redactor


@dataclass(frozen=True)
class Terms:
    profile: Profile
    calibration: Calibration
    secrets: Redactor
    approval_seconds: float
    may_be_blind: bool
    lessons: Container[str]
