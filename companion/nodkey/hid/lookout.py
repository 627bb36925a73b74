"""Watches the screen while a step goes out, so that its keys do not land in something that has just opened."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress

from nodkey.actions import Box
from nodkey.gate import halts
from nodkey.gate.machine import Interrupted
from nodkey.hid.control import Control
from nodkey.hid.waits import Waits
from nodkey.screen import Baseline
from nodkey.screen.capture import NoPicture
from nodkey.screen.openings import Openings
from nodkey.screen.watch import ScreenChanged, Vigil, Watcher
from nodkey.screen.words import FIELDS, Shape


class Lookout:
    """Each question is answered with where the surprise is, and with nothing if there is none."""

    def __init__(
        self,
        arming: int,
        baseline: Baseline | None,
        shape: Shape,
        watcher: Watcher,
        openings: Openings,
        waits: Waits,
        control: Control,
    ) -> None:
        """`shape` is that of the step's target. With no baseline, nothing is watched."""
        self.shape = shape
        self._arming, self._baseline = arming, baseline
        self._watcher, self._openings, self._waits, self._control = watcher, openings, waits, control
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
        if opened and self.shape not in FIELDS:
            raise ScreenChanged((opened,), look.frame)
        self._baseline = await self._watcher.baseline(look)

    async def _answer(self, work: Awaitable[None]) -> tuple[Box, ...]:
        try:
            with suppress(Interrupted):  # The sender finds that for itself.
                await self._waits.during(self._arming, work)
        except ScreenChanged as change:
            return change.boxes
        except NoPicture as error:
            self._control.halt(halts.pause(error.code, error.message))
        return ()
