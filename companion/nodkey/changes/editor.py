"""An operator's changes to the settings, from the page and the API alike."""

import asyncio

from nodkey import tomlfile
from nodkey.changes.drafts import Draft, Edit, drafted
from nodkey.changes.live import LiveSettings
from nodkey.changes.presses import Presses, Request
from nodkey.changes.tree import Json, shown, words
from nodkey.errors import Conflict, NodkeyError, Unavailable
from nodkey.files import write_whole
from nodkey.record.tokens import Caller

MAX_LINES = 200  # Of one change, so that the owner can read it before a press.
OVERTAKEN = "The settings were changed meanwhile, so nothing was written. Look at them, and make your change again."


class Editor:
    def __init__(self, live: LiveSettings, presses: Presses) -> None:
        self._live = live
        self._presses = presses

    async def read(self) -> Json:
        await self._live.refresh()
        return await asyncio.to_thread(shown, self._live.stored)

    async def change(self, caller: Caller, edit: Edit) -> Request | None:
        """None if it is done. Otherwise none of it is, until the request is confirmed."""
        async with self._live.turn:
            draft = await self._draft(edit)
            lines = await asyncio.to_thread(words, draft.found)
            if len(lines) > MAX_LINES:
                raise Conflict(f"Change at most {MAX_LINES} keys and rules at a time.", code="too_many_changes")
            if not draft.needs_press:
                await self._write(caller, draft, lines)
                return None

        async def confirmed() -> None:
            async with self._live.turn:
                if (now := await self._draft(edit)).found != draft.found:  # A press covers what was shown.
                    raise Conflict(OVERTAKEN)
                await self._write(caller, now, lines)

        return self._presses.ask(
            Request(caller.id, draft.found, f"{caller} asks to change the settings", lines, confirmed)
        )

    async def _draft(self, edit: Edit) -> Draft:
        await self._live.take_in_edits()
        return await asyncio.to_thread(drafted, edit, self._live)

    async def _write(self, caller: Caller, draft: Draft, lines: list[str]) -> None:
        live = self._live
        if not lines:
            return
        await live.changes.add(str(caller), lines, draft.needs_press)  # First, so that no change goes unrecorded.
        try:
            await asyncio.to_thread(self._replace, draft)
        except NodkeyError as error:
            await live.changes.add(str(caller), [f"That change failed. {error.message}"], draft.needs_press)
            raise
        await live.adopt({**live.texts, **draft.texts}, draft.stored, live.faults)

    def _replace(self, draft: Draft) -> None:
        folder = self._live.data_dir
        if any(tomlfile.read(folder / name) != self._live.texts[name] for name in draft.texts):
            raise Conflict(OVERTAKEN)
        for name, text in draft.texts.items():
            try:
                write_whole((folder / name).resolve(), text.encode(), 0o600)  # Through a link, which stays one.
            except OSError as error:
                raise Unavailable(f"Cannot write {name}: {error.strerror}. It is as it was.") from None
