"""What comes of the operator's set-up: the calibration, the capture's delay, and the regions that the guard ignores."""

import logging
import sqlite3
from typing import Any, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from nodkey.config.tables import TargetSettings
from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.core.geometry import Geometry
from nodkey.core.setting_names import choice
from nodkey.keyboard.layout import Layout, layout_title, layouts, load_layout
from nodkey.record import changes
from nodkey.record.changes import A_COMMAND
from nodkey.record.database import Database

Model = TypeVar("Model", bound=BaseModel)

LONGEST_DELAY_SECONDS = 1.0  # A calibration waits this long for each move to show. A slower device cannot be used.

log = logging.getLogger(__name__)


class Calibration(BaseModel, frozen=True):
    target: TargetSettings
    geometry: Geometry | None = None  # With none, the pointer's range is the whole picture.
    by_number: bool = False  # The probe has shown that the host takes characters by their number.

    @property
    def layout(self) -> Layout:
        return load_layout(self.target.layout, self.target.os, self.target.iso_swap, self.by_number)

    def __str__(self) -> str:
        """This may read the disk."""
        target = self.target
        layout = layout_title(target.layout, target.os) if target.layout in layouts(target.os) else target.layout
        speed, pointer = choice("speed", target.speed), choice("pointer", target.pointer)
        return f"{choice('os', target.os)}, {layout} layout. Typing speed: {speed}. Pointer: {pointer}"


class CaptureDelay(BaseModel, frozen=True):
    """From an input to the first frame that shows it."""

    seconds: float = Field(ge=0, le=LONGEST_DELAY_SECONDS)
    source: str | None = None  # The capture's settings and device when it was timed.

    def holds_for(self, source: str) -> bool:
        return source == self.source


class Region(BaseModel, frozen=True):
    box: Box
    size: tuple[int, int]  # A region applies only at the resolution at which it was drawn.
    for_good: bool = True  # Otherwise the region ends with the run.

    def __str__(self) -> str:
        return f"The region of {self.box.width}×{self.box.height} at {self.box.x}, {self.box.y}"


class Ignored(BaseModel, frozen=True):
    regions: tuple[Region, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and isinstance(stored.get("boxes"), list):
            return {"regions": [{"box": box, "size": stored.get("size")} for box in stored["boxes"]]}
        return stored

    def at(self, width: int, height: int) -> tuple[Box, ...]:
        return tuple(region.box for region in self.regions if region.size == (width, height))

    def lasting(self) -> "Ignored":
        return Ignored(regions=tuple(region for region in self.regions if region.for_good))


class Preferences:
    def __init__(self, database: Database, stored: dict[str, str], computer: str = "") -> None:
        """`computer` names a simulated computer. Each has preferences of its own, apart from the real one's."""
        self._database = database
        self._prefix = f"{computer} " if computer else ""
        self.calibration = _parsed(Calibration, stored.get(f"{self._prefix}calibration"))
        self.delay = _parsed(CaptureDelay, stored.get(f"{self._prefix}delay"))
        self.ignored = _parsed(Ignored, stored.get(f"{self._prefix}ignored")) or Ignored()

    @classmethod
    async def load(cls, database: Database, computer: str = "") -> Self:
        query = "SELECT name, value FROM preferences"
        stored = await database.read(lambda connection: dict(connection.execute(query).fetchall()))
        return cls(database, stored, computer)

    def ignored_in(self, frame: Frame) -> tuple[Box, ...]:
        return self.ignored.at(frame.width, frame.height)

    async def calibrate(self, calibration: Calibration, by: str = A_COMMAND) -> None:
        await self._save("calibration", calibration, by, [f"Calibrated: {calibration}"])
        self.calibration = calibration

    def delay_seconds(self, source: str) -> float:
        """What to allow for. Too much only slows a run, so a source that has changed gets the most."""
        if self.delay is None:
            return 0
        return self.delay.seconds if self.delay.holds_for(source) else LONGEST_DELAY_SECONDS

    async def note_delay(self, delay: CaptureDelay) -> None:
        """A measurement is nobody's decision, so Changes does not list it."""
        await self._database.write(lambda connection: self._store(connection, "delay", delay))
        self.delay = delay

    async def ignore(self, ignored: Ignored, by: str = A_COMMAND) -> None:
        was = self.ignored.lasting().regions
        now = ignored.lasting().regions
        lines = [f"{each} is ignored for good" for each in now if each not in was]
        lines += [f"{each} is no longer ignored for good" for each in was if each not in now]
        if lines:
            await self._save("ignored", ignored.lasting(), by, lines)
        self.ignored = ignored

    def end_run(self) -> None:
        self.ignored = self.ignored.lasting()

    async def _save(self, name: str, value: BaseModel, by: str, lines: list[str]) -> None:
        def store(connection: sqlite3.Connection) -> None:
            self._store(connection, name, value)
            changes.insert(connection, by, lines)

        await self._database.write(store)

    def _store(self, connection: sqlite3.Connection, name: str, value: BaseModel) -> None:
        connection.execute("REPLACE INTO preferences VALUES (?, ?)", (self._prefix + name, value.model_dump_json()))


def _parsed(model: type[Model], text: str | None) -> Model | None:
    """A damaged preference is dropped, so the box still starts, as one on which it was never set."""
    try:
        return None if text is None else model.model_validate_json(text)
    except ValidationError:
        log.error("A stored preference is damaged, and is not used: %s. Set it again under Set-up.", model.__name__)
        return None
