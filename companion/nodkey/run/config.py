"""What the owner has laid down for a run, as it stood when the run started."""

from dataclasses import dataclass

from nodkey.config.preferences import Calibration
from nodkey.config.redaction import Redactor
from nodkey.config.rules import Profile
from nodkey.scene.scenes import Scenes
from nodkey.scene.secret_masking import MaskingReader


@dataclass(frozen=True)
class RunConfig:
    profile: Profile
    follows_default: bool
    calibration: Calibration
    secrets: Redactor
    reader: MaskingReader
    scenes: Scenes
    approval_seconds: float
    has_a_reviewer: bool
