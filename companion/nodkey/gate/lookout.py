"""Watches the screen while a step goes out, so that its keys do not land in something that has just opened."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress

from nodkey.actions import Box
from nodkey.gate import halts
from nodkey.gate.card import Card
from nodkey.gate.machine import Interrupted, Machine
from nodkey.gate.waits import Waits
from nodkey.screen.capture import NoPicture
from nodkey.screen.openings import Openings
from nodkey.screen.watch import ScreenChanged, Vigil, Watcher
from nodkey.screen.words import FIELDS


class Lookout:
    """Each question is answered with where the surprise is, and with nothing if there is none."""

    def __init__(self, card: Card, watcher: Watcher, openings: Openings, waits: Waits, machine: Machine) -> None:
        self._card, self._watcher, self._openings, self._waits, self._machine = card, watcher, openings, waits, machine
        self._baseline = card.baseline
        self._vigil: tuple[Vigil, asyncio.Task[None]] | None = None

    async def after_pointer(self) -> tuple[Box, ...]:
        return await self._answer(self._look_again()) if self._baseline else ()

    def begin_typing(self) -> None:
        if self._baseline and not self._vigil:
            vigil = self._watcher.vigil(self._baseline)
            self._vigil = vigil, asyncio.create_task(vigil.watch())
            self._vigil[1].add_done_callback(lambda done: done.cancelled() or done.exception())

    async def while_typing(self, before_enter: bool) -> tuple[Box, ...]:
        if self._vigil is None:
            return ()
        vigil, watching = self._vigil
        if watching.done():
            return await self._answer(watching)
        return await self._answer(vigil.clear()) if before_enter else ()

    def close(self) -> None:
        if self._vigil:
            self._vigil[1].cancel()

    async def _look_again(self) -> None:
        look = await self._watcher.look(time.monotonic())
        opened = (await self._openings.see(look)).opened
        # A field may offer suggestions. Anything else that opens has taken the keys.
        if opened and self._card.step.reading.target.shape not in FIELDS:
            raise ScreenChanged((opened,), look.frame)
        self._baseline = await self._watcher.baseline(look)

    async def _answer(self, work: Awaitable[None]) -> tuple[Box, ...]:
        try:
            with suppress(Interrupted):  # The sender finds that for itself.
                await self._waits.during(self._card.arming, work)
        except ScreenChanged as change:
            return change.boxes
        except NoPicture as error:
            self._machine.halt(halts.pause(error.code, error.message))
        return ()
