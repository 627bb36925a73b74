"""Spares the models a box that they have worked on before, in whichever frame or reading, if its pixels are the same.

A routine meets the same screens, buttons and rows again and again. Only the OCR process holds this memory.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from nodkey.core.actions import Box
from nodkey.core.words import Word
from nodkey.scene.pages import Recogniser
from nodkey.screen.difference import MIN_NOISE, Picture, box_of, changed
from nodkey.screen.images import Pixels

Result = TypeVar("Result")

MAX_BYTES = 16_000_000  # For the lines, and again for the bands: some 10 dense pages of one, and 5 of the other.
MAX_LOOKS = 8  # Of one box. Each may cost a comparison.
_ENTRY_BYTES = 4_000  # Beside its pixels.
_SURE = 0.9  # Noise may have decided a character that is less sure, so another frame gets a reading of its own.


class LineMemory:
    """A Recogniser for the frame that it was last shown."""

    def __init__(self, engine: Recogniser) -> None:
        self._engine = engine
        self._bands: _Results[list[Box]] = _Results(lambda _: True)
        self._lines: _Results[Word] = _Results(lambda word: min((word.confidence, *word.sureness)) >= _SURE)
        self._picture: Picture

    def show(self, jpeg: bytes) -> None:
        self._picture = Picture.of(jpeg)

    def find_lines(self, pixels: Pixels, band: Box) -> list[Box]:
        return [*self._bands.of(self._picture, band, lambda: self._engine.find_lines(pixels, band))]

    def read_line(self, pixels: Pixels, box: Box) -> Word:
        return self._lines.of(self._picture, box, lambda: self._engine.read_line(pixels, box))


@dataclass(frozen=True, eq=False)
class _Known(Generic[Result]):
    look: Picture  # The very pixels that gave the result, so that a slow fade adds up.
    result: Result

    @property
    def weight(self) -> int:
        return self.look.luma.nbytes + self.look.cells.nbytes + _ENTRY_BYTES

    def holds_for(self, look: Picture) -> bool:
        """By the guard's comparison at its strictest. A noisier device only has more read again."""
        return look.size == self.look.size and not changed(self.look, look, MIN_NOISE).any()


class _Results(Generic[Result]):
    def __init__(self, is_worth_keeping: Callable[[Result], bool]) -> None:
        self._is_worth_keeping = is_worth_keeping
        self._by_box: OrderedDict[Box, list[_Known[Result]]] = OrderedDict()  # The last used comes last, in both.
        self._bytes = 0

    def of(self, picture: Picture, box: Box, work: Callable[[], Result]) -> Result:
        look = picture.part(box_of(picture.tiles_of(box)))
        earlier = self._by_box.get(box, [])
        known = next((each for each in reversed(earlier) if each.holds_for(look)), None) or _Known(look, work())
        if self._is_worth_keeping(known.result):
            self._keep(box, [*(each for each in earlier if each is not known), known][-MAX_LOOKS:])
        return known.result

    def _keep(self, box: Box, looks: list[_Known[Result]]) -> None:
        self._forget(box)
        self._by_box[box] = looks
        self._bytes += sum(each.weight for each in looks)
        while self._bytes > MAX_BYTES:
            self._forget(next(iter(self._by_box)))

    def _forget(self, box: Box) -> None:
        self._bytes -= sum(each.weight for each in self._by_box.pop(box, ()))
