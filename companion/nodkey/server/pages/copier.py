"""What copying from the screen keeps between requests: the stills that the owner marks, and the turn at OCR."""

import asyncio
from collections import deque
from typing import Annotated

from fastapi import Depends, Request

from nodkey.core.actions import Box
from nodkey.core.frame import Frame
from nodkey.scene.passage import Line, passage, rows_around
from nodkey.scene.proofreading import proofread
from nodkey.scene.secret_masking import MaskingReader

STILLS_KEPT = 4  # In memory only, since a still may show a secret.


class Copier:
    def __init__(self) -> None:
        self.stills: deque[Frame] = deque(maxlen=STILLS_KEPT)
        self._turn = asyncio.Lock()

    async def read(self, reader: MaskingReader, frame: Frame, marked: Box) -> list[Line]:
        """One reading at a time, so that a run has at least every other turn at OCR, however many phones ask."""
        rows = rows_around(frame, marked)
        async with self._turn:
            words = await reader.read(frame, rows)
            return await asyncio.to_thread(lambda: passage(proofread(frame, words), marked))


async def _copier(request: Request) -> Copier:
    copier: Copier = request.app.state.copier
    return copier


TheCopier = Annotated[Copier, Depends(_copier)]
