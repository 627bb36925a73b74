"""Confirms a request with a press of ARM, which takes a person at the box.

A press says nothing of what it is for, so only one thing may wait for it: a run, or one request. And since a person may
already be on the way to the box when that thing ends, nobody else can take its place at once. The board is never armed.

All holds follow from one question: for whom could the next press still be meant? Each closes one way to catch a press.

- Something ends early, with no press. Whoever ended it could put their own in its place, so the hold lasts for all the
  time that the owner was given, and for a late press after that.
- A request is confirmed. The owner may press twice, so there is a hold for a late press.
- A request is refused. Whoever refused it may press next for a run, so its asker is held off for as long.

One length for all would either let a press be caught, or keep a phone that has just paired from its first setting for
over a minute. A hold never keeps out the asker that it is for, and none lasts longer than the two times below together.
"""

import asyncio
import math
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nodkey.access.tokens import Tokens
from nodkey.core.alerts import Alerts
from nodkey.core.board_status import BoardStatus
from nodkey.core.errors import Conflict, NodkeyError, Unavailable
from nodkey.core.signal import Signal

WAIT_SECONDS = 60  # The time that the owner is given to walk to the box.
LATE_SECONDS = 15  # For how long a press may still come for something that no longer waits.
POLL_SECONDS = 0.05
LINES_SHOWN = 5
TOPIC = "press"
THE_BOX = ""  # The asker that stands for the box's own STOP button.
RIVALS = "Two requests wanted the same press of ARM, so neither counts. Do not press it."

Asker = int | str  # A token's number, or the secret of a device that has no token yet.
PressState = Literal["waiting", "confirmed", "expired", "withdrawn", "failed"]


class Buttons(Protocol):
    """The part of the board that a request for a press needs."""

    @property
    def status(self) -> BoardStatus: ...

    def disarm(self) -> None: ...


class RunState(Protocol):
    @property
    def awaits_arm(self) -> bool: ...

    @property
    def armed(self) -> bool: ...

    @property
    def ended(self) -> bool: ...


@dataclass
class PressRequest:
    asker: Asker
    subject: object  # Equal in a request that is only sent again.
    title: str = field(compare=False)
    lines: list[str] = field(compare=False)
    act: Callable[[], Awaitable[None]] = field(compare=False)
    id: str = field(compare=False, default_factory=lambda: secrets.token_hex(6))
    expires: float = field(compare=False, default=0)
    state: PressState = field(compare=False, default="waiting")
    message: str = field(compare=False, default="")

    def may_be_repeated_by(self, asker: Asker) -> bool:
        return asker == self.asker and self.state in ("expired", "withdrawn")


class Presses:
    def __init__(
        self, board: Buttons, tokens: Tokens, alerts: Alerts, changed: Signal, clock: Callable[[], float]
    ) -> None:
        self._board = board
        self._tokens = tokens
        self._alerts = alerts
        self._changed = changed
        self._clock = clock
        self.latest: PressRequest | None = None
        self._acting = False
        self._stop_presses = 0
        self._run: tuple[RunState, Asker] | None = None
        # Until when a press may still be meant for each asker's request. That holds off others' requests and runs.
        self._request_holds: dict[Asker, float] = {}
        # Until when a press may still be meant for each asker's run, or be a second press. That holds off requests.
        # It holds off no operator's run, or an agent could keep the owner out by starting runs.
        self._run_holds: dict[Asker, float] = {}
        self._stopped_by_an_agent = False  # The latest run, which was not its own. Then agents' runs are held off too.

    @property
    def waiting(self) -> PressRequest | None:
        return self.latest if self.latest and self.latest.state == "waiting" else None

    @property
    def is_held(self) -> bool:
        """Whether a press may still be meant for something, so that others cannot ask for one."""
        return any(until > self._clock() for until in (*self._request_holds.values(), *self._run_holds.values()))

    def ask(self, request: PressRequest) -> PressRequest:
        if rival := self.waiting:
            if rival == request:
                return rival
            if self._acting:
                raise _busy("Another request is being carried out. Try again.")
            self._request_holds[request.asker] = rival.expires + LATE_SECONDS
            self._end("withdrawn", RIVALS)
            raise Conflict(RIVALS, code="two_requests", retryable=True)
        self.require_free(request.asker)
        status = self._board.status
        self._board.disarm()  # A press that is made already, or begun, was not made for this.
        self.latest = request
        self._stop_presses = status.stop_presses
        request.expires = self._clock() + WAIT_SECONDS
        self._request_holds[request.asker] = request.expires + LATE_SECONDS
        self._show_alert(request)
        return request

    def ask_again(self, id: str, asker: Asker) -> PressRequest:
        """Repeats the latest request, which got no press, so that its asker need not fill in its form again."""
        last = self.latest
        if not (last and last.id == id and last.may_be_repeated_by(asker)):
            raise Conflict("That request cannot be repeated. Go back, and make your change again.")
        return self.ask(PressRequest(last.asker, last.subject, last.title, last.lines, last.act))

    def require_free(self, asker: Asker) -> None:
        """Raises what keeps this asker from asking now, other than a request that waits."""
        if self._run and not self._run[0].ended:
            raise _busy("This takes a press of ARM, which belongs to the run that is under way. End that run first.")
        self._require_no_hold(asker, self._request_holds, self._run_holds)
        if not (status := self._board.status).connected:
            raise Unavailable(f"This takes a press of ARM. {status.problem}")

    def withdraw(self, by: Asker, message: str) -> None:
        if (request := self.waiting) and not self._acting:
            self._end("withdrawn", message)
            if by == request.asker:
                self._request_holds.pop(by, None)
            else:  # Whoever refuses it may press ARM next, for a run, so it cannot be asked again at once.
                self._run_holds[by] = max(self._run_holds.get(by, 0), self._clock() + LATE_SECONDS)

    def stop(self, by: int) -> None:
        self.withdraw(by, "STOP was pressed.")
        if self._run and self._run[1] != by and not self._tokens.is_operator(by):
            self._stopped_by_an_agent = True

    def make_way(self, starter: int) -> None:
        """Frees ARM for a run, which must open with no wait between. Only its starter's own request gives way."""
        if (request := self.waiting) and (request.asker != starter or self._acting):
            raise _busy("ARM is waiting to confirm a request. Confirm it, or refuse it with STOP, first.")
        if self._stopped_by_an_agent and not self._tokens.is_operator(starter):
            self._require_no_hold(starter, self._request_holds, self._run_holds)
        else:
            self._require_no_hold(starter, self._request_holds)
        self.withdraw(starter, "You started a run, which takes the next press.")
        if self._request_holds.pop(starter, -math.inf) > self._clock():
            self._board.disarm()  # A press that came too late for the request.

    def follow(self, run: RunState, starter: Asker) -> None:
        self._run = run, starter
        self._stopped_by_an_agent = False

    async def run(self) -> None:
        while True:
            await self._changed.until(lambda: self.waiting or self._run_waits())
            if request := self.waiting:
                await self._attend(request)
            elif run := self._run:
                due = self._clock() + WAIT_SECONDS  # The walk to the box is as long as for a request.
                await self._changed.until(lambda: self._run is not run or not self._run_waits())
                if not run[0].armed:
                    self._run_holds[run[1]] = max(due, self._clock()) + LATE_SECONDS

    async def _attend(self, request: PressRequest) -> None:
        def revoked(token: int) -> None:
            if token == request.asker and self.waiting is request and not self._acting:
                self._end("withdrawn", "The token that asked was revoked.")

        with self._tokens.watching(revoked):
            while self.waiting is request:
                status = self._board.status
                if self._clock() >= request.expires:
                    self._end("expired", f"ARM was not pressed within {WAIT_SECONDS} seconds.")
                elif status.stop_open or status.stop_presses > self._stop_presses:
                    self.withdraw(THE_BOX, "STOP was pressed, or its wire is loose.")
                elif status.window_open:
                    await self._confirm(request)
                else:
                    self._show_alert(request)  # Again, so that whoever asked cannot dismiss it for the owner.
                    await asyncio.sleep(POLL_SECONDS)

    async def _confirm(self, request: PressRequest) -> None:
        self._board.disarm()  # The press is spent.
        try:
            await self._tokens.refresh()
            if self.waiting is request:
                self._acting = True
                self._request_holds.pop(request.asker, None)
                self._run_holds[request.asker] = self._clock() + LATE_SECONDS
                await request.act()
                self._end("confirmed", "")
        except NodkeyError as error:
            if self.waiting is request:
                self._end("failed", error.message)
        finally:
            self._acting = False

    def _show_alert(self, request: PressRequest) -> None:
        lines = [line[:200] for line in request.lines[:LINES_SHOWN]]
        if len(request.lines) > LINES_SHOWN:
            lines.append("And more.")
        self._alerts.show(TOPIC, "\n".join([f"{request.title}. A press of ARM confirms it; STOP refuses it.", *lines]))

    def _end(self, state: PressState, message: str) -> None:
        if request := self.waiting:
            self._board.disarm()
            request.state = state
            request.message = message
            self._alerts.clear(TOPIC)
            self._changed.notify()

    def _run_waits(self) -> bool:
        return self._run is not None and self._run[0].awaits_arm

    def _require_no_hold(self, asker: Asker, *holds: dict[Asker, float]) -> None:
        now = self._clock()
        for each in holds:
            for lapsed in [other for other, until in each.items() if until <= now]:
                del each[lapsed]
        if others := [until for each in holds for other, until in each.items() if other != asker]:
            raise _busy(
                "Something else was waiting for ARM a moment ago, and a press could still be meant for that. "
                f"Try again in {math.ceil(max(others) - now)} seconds."
            )


def _busy(message: str) -> Conflict:
    return Conflict(message, code="busy", retryable=True)
