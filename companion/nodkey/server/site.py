"""What the routes share, and the dependencies that hand it to them. Nothing here leads to the link."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from fastapi import Depends, Request

from nodkey.access.lessons import Lessons
from nodkey.access.pairings import Pairings
from nodkey.access.presses import Presses
from nodkey.access.restored import RestoredAccess
from nodkey.access.tokens import Tokens
from nodkey.config.editing.editor import Editor
from nodkey.config.live import LiveSettings
from nodkey.config.preferences import Preferences
from nodkey.config.settings import Settings
from nodkey.core.alerts import Alerts
from nodkey.core.caller import Caller
from nodkey.core.signal import Signal
from nodkey.gate.card import StaleApproval
from nodkey.hid.board import Board
from nodkey.models.results import ModelResults
from nodkey.record.history import History
from nodkey.record.search import Search
from nodkey.record.writer import Record
from nodkey.routines.library import Library
from nodkey.run.regions import Regions
from nodkey.run.run import Run
from nodkey.run.run_access import RunAccess
from nodkey.run.runs import Runs
from nodkey.scene.ocr import Reader
from nodkey.screen.capture import Capture
from nodkey.server.measuring.measurer import Measurer
from nodkey.server.mqtt.hearing import StopHearing
from nodkey.server.pages.live_view import LiveView

STREAM_TURN_SECONDS = 0.005


class Simulator(Protocol):
    async def press(self, button: Literal["arm", "stop"]) -> None: ...

    async def host(self) -> dict[str, Any]: ...


@dataclass
class Site:
    live: LiveSettings
    presses: Presses
    editor: Editor
    pairings: Pairings
    restored: RestoredAccess
    model_results: ModelResults
    measurer: Measurer
    data_dir: Path
    runs: Runs
    access: RunAccess
    regions: Regions
    library: Library
    board: Board
    capture: Capture
    reader: Reader
    record: Record
    history: History
    search: Search
    preferences: Preferences
    tokens: Tokens
    alerts: Alerts
    lessons: Lessons
    changed: Signal
    clock: Callable[[], float]  # For every deadline of a run. Frames keep their own time.
    names: tuple[str, ...] = ()  # The host names to answer to, besides localhost and addresses.
    simulator: Simulator | None = None
    live_view: LiveView = field(default_factory=LiveView)
    hearing: StopHearing = field(default_factory=StopHearing)
    _stream_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def settings(self) -> Settings:
        """The settings as they are now. Keep no copy, or follow them with `live.follow`."""
        return self.live.current

    async def stream_may_go_on(self) -> bool:
        """One change wakes every stream. They take turns, or all their work would come before the next heartbeat."""
        async with self._stream_turn:
            await asyncio.sleep(STREAM_TURN_SECONDS)
            return not self.runs.closing


# These are coroutines so that FastAPI calls them on the loop, and never behind a busy thread.
async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _operator(request: Request) -> Caller:
    caller = await _caller(request)
    caller.require_operator()
    return caller


TheSite = Annotated[Site, Depends(_site)]
Anyone = Annotated[Caller, Depends(_caller)]
Operator = Annotated[Caller, Depends(_operator)]
OPERATORS_ONLY = [Depends(_operator)]


async def _live(run_id: str, site: TheSite, caller: Anyone) -> Run:
    return await site.access.live(run_id, caller)


async def _asking(run_id: str, site: TheSite, caller: Operator) -> Run:
    await site.access.find(run_id, caller)
    if run := site.runs.named(run_id):
        return run
    raise StaleApproval


Live = Annotated[Run, Depends(_live)]
Asking = Annotated[Run, Depends(_asking)]  # For a decision, to which an ended run is just a stale card.
