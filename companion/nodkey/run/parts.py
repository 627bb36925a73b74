"""What a run works with."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from nodkey.link import Link
from nodkey.record.database import Database
from nodkey.record.history import History
from nodkey.record.preferences import Preferences
from nodkey.record.writer import Record
from nodkey.screen.capture import Capture, NoPicture
from nodkey.screen.frame import Frame
from nodkey.screen.ocr import Reader
from nodkey.settings.config import Settings
from nodkey.signal import Signal


@dataclass(frozen=True)
class Parts:
    settings: Settings
    link: Link
    capture: Capture
    reader: Reader
    database: Database
    record: Record
    history: History
    preferences: Preferences
    clock: Callable[[], float] = time.monotonic  # For every deadline of a run. Frames keep their own time.
    changed: Signal = field(default_factory=Signal)

    @property
    def data_dir(self) -> Path:
        return self.database.folder

    def picture(self) -> Frame | None:
        try:
            return self.capture.picture()
        except NoPicture:
            return None

    def picture_problem(self) -> str:
        try:
            self.capture.picture()
        except NoPicture as error:
            return error.message
        return ""
