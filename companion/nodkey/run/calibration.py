"""Calibration is a planner like any other, so its moves and its typing pass the same path to input."""

import asyncio
import difflib
from contextlib import suppress

from nodkey.actions import Move, Type
from nodkey.errors import Invalid
from nodkey.keyboard import UntypeableText, reports
from nodkey.planner import Finished, Observation, PlannerError, Proposal, Question, Reply, Usage
from nodkey.record.preferences import Calibration
from nodkey.screen.cursor import find_cursor
from nodkey.screen.frame import Frame
from nodkey.screen.geometry import Geometry, active_picture, probe_points
from nodkey.screen.ocr import Reader
from nodkey.settings.config import TargetSettings

# Letters, digits and signs that stand on different keys in the common layouts.
PROBE = "Nodkey amazing quartz wavy 2468 @ ; / - ="
BEYOND_ASCII = "ä é ñ ø å ç ł č ğ шифр σήμα שלום"
OPEN_AN_EDITOR = "The pointer is calibrated. Open an empty text editor on the computer, click into it, and answer here."


class Calibrator:
    usage = Usage()

    def __init__(self, target: TargetSettings, reader: Reader) -> None:
        self.result = Calibration(target=target)
        self._reader = reader
        self._line = _probe_line(target)
        self._frames: list[Frame] = []

    async def plan(self, observation: Observation) -> Reply:
        frame, statuses = observation.frame, {outcome.status for outcome in observation.outcomes}
        if statuses - {"done", "changed", "skipped"}:
            raise PlannerError(
                "A step of the calibration was not carried out. Start it again.", code="calibration_failed"
            )
        if self.result.geometry:
            if statuses == {"done"}:
                return Finished(await self._read_back(frame))
            return Proposal((Type(text=self._line),), "A probe line shows whether the keyboard layout is right.")
        self._frames += [frame] * (statuses == {"done"})
        places = probe_points(frame.width, frame.height)
        if len(self._frames) < len(places):
            x, y = places[len(self._frames)]
            return Proposal((Move(x=x, y=y),), f"Looking for the pointer, {len(self._frames) + 1} of {len(places)}.")
        try:
            self.result = Calibration(target=self.result.target, geometry=await asyncio.to_thread(self._measure))
        except Invalid as error:
            raise PlannerError(error.message, code="calibration_failed") from None
        return Question(OPEN_AN_EDITOR)

    async def close(self) -> None:
        self._frames.clear()

    def _measure(self) -> Geometry:
        last = self._frames[-1]
        sent = map(Geometry.whole(last.width, last.height).to_hid, probe_points(last.width, last.height))
        samples = list(zip(sent, find_cursor(self._frames), strict=True))
        relative = self.result.target.pointer == "relative"
        return Geometry.fit(last.width, last.height, samples, picture=active_picture(last), relative=relative)

    async def _read_back(self, frame: Frame) -> str:
        lines = [word.text for word in await self._reader.read(frame)]
        nearest = next(iter(difflib.get_close_matches(self._line, lines, n=1, cutoff=0.4)), None)
        if nearest is None:
            finding = "The line could not be found on the screen."
        elif _as_ocr_can_tell(self._line) in _as_ocr_can_tell(nearest):
            finding = "The line reads back correctly, as far as OCR can tell."
        else:
            finding = f"The line reads back differently, so the layout may be wrong:\n{nearest}"
        return f"{finding}\n\nAccept only if the screen shows exactly:\n{self._line}"


def _probe_line(target: TargetSettings) -> str:
    """The words that this layout can type. An unknown layout is refused here, before the run starts."""
    words = []
    for word in (*PROBE.split(), *BEYOND_ASCII.split()):
        with suppress(UntypeableText):
            reports(word, layout=target.layout, os=target.os)
            words.append(word)
    return " ".join(words)


def _as_ocr_can_tell(line: str) -> str:
    return "".join(character for character in line if character.isascii() and not character.isspace())
