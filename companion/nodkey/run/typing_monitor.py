"""Watches the screen while a step goes out: its keys must show, and be right and in their place before an Enter."""

import asyncio
import time
from contextlib import suppress

from nodkey.core.actions import Box, InputAction, Key, Type, points
from nodkey.core.frame import Frame
from nodkey.core.words import INERT
from nodkey.gate import halts
from nodkey.gate.authorise import Ticket
from nodkey.gate.machine import Interrupted
from nodkey.gate.permit import PermitKind
from nodkey.hid.sending import Stop
from nodkey.keyboard.pace import CATCH_UP_MS
from nodkey.policy.focus import Focus
from nodkey.policy.judge import judge
from nodkey.policy.kinds import commits
from nodkey.run.claims import StepDraft
from nodkey.run.reading.surroundings import intruder, is_in_the_way
from nodkey.run.reading.whereabouts import where_it_shows
from nodkey.run.run import Run
from nodkey.scene.readback import AMISS, Arrival, Fate
from nodkey.scene.scenes import Opening
from nodkey.scene.secret_masking import READING_SECONDS
from nodkey.screen.capture import NoPicture
from nodkey.screen.sudden_windows import Opened, SurpriseWatch
from nodkey.screen.watch import Look

FOCUS_SECONDS = 0.1  # A program needs a moment after a click before it takes keys.
SURPRISE = "Something opened that could have taken the keys. Look again."
ELSEWHERE = "The text was typed where its Enter may send or run it."
NOWHERE = "The text shows nowhere while other things change, so its keys may be taken as shortcuts. Look again."


class TypingMonitor:
    def __init__(self, run: Run, draft: StepDraft, ticket: Ticket) -> None:
        self._run = run
        self._draft = draft
        self._ticket = ticket
        self._actions = draft.compiled.actions
        self._scene = draft.scene
        self.line_began_on = draft.frame
        self._moving = draft.moving
        self._watching: tuple[SurpriseWatch, asyncio.Task[None]] | None = None
        self._seen_to_arrive = False
        self._piece_began_at: float | None = None  # When the watch last let keys go.
        self.focus = draft.reading.context.focus
        self.is_held = False  # An Enter was held back, to be judged as a step of its own.
        self.misread: tuple[list[Arrival], Frame] | None = None  # What was read, if that is why.

    async def before(self, index: int, characters: int) -> Stop | None:
        """Why this action must not begin, or not go on after so many characters."""
        if points(self._actions[index]):
            return None
        try:
            with suppress(Interrupted):  # The sender finds that for itself.
                return await self._run.waits.during(
                    self._ticket.offer.arming, self._check(index, characters), READING_SECONDS
                )
        except NoPicture as error:
            self._run.gate.halt(halts.pause(error.code, error.message))
        return None

    def close(self) -> None:
        if self._watching:
            self._watching[1].cancel()

    def sent_before(self, index: int, characters: int) -> tuple[InputAction, ...]:
        action = self._actions[index]
        begun = (Type(text=action.text[:characters]),) if isinstance(action, Type) and characters else ()
        return *self._actions[:index], *begun

    async def _check(self, index: int, characters: int) -> Stop | None:
        if not characters and index == bool(points(self._actions[0])):
            return await self._begin(index)
        if not characters and isinstance(self._actions[index - 1], Key):
            await asyncio.sleep(CATCH_UP_MS / 1000)
        while self._watching:
            try:
                return await self._follow(index, characters, *self._watching)
            except Opened as opened:
                if not await self._passes(opened.box, index, characters):
                    return Stop(SURPRISE, (opened.box,))
        return None

    async def _begin(self, index: int) -> Stop | None:
        """Keys are watched from their start if there are several actions of them, or a text that can be paused."""
        draft = self._draft
        look = draft.look if draft.baseline else None
        watched = len(self._actions) > index + 1 or bool(draft.compiled.parts[index].pauses)
        await asyncio.sleep(FOCUS_SECONDS if index else 0)
        if index and look and (watched or draft.reading.aim.target.shape not in INERT):
            look = await self._run.watcher.look(time.monotonic())
            self._scene = await self._run.scene(look)
            self.line_began_on = look.frame
            if opened := await intruder(self._scene):
                return Stop(SURPRISE, (opened.box,))
        if look and watched:
            await self._watch_from(look)
        return None

    async def _follow(
        self, index: int, characters: int, watch: SurpriseWatch, watching: asyncio.Task[None]
    ) -> Stop | None:
        action = self._actions[index]
        before_enter = action.text[characters] == "\n" if isinstance(action, Type) else commits(action)
        if before_enter or (characters and not self._seen_to_arrive):
            frame = await watch.clear()
            arrivals = await self._read_back(index, characters, frame, watch, before_enter)
            self._seen_to_arrive = True
            if before_enter and (doubts := self._run.uncommitted.doubts_of(arrivals)):
                self.is_held = True
                self.misread = arrivals, frame
                return Stop(f"{doubts}.")
            if before_enter and (doubts_of_row := self._doubts_of_the_row()):
                self.is_held = True
                return Stop(f"{doubts_of_row[0]}.")
            if before_enter and await self._does_more_than_claimed(index, characters, frame):
                self.is_held = True
                return Stop(ELSEWHERE)
            if any(arrival.fate == "nowhere" for arrival in arrivals):
                return Stop(NOWHERE)
            self.line_began_on = frame if before_enter else self.line_began_on
        elif self._piece_began_at:
            # The watch may lag by one piece. So a dialog gets two at most, and a slow box types more slowly.
            await watch.clear_at(self._piece_began_at)
        if watching.done():
            watching.result()
        self._piece_began_at = time.monotonic()
        return None

    def _doubts_of_the_row(self) -> tuple[str, ...]:
        table = self._run.table
        return table.doubts() if table and self._ticket.permit.kind is not PermitKind.TAP else ()

    async def _does_more_than_claimed(self, index: int, characters: int, frame: Frame) -> bool:
        """Whether the text has appeared where its Enter has a consequence, of which the step's claim said nothing."""
        assert self._scene
        line = self._run.uncommitted.after(self.sent_before(index, characters), self.line_began_on)
        believed = Focus() if "\t" in line.text and self.focus.kind != "terminal" else self.focus
        self.focus = await where_it_shows(line, believed, self._scene.at(frame), self._moving)
        ticket = self._ticket
        verdict = ticket.offer.claim.verdict
        context = self._draft.reading.context.with_focus(self.focus)
        there = await asyncio.to_thread(judge, self._run.profile, self._actions, None, context=context)
        if ticket.is_the_reviewers:
            return there.risk == "risky" and not (verdict.consequence and there.may_be_cleared)
        was_named = verdict.consequence and (verdict.risk == "risky" or ticket.permit.kind is PermitKind.TAP)
        return there.risk == "risky" and not was_named

    async def _passes(self, box: Box, index: int, characters: int) -> bool:
        """Suggestions or a tooltip may open, if every key so far has arrived. The watch then starts again."""
        look = await self._run.watcher.look(time.monotonic())
        assert self._scene
        opening = Opening(box, self._scene.frame)
        self._scene = scene = await self._run.scene(look)
        arrivals = await self._read_back(index, characters, look.frame)
        typed_at = arrivals[-1].box if arrivals else None
        if await is_in_the_way(scene, opening, typed_at) or await intruder(scene, typed_at):
            return False
        await self._watch_from(look)
        return all(arrival.is_whole for arrival in arrivals)

    async def _read_back(
        self, index: int, characters: int, frame: Frame, watch: SurpriseWatch | None = None, to_commit: bool = False
    ) -> list[Arrival]:
        assert self._scene
        typed = self._run.uncommitted
        line = typed.after(self.sent_before(index, characters), self.line_began_on)
        wanting: tuple[Fate, ...] = (*AMISS, "not yet") if to_commit else ("nowhere",)
        return await typed.read(line, self._scene.at(frame), self._moving, watch.clear if watch else None, wanting)

    async def _watch_from(self, look: Look) -> None:
        self.close()
        baseline = await self._run.watcher.baseline(look)
        self._moving = baseline.unwatched
        watch = self._run.watcher.surprise_watch(baseline)
        self._watching = watch, asyncio.create_task(watch.watch())
        self._watching[1].add_done_callback(lambda done: done.cancelled() or done.exception())
