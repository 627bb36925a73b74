"""The main loop, and all that touches the chip's pins and clock."""

import os
import time

import machine

from nodkey_firmware import pins, protocol
from nodkey_firmware.controller import Controller
from nodkey_firmware.hid import WITHDRAW_AFTER_MS
from nodkey_firmware.interlock import HEARTBEAT_MS

_PAUSE_US = 50  # machine.idle() can sleep through a whole USB frame.
_READ_BYTES = 256


def run() -> None:
    """Ends only after a fault, once the host has had its releases. The caller then resets the chip."""
    watchdog = machine.WDT(timeout=HEARTBEAT_MS)
    arm = machine.Pin(pins.ARM, machine.Pin.IN, machine.Pin.PULL_UP)
    stop = machine.Pin(pins.STOP, machine.Pin.IN, machine.Pin.PULL_UP)
    led = machine.Pin(pins.LED, machine.Pin.OUT)
    uart = machine.UART(0, protocol.BAUD, tx=machine.Pin(pins.UART_TX), rx=machine.Pin(pins.UART_RX), rxbuf=4096)
    controller = Controller(machine.USBDevice(), machine.unique_id().hex(), int.from_bytes(os.urandom(4), "little"))
    last = time.ticks_ms()

    def turn(listening: bool) -> None:
        nonlocal last
        now = time.ticks_ms()
        elapsed_ms, last = time.ticks_diff(now, last), now
        received = uart.read(_READ_BYTES) if listening and uart.any() else None
        status = controller.step(elapsed_ms, not arm.value(), bool(stop.value()), received or b"")
        if status:
            uart.write(status)  # A short write fails the CRC, and the companion asks again.
        led.value(controller.led)
        watchdog.feed()
        time.sleep_us(_PAUSE_US)

    try:
        while not controller.hid.failure:
            turn(listening=True)
        raise controller.hid.failure
    finally:
        controller.interlock.disarm("fault")
        failed = time.ticks_ms()
        while time.ticks_diff(time.ticks_ms(), failed) < WITHDRAW_AFTER_MS:
            turn(listening=False)
