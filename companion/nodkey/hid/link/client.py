"""The link: connection, arming, heartbeat, and the delivery of inputs at most once."""

import asyncio
import contextlib
import secrets
import struct
import time
from collections.abc import Callable, Sequence

from nodkey.core.board_status import BoardStatus, Polls
from nodkey.hid.link.errors import DISARM_REASONS, LinkError
from nodkey.hid.link.inputs import Delivery, Input
from nodkey.hid.link.monitor import STALE_SECONDS, StatusMonitor, firmware_version
from nodkey.hid.link.port import SerialPort
from nodkey.hid.link.records import to_record
from nodkey.hid.link.transfer import Transfer
from nodkey_firmware import interlock, protocol

POLL_SECONDS = 0.05
IDLE_POLL_SECONDS = 0.2  # The board tells of a press unasked.
REOPEN_SECONDS = 0.5


class Link:
    def __init__(self, port: str, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._path = port
        self._clock = clock
        self._port: SerialPort | None = None
        self._port_problem = f"The serial port {port} is not open yet."
        self._monitor = StatusMonitor(clock)
        self._heard = asyncio.Event()
        self._turn = asyncio.Lock()
        self._epoch: int | None = None  # The arming that this link asked for. It takes over no other.
        self._next_sequence = 0
        self._inputs_at = float("-inf")
        self._unconfirmed_disarm: int | None = None
        self.polls = Polls()

    @property
    def status(self) -> BoardStatus:
        board = self._monitor.board
        reason = protocol.REASONS[board.reason]
        if board.state == interlock.ARMED and not self._armed:
            reason = "command" if self._connected else "link_lost"
        if not self._connected:
            return BoardStatus(problem=self._problem(), disarm_reason=reason)
        return BoardStatus(
            connected=True,
            firmware_version=firmware_version(board),
            armed=self._armed,
            window_open=board.state == interlock.WINDOW and self._unconfirmed_disarm is None,
            arm_held=bool(board.flags & protocol.ARM_HELD),
            stop_open=bool(board.flags & protocol.STOP_OPEN),
            stop_presses=self._monitor.stop_presses,
            usb_ready=bool(board.flags & protocol.USB_READY),
            caps_lock=bool(board.flags & protocol.CAPS_LOCK),
            disarm_reason=reason,
            num_lock=bool(board.flags & protocol.NUM_LOCK),
        )

    async def run(self) -> None:
        """Keep the port open and the status current, until cancelled. This sends no heartbeat."""
        while True:
            try:
                self._port = SerialPort(self._path, self._receive)
            except LinkError as error:
                self._port_problem = error.message
            else:
                await self._poll(self._port)
            await asyncio.sleep(REOPEN_SECONDS)

    async def arm(self, limit_ms: int = interlock.LONGEST_ARMING_MS) -> None:
        """Use the open window. From here on the board needs `heartbeat()`."""
        async with self._turn:
            if self._armed:
                return
            self._check_window()
            window = self._monitor.epoch
            self._epoch = interlock.next_epoch(window)
            self._next_sequence = 0
            limit = struct.pack(protocol.ARM_PAYLOAD, limit_ms)
            deadline = self._clock() + STALE_SECONDS
            try:
                while not self._armed:
                    self._check_window()
                    if self._monitor.epoch != window or self._clock() > deadline:
                        raise LinkError("The board did not arm. Check its USB cable, and press ARM again.")
                    self._write(protocol.ARM, self._monitor.stamp_ms(), limit)
                    await self._hear(lambda: self._monitor.board.state != interlock.WINDOW)
            except BaseException:
                self.disarm()
                raise

    def heartbeat(self) -> None:
        if self._armed:
            self._write(protocol.HEARTBEAT, self._monitor.stamp_ms())

    def disarm(self) -> None:
        self._epoch = None
        self._unconfirmed_disarm = 1 + secrets.randbelow(interlock.EPOCHS - 1)
        self._write(protocol.DISARM, self._unconfirmed_disarm)

    async def send(self, inputs: Sequence[Input], progress: Callable[[int], None] | None = None) -> Delivery:
        """Raises Invalid, before anything is written, if the board could not play one of the inputs."""
        epoch = self._epoch
        try:
            records = [to_record(item) for item in inputs]
            async with self._turn:
                if not self._monitor.is_armed_in(epoch) or not self._armed:
                    return Delivery("not_sent", 0, detail=self.status.problem or "The board is not armed.")
                return await self._deliver(Transfer(records, self._next_sequence, self._clock()), progress)
        except BaseException:
            self.disarm()
            raise

    async def _deliver(self, transfer: Transfer, progress: Callable[[int], None] | None) -> Delivery:
        monitor = self._monitor
        epoch = self._epoch
        began = self._clock()
        self._next_sequence = transfer.end
        sent = 0
        first_report_at = None
        trouble = ""
        deadline = float("inf")
        while monitor.epoch == epoch:
            board = monitor.board
            now = self._clock()
            if board.sent - transfer.first > sent:
                sent = board.sent - transfer.first
                first_report_at = first_report_at or max(monitor.local_time(board.started_ms), began)
                if progress:
                    progress(sent)
            if board.finished >= transfer.end:
                return Delivery("done", sent, first_report_at)
            if board.state == interlock.DISARMED and board.flags & protocol.SETTLED:
                detail = trouble or DISARM_REASONS[self.status.disarm_reason]
                return Delivery("partial" if sent else "not_sent", sent, first_report_at, detail)
            if not self._connected or now > deadline:
                break
            if self._armed:
                for sequence, payload in transfer.due(board, now):
                    self._write(protocol.INPUTS, sequence, payload)
                    self._inputs_at = now
                if transfer.is_stuck(now):
                    trouble = "The link is too noisy to carry input. Check the UART wires and their ground."
                    self.disarm()
            else:
                deadline = min(deadline, now + STALE_SECONDS)
            await self._hear()
        self.disarm()
        detail = DISARM_REASONS[self.status.disarm_reason]
        return Delivery("unknown", sent, first_report_at, f"{detail} It could not say how much it had sent.")

    async def _poll(self, port: SerialPort) -> None:
        try:
            while port.is_open:
                statuses = self._monitor.statuses
                if self._unconfirmed_disarm is not None:
                    self._write(protocol.DISARM, self._unconfirmed_disarm)
                elif self._clock() - self._inputs_at >= POLL_SECONDS:  # Inputs get a status too, and each costs a key.
                    self._write(protocol.POLL, 0)
                at_rest = self._connected and self._monitor.board.state == interlock.DISARMED
                await asyncio.sleep(IDLE_POLL_SECONDS if at_rest and self._unconfirmed_disarm is None else POLL_SECONDS)
                self.polls = Polls(self.polls.sent + 1, self.polls.lost + (self._monitor.statuses == statuses))
        finally:
            if self._epoch is not None:
                self.disarm()
            port.close()
            self._port_problem = f"The serial port {self._path} has closed. Check its cable."

    def _receive(self, data: bytes) -> None:
        if not self._monitor.is_current:
            self._epoch = None  # An arming that was once reported lost stays lost.
        self._monitor.feed(data)
        if self._monitor.last_disarm == self._unconfirmed_disarm:
            self._unconfirmed_disarm = None
        if self._monitor.board.state == interlock.ARMED and not self._armed and self._unconfirmed_disarm is None:
            self.disarm()
        self._heard.set()

    async def _hear(self, awaited: Callable[[], bool] = lambda: True) -> None:
        """Wait for a status that meets `awaited`, for no longer than one poll."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                while True:
                    self._heard.clear()
                    await self._heard.wait()
                    if awaited():
                        return

    def _write(self, kind: int, sequence: int, payload: bytes = b"") -> None:
        if self._port:
            frame = protocol.encode(kind, self._monitor.epoch, sequence, payload)
            self._port.write(frame, first=kind == protocol.DISARM)

    def _check_window(self) -> None:
        status = self.status
        if not status.connected:
            raise LinkError(status.problem)
        if status.stop_open:
            raise LinkError("STOP is pressed, or its wire is open. Release it, then press ARM.")
        if not status.window_open:
            raise LinkError("Press ARM on the box first.")

    def _problem(self) -> str:
        if not (self._port and self._port.is_open):
            return self._port_problem
        if self._monitor.mismatch:
            return self._monitor.mismatch
        return (
            f"The board does not answer on {self._path}. Check that it has power from the target, that TX and RX "
            "are crossed, and that the maintenance jumper is off."
        )

    @property
    def _connected(self) -> bool:
        return self._port is not None and self._port.is_open and self._monitor.is_current

    @property
    def _armed(self) -> bool:
        return self._connected and self._monitor.is_armed_in(self._epoch)
