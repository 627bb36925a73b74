"""What the operator sets from the page: the calibration, and the regions that the guard ignores."""

import logging
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from nodkey.actions import Box
from nodkey.record.database import Database
from nodkey.screen.frame import Frame
from nodkey.screen.geometry import Geometry
from nodkey.settings.config import TargetSettings

Model = TypeVar("Model", bound=BaseModel)

log = logging.getLogger(__name__)


class Calibration(BaseModel, frozen=True):
    target: TargetSettings
    geometry: Geometry | None = None  # With none, the pointer's range is the whole picture.


class Ignored(BaseModel, frozen=True):
    """Boxes mean something only at the resolution at which they were drawn."""

    size: tuple[int, int] = (0, 0)
    boxes: tuple[Box, ...] = ()

    def at(self, width: int, height: int) -> tuple[Box, ...]:
        return self.boxes if self.size == (width, height) else ()


class Preferences:
    def __init__(self, database: Database, stored: dict[str, str]) -> None:
        self._database = database
        self.calibration = _parsed(Calibration, stored.get("calibration"))
        self.ignored = _parsed(Ignored, stored.get("ignored")) or Ignored()

    @classmethod
    async def load(cls, database: Database) -> Self:
        query = "SELECT name, value FROM preferences"
        return cls(database, await database.read(lambda connection: dict(connection.execute(query).fetchall())))

    def ignored_in(self, frame: Frame) -> tuple[Box, ...]:
        return self.ignored.at(frame.width, frame.height)

    async def calibrate(self, calibration: Calibration) -> None:
        await self._save("calibration", calibration)
        self.calibration = calibration

    async def ignore(self, ignored: Ignored) -> None:
        await self._save("ignored", ignored)
        self.ignored = ignored

    async def _save(self, name: str, value: BaseModel) -> None:
        row = (name, value.model_dump_json())
        await self._database.write(lambda connection: connection.execute("REPLACE INTO preferences VALUES (?, ?)", row))


def _parsed(model: type[Model], text: str | None) -> Model | None:
    """Without a damaged one the box still starts, and only becomes more careful."""
    try:
        return None if text is None else model.model_validate_json(text)
    except ValidationError:
        log.error("A stored preference is damaged, and is not used: %s. Set it again under Set-up.", model.__name__)
        return None
