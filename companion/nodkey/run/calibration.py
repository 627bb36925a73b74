"""Calibration is a planner like any other, so its moves and its typing pass the same path to input."""

import asyncio
import difflib
from collections.abc import Sequence
from dataclasses import replace

from nodkey.config.preferences import LONGEST_DELAY_SECONDS, Calibration
from nodkey.config.tables import TargetSettings
from nodkey.core.actions import Move, Type, Wait
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.geometry import Geometry
from nodkey.core.planner import Finished, Observation, PlannerError, Proposal, Question, Reply, Usage
from nodkey.core.words import TextReader, Word
from nodkey.keyboard import layout_title
from nodkey.keyboard.numbers import METHODS
from nodkey.keyboard.probe import Probe
from nodkey.screen.cursor import find_cursor
from nodkey.screen.fitting import active_picture, fit_geometry, probe_points

OPEN_AN_EDITOR = "The pointer is calibrated. Open an empty text editor on the computer, click into it, and answer here."
IGNORE_SAMPLE = "Never mind what stands before “Nodkey”."
NEEDS_NUM_LOCK = "Alt codes were not tried. For characters that the layout lacks, turn on Num Lock and calibrate again."


class Calibrator:
    usage = Usage()

    def __init__(self, target: TargetSettings, reader: TextReader) -> None:
        self.result = Calibration(target=target)
        self._reader = reader
        self.provisional = Calibration(target=target, by_number=True)  # What this run itself types by.
        self._probe = Probe.of(self.provisional.layout)  # An unknown layout is refused here, before the run starts.
        self._num_lock_was_off = False
        self._frames: list[Frame] = []

    async def plan(self, observation: Observation) -> Reply:
        frame = observation.frame
        statuses = {outcome.status for outcome in observation.outcomes}
        if (
            statuses == {"invalid"}
            and self.result.geometry
            and self._probe.sample
            and self.provisional.target.os == "windows"
        ):
            self._probe = replace(self._probe, sample="")
            self._num_lock_was_off = True
        elif statuses - {"done", "changed", "skipped"}:
            raise PlannerError(
                "A step of the calibration was not carried out. Start it again.", code="calibration_failed"
            )
        if self.result.geometry:
            if statuses == {"done"}:
                return Finished(await self._read_back(frame))
            return Proposal((Type(text=self._probe.line),), "A probe line shows whether the keyboard layout is right.")
        if statuses == {"done"}:
            self._frames.append(frame)
        places = probe_points(frame.width, frame.height)
        if len(self._frames) < len(places):
            x, y = places[len(self._frames)]
            actions = Move(x=x, y=y), Wait(seconds=LONGEST_DELAY_SECONDS)  # The capture's delay is not known yet.
            return Proposal(actions, f"Looking for the pointer, {len(self._frames) + 1} of {len(places)}.")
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
        return fit_geometry(last.width, last.height, samples, picture=active_picture(last), relative=relative)

    async def _read_back(self, frame: Frame) -> str:
        probe = self._probe
        lines = _rows(await self._reader.read(frame))
        nearest = next(iter(difflib.get_close_matches(probe.line, lines, n=1, cutoff=0.4)), "")
        self.result = self.result.model_copy(update={"by_number": probe.shows_sample(nearest)})
        if not nearest:
            finding = "The line could not be found on the screen. The layout may be wrong, or no editor had the focus."
        elif probe.reads_back(nearest):
            finding = "The line reads back correctly, as far as OCR can tell."
            if doubts := " ".join(probe.unconfirmed(nearest)):
                finding = f"OCR could not confirm {doubts}, so the layout may be a similar one. Look closely."
        else:
            likely = await asyncio.to_thread(probe.likely_layout, nearest)
            hint = f" It looks like {layout_title(likely, probe.layout.os)}." if likely != probe.layout.name else ""
            finding = f"The line reads back differently, so the layout may be wrong.{hint}\n{nearest}"
        exact = probe.line if self.result.by_number else replace(probe, sample="").line
        return f"{finding}{self._remark_on_numbers()}\n\nAccept only if the screen shows exactly:\n{exact}"

    def _remark_on_numbers(self) -> str:
        method = METHODS.get(self.result.target.os)
        if self.result.by_number:
            return f"\n\nCharacters that the layout lacks will be entered with {method}."
        if self._probe.sample:
            return (
                f"\n\n{method} did not work here, so characters that the layout lacks will be refused. {IGNORE_SAMPLE}"
            )
        return f"\n\n{NEEDS_NUM_LOCK}" if self._num_lock_was_off else ""


def _rows(words: Sequence[Word]) -> list[str]:
    """Each piece with those beside it, since OCR cuts a line at a wide gap."""
    across = sorted(words, key=lambda word: word.box.x)
    return [
        " ".join(other.text for other in across if 0 <= other.box.centre[1] - word.box.y < word.box.height)
        for word in words
    ]
