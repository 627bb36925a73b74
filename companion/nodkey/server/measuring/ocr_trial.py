"""Times OCR on a drawn page, so that the figure compares between boxes and owes nothing to the owner's screen."""

import asyncio
import random
import time
from dataclasses import dataclass

import cv2
import numpy as np

from nodkey.core.frame import Frame
from nodkey.core.words import TextReader
from nodkey.screen import images

LINES = 10
_WIDTH = 1280
_HEIGHT = 720
_FONT = cv2.FontFace("sans")  # Built into OpenCV.


@dataclass(frozen=True)
class OcrTrial:
    seconds: float
    lines_read: int


async def try_ocr(reader: TextReader) -> OcrTrial:
    await reader.read(await asyncio.to_thread(_page, _new_numbers(1)))  # The models may have to load first.
    numbers = _new_numbers(LINES)
    page = await asyncio.to_thread(_page, numbers)
    began = time.monotonic()
    text = " ".join(word.text for word in await reader.read(page))
    return OcrTrial(time.monotonic() - began, sum(str(number) in text for number in numbers))


def _new_numbers(count: int) -> list[int]:
    """They differ each time, so that no earlier reading can be reused."""
    return random.sample(range(100_000, 1_000_000), count)


def _page(numbers: list[int]) -> Frame:
    pixels = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    for row, number in enumerate(numbers, 1):
        cv2.putText(pixels, f"Invoice {number} is ready to be checked", (60, 60 * row), (0, 0, 0), _FONT, 22)
    return Frame(images.encode(pixels), _WIDTH, _HEIGHT, time.monotonic())
