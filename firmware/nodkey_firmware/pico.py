"""The main loop, and all that touches the chip's pins and clock."""

import os
import time

import machine

from nodkey_firmware import pins, protocol
from nodkey_firmware.controller import Controller
from nodkey_firmware.hid import WITHDRAW_AFTER_MS
from nodkey_firmware.interlock import HEARTBEAT_MS

_READ_BYTES = 256


class Pico:
    def __init__(self) -> None:
        pin = machine.Pin
        self._watchdog = machine.WDT(timeout=HEARTBEAT_MS)
        self._arm = pin(pins.ARM, pin.IN, pin.PULL_UP)
        self._stop = pin(pins.STOP, pin.IN, pin.PULL_UP)
        self._led = pin(pins.LED, pin.OUT)
        self._uart = machine.UART(0, protocol.BAUD, tx=pin(pins.UART_TX), rx=pin(pins.UART_RX), rxbuf=4096)
        seed = int.from_bytes(os.urandom(4), "little")
        self.controller = Controller(machine.USBDevice(), machine.unique_id().hex(), seed)
        self._ticks = time.ticks_ms()

    def serve(self) -> None:
        waiting = self._uart.any()  # Asked for more, the UART would wait a millisecond or two for it.
        received = self._uart.read(min(waiting, _READ_BYTES)) if waiting else None
        self._turn(received or b"")
        if self.controller.hid.failure:
            raise self.controller.hid.failure

    def wind_down(self) -> None:
        """After a fault: hear no more commands, and give the host time to read its releases."""
        self.controller.interlock.disarm("fault")
        failed = time.ticks_ms()
        while time.ticks_diff(time.ticks_ms(), failed) < WITHDRAW_AFTER_MS:
            self._turn(b"")

    def _turn(self, received: bytes) -> None:
        before, self._ticks = self._ticks, time.ticks_ms()
        elapsed_ms = time.ticks_diff(self._ticks, before)
        status = self.controller.step(elapsed_ms, not self._arm.value(), self._stop.value() != 0, received)
        if status:
            self._uart.write(status)  # A short write fails the CRC, and the companion asks again.
        self._led.value(self.controller.led)
        self._watchdog.feed()
        time.sleep_us(0)  # Where the simulator's time passes. machine.idle() could sleep through a USB frame.


def run() -> None:
    """Ends only by an exception. The caller then resets the chip."""
    pico = Pico()
    try:
        while True:
            pico.serve()
    finally:
        pico.wind_down()
