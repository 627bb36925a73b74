"""Runs the firmware, unless the maintenance jumper is fitted."""

import machine

from nodkey_firmware import pins

if machine.Pin(pins.MAINTENANCE, machine.Pin.IN, machine.Pin.PULL_UP).value():
    try:
        from nodkey_firmware.pico import run

        run()
    finally:
        machine.reset()  # Leaves the bus, and comes back disarmed.
